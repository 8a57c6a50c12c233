import pLimit from 'p-limit';
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table, TableRef } from '../../../../src-shared/schema.ts';
import type {
  Capabilities,
  Changes,
  CommitRequest,
  Destination,
  Inventory,
  RowSelection,
  StageRequest,
  Staged,
} from '../../../engine/destination.ts';
import { LEDGER_TABLE, decodeEntry } from '../../../engine/ledger.ts';
import type { Batch } from '../../../engine/source.ts';
import type { ServerSettings } from '../../kit/server-fields.ts';
import { batchColumns, countEach, missingTable, selectionSql } from '../../kit/sql/reading.ts';
import { Pool, type Sessions } from '../../kit/sql/sessions.ts';
import { STREAMS, StagingNames, isBookkeeping, rehearsed } from '../../kit/sql/staging.ts';
import { aliasOf, impliedParts, vetReplacements } from './additions.ts';
import {
  type TableRow,
  describeTables,
  hasTransactions,
  isTable,
  listForeignKeys,
  listNames,
  listTables,
} from './catalog.ts';
import { Swap } from './commit.ts';
import { NAME_LIMIT, dialect, mendName, quoted, textLiteral } from './dialect.ts';
import { fitTables } from './fit.ts';
import { requireTriggerPrivilege } from './grants.ts';
import { settle } from './interim.ts';
import { limitOf } from './limits.ts';
import { type Link, addForeignKeys } from './links.ts';
import { unseenKeyNote } from './outside-keys.ts';
import { type Server, readServer } from './server.ts';
import { MySession, openSessions } from './session.ts';
import { readRows } from './source.ts';
import { StagedTable, type Workers } from './staged.ts';
import { MOST_DIGITS, logicalType, typeFor } from './types.ts';

/** From 8.4 on, MySQL otherwise neither adds nor renames a foreign key to columns that are not unique. */
const LOOSE_KEYS = 'SET sql_notes = 1 /*!80400 , restrict_fk_on_non_standard_key = 0 */';
/** Rows that break a check in the source are staged all the same. A wide table is refused only if a row is too long. */
const LOOSE_ROWS = ['SET sql_notes = 1 /*M! , check_constraint_checks = 0 */', 'SET innodb_strict_mode = 0'];

/** A server may lack such a setting, or a login the privilege for it. */
function trySettings(session: MySession, ...statements: string[]): Promise<void> {
  return session
    .run(statements)
    .catch((error: unknown) => (session.closed ? Promise.reject(error as Error) : undefined));
}

function capabilitiesOf(server: Server, collations: Set<string>): Capabilities {
  return {
    names: {
      ...NAME_LIMIT,
      caseSensitiveTables: server.caseSensitiveTables,
      caseSensitiveColumns: false,
      indexScope: 'table',
      foreignKeyScope: 'schema',
      mend: mendName,
      reservedColumns: ['FTS_DOC_ID'],
    },
    values: {
      nulInText: true,
      nonFiniteNumbers: false,
      farDates: false,
      limitOf: (to, from) => limitOf(to, from, server.isMariaDb),
    },
    decimalDigits: MOST_DIGITS,
    measuresKeys: true,
    isOwnColumn: ({ name, counter }) => server.wantsKeys && counter !== undefined && name.startsWith('my_row_id'),
    typeFor,
    logicalType,
    fit: (tables, facts) => fitTables(tables, { ...facts, ...server, collations }),
  };
}

class MyDestination implements Destination {
  readonly dialect = 'mysql';
  readonly takesChangeSets = true;
  readonly streams = STREAMS;
  readonly seeksOrphans = true;
  readonly additions = { aliasOf, impliedParts };
  readonly product: string;
  fingerprint: string | undefined;
  private readonly workers: Workers;
  private readonly names = new StagingNames();
  private readonly staged = new Map<string, StagedTable>();
  /** Adding a key locks two tables, so two at once could deadlock. */
  private readonly oneAtATime = pLimit(1);
  /** The keys that wait for their turn, and what will be said of them. */
  private waiting?: { links: Link[]; notes: Promise<Map<Link, Note>> };
  private tables = new Map<string, TableRow>();
  private readonly described = new Map<string, Table>();
  private keyNames = new Set<string>();
  private state: 'looking' | 'begun' | 'settled' = 'looking';
  private isOurs = false;

  constructor(
    private readonly database: string,
    connect: () => Promise<MySession>,
    private readonly sessions: Sessions<MySession>,
    private readonly control: MySession,
    private readonly server: Server,
    readonly capabilities: Capabilities,
  ) {
    this.product = server.product;
    const pool = new Pool(STREAMS + 2, async () => {
      const session = await sessions.open(connect);
      await trySettings(session, LOOSE_KEYS, ...LOOSE_ROWS);
      return session;
    });
    this.workers = { server, sessions, pool };
  }

  /** Uses the database, and says whether it exists. */
  async enter(): Promise<boolean> {
    try {
      await this.control.run(`USE ${quoted(this.database)}`);
      this.fingerprint = this.server.fingerprint;
      return true;
    } catch (error) {
      if (isKind(error, 'not-found')) return false;
      throw error;
    }
  }

  async inventory(): Promise<Inventory> {
    if (this.fingerprint === undefined) return { tables: [], others: [], keyNames: [], ledger: [] };
    const all = await listTables(this.control);
    this.tables = new Map(all.map((row) => [row.name, row]));
    const rows = all.filter(({ name }) => !isBookkeeping(name));
    const keys = all.length > 0 ? await listForeignKeys(this.control) : [];
    this.keyNames = new Set(keys.map(({ name }) => name.toLowerCase()));
    const entries = this.tables.has(LEDGER_TABLE)
      ? await this.control.rows<{ entry: string }>(`SELECT entry FROM ${quoted(LEDGER_TABLE)} ORDER BY id`)
      : [];
    return {
      tables: rows.filter(isTable).map(({ name }) => ({ name })),
      others: rows.filter((row) => !isTable(row)).map(({ name }) => ({ name })),
      keyNames: keys.map(({ table, name }) => ({ table: { name: table }, name })),
      ledger: entries.map(({ entry }) => decodeEntry(entry)),
    };
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    const rows = tables.map((table) => {
      const row = this.tables.get(table.name);
      if (!row) throw missingTable(table);
      return row;
    });
    const { tables: found } = await describeTables(this.control, this.server, rows);
    for (const table of found) this.described.set(table.name, table);
    return found;
  }

  async isEmpty({ name }: TableRef): Promise<boolean> {
    return (await this.control.rows(`SELECT 1 FROM ${quoted(name)} LIMIT 1`)).length === 0;
  }

  async countRows(selections: RowSelection[], lockTimeoutMs: number): Promise<number[]> {
    if (selections.length > 0) await this.control.run(`SET lock_wait_timeout = ${Math.ceil(lockTimeoutMs / 1000)}`);
    const each = selections.map((selection) => selectionSql(dialect, selection));
    return countEach(each, async (sql) => (await this.control.arrays(sql))[0]);
  }

  readRows(selection: RowSelection, names: string[], asBytes?: string[]): AsyncIterable<Batch> {
    const columns = batchColumns(selection.table, names, asBytes);
    return this.workers.pool.stream((session) =>
      readRows(this.sessions, session, columns, selectionSql(dialect, selection)),
    );
  }

  async vet(changes: Changes): Promise<Note[]> {
    await requireTriggerPrivilege(this.control, this.server, changes);
    return vetReplacements(changes, this.tables);
  }

  async begin(lockTimeoutMs: number): Promise<boolean> {
    if (!(await this.lock(this.control, 0))) return false;
    this.state = 'begun';
    if (!(await this.enter())) {
      // A run that is cancelled before it hears the answer may have made the database all the same.
      this.isOurs = true;
      await this.control.run(`CREATE DATABASE ${quoted(this.database)} CHARACTER SET utf8mb4`);
      await this.enter();
    }
    if (!this.isOurs) await settle(this.control, this.server, Math.ceil(lockTimeoutMs / 1000) || 1);
    return true;
  }

  prepare(requests: StageRequest[]): Promise<void> {
    for (const { table } of requests.filter(({ merge }) => merge)) {
      const engine = this.tables.get(table.name)?.engine ?? '';
      if (hasTransactions(engine)) continue;
      const message = `"${table.name}" is a ${engine} table, which has no transactions, so a failed load could leave it half done. Convert it to InnoDB, or take a snapshot.`;
      return Promise.reject(new DataPortalError('usage', message, { tables: [table.name] }));
    }
    return Promise.resolve();
  }

  async stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    const earlier = this.staged.get(request.table.name);
    if (earlier) await this.workers.pool.use((session) => session.run(`DROP TABLE IF EXISTS ${quoted(earlier.name)}`));
    const staged = new StagedTable(request, this.names.next(), this.workers, earlier);
    this.staged.set(request.table.name, staged);
    await staged.load(batches);
    return staged;
  }

  async link({ name }: TableRef, met: string[]): Promise<Note[]> {
    const child = this.staged.get(name);
    const links = (child?.request.table.foreignKeys ?? []).flatMap((key): Link[] => {
      const parent = this.staged.get(key.parent.name);
      if (!child || !parent || parent.request.merge || key.parent.schema) return [];
      const [isTaken, isMet] = [this.keyNames.has(key.name.toLowerCase()), met.includes(key.name)];
      return [{ child, key, parent: parent.name, isTaken, isMet, parentLacksKeys: parent.isWide }];
    });
    if (links.length === 0) return [];
    const turn = (this.waiting ??= this.nextTurn());
    turn.links.push(...links);
    const notes = await turn.notes;
    return links.flatMap((link) => notes.get(link) ?? []);
  }

  rehearse(request: CommitRequest): Promise<void> {
    return rehearsed((stop) => this.swap(request, stop));
  }

  commit(request: CommitRequest): Promise<Note[]> {
    return this.swap(request, () => this.sessions.shield());
  }

  private async swap(request: CommitRequest, onDecided: () => void): Promise<Note[]> {
    const { control: session, server, names } = this;
    const swap = new Swap({
      ...request,
      session,
      server,
      names,
      staged: [...this.staged.values()],
      existing: this.tables,
      described: this.described,
      read: (columns, rest) => readRows(this.sessions, session, columns, rest),
      onDecided,
    });
    const notes = await swap.perform();
    const removed = request.drop.map(({ name }) => name);
    for (const name of await settle(session, server, 5, removed).catch(() => [])) {
      if (!swap.outsideKeys.some(({ parent }) => parent.name === name))
        notes.push(unseenKeyNote(name, removed.includes(name)));
    }
    // Closing tidies on a new connection what a lost one has left.
    if (!session.closed) this.state = 'settled';
    return notes;
  }

  async close(): Promise<void> {
    await this.sessions.stop();
    if (this.state !== 'begun' || (this.staged.size === 0 && !this.isOurs)) return;
    await this.sessions.aside(async (session) => {
      // If another run has begun meanwhile, it clears what this one left.
      if (!(await this.lock(session, 2))) return;
      await session.run(`USE ${quoted(this.database)}`);
      await trySettings(session, LOOSE_KEYS);
      await settle(session, this.server, 10);
      if (this.isOurs && (await listNames(session)).length === 0)
        await session.run(`DROP DATABASE ${quoted(this.database)}`);
    });
  }

  /** The keys that come while others are being added are all added in the next turn. */
  private nextTurn(): NonNullable<MyDestination['waiting']> {
    const links: Link[] = [];
    const notes = this.oneAtATime(() => {
      this.waiting = undefined;
      return this.workers.pool.use((session) => addForeignKeys(session, links));
    });
    return { links, notes };
  }

  /** The lock is the server's, so its name says which database it is for. */
  private async lock(session: MySession, seconds: number): Promise<boolean> {
    const name = textLiteral(`dataportal ${this.server.fingerprint.slice(0, 40)}`);
    const [row] = await session.rows<{ locked: unknown }>(`SELECT GET_LOCK(${name}, ${seconds}) AS locked`);
    return Number(row?.locked) === 1;
  }
}

export async function openDestination(settings: ServerSettings, signal: AbortSignal): Promise<Destination> {
  const connect = (database?: string): Promise<MySession> => MySession.connect(settings, database, true);
  const sessions = openSessions(connect, signal);
  try {
    const control = await sessions.open();
    const server = await readServer(control, settings.database);
    if (!server.isMariaDb) await trySettings(control, LOOSE_KEYS);
    // MariaDB 10.10 and later list their newer collations under their full names only here.
    const collations = await control.rows<Record<string, string>>(
      'SELECT * FROM information_schema.collation_character_set_applicability',
    );
    const known = new Set(collations.map((row) => row.FULL_COLLATION_NAME ?? row.COLLATION_NAME ?? ''));
    const destination = new MyDestination(
      settings.database,
      () => connect(settings.database),
      sessions,
      control,
      server,
      capabilitiesOf(server, known),
    );
    await destination.enter();
    return destination;
  } catch (error) {
    await sessions.stop();
    throw error;
  }
}
