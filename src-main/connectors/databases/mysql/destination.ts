import pLimit from 'p-limit';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table, TableRef } from '../../../../src-shared/schema.ts';
import type { Capabilities, Changes, Chunks, Destination, StageRequest } from '../../../engine/destination.ts';
import type { Ledger } from '../../../engine/ledger.ts';
import type { DestinationObjects } from '../../../engine/objects/contract.ts';
import { withoutRefused } from '../../../engine/objects/refused.ts';
import type { Batch } from '../../../engine/source.ts';
import type { EditWatcher } from '../../../engine/sync/edits.ts';
import type { ServerSettings } from '../../kit/server-fields.ts';
import { rowsFor } from '../../kit/sql/catalog.ts';
import type { SqlRunner, TextTable } from '../../kit/sql/lifecycle/contracts.ts';
import { type Names, SqlDestination, type StagedKey } from '../../kit/sql/lifecycle/destination.ts';
import type { SwapContext } from '../../kit/sql/lifecycle/executors.ts';
import { LedgerStore, wholeTextTable } from '../../kit/sql/lifecycle/ledger-store.ts';
import { countEach } from '../../kit/sql/reading.ts';
import { Pool, type Sessions } from '../../kit/sql/sessions.ts';
import { STREAMS } from '../../kit/sql/staging.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { aliasOf, impliedParts, vetReplacements } from './additions.ts';
import { capabilitiesOf } from './capabilities.ts';
import { type TableRow, describeTables, hasTransactions, isTable, listForeignKeys, listTables } from './catalog.ts';
import { type Swapped, swapTables } from './commit.ts';
import { reviewViews } from './dependents.ts';
import { dialect, quoted, textLiteral } from './dialect.ts';
import { requireTriggerPrivilege } from './grants.ts';
import { editWatcher } from './edit-watcher.ts';
import { settle } from './interim.ts';
import { type Link, addForeignKeys } from './links.ts';
import { destinationObjects } from './objects/capability.ts';
import { unseenKeyNote } from './outside-keys.ts';
import { type Server, readServer } from './server.ts';
import { MySession, errorNumber, openSessions } from './session.ts';
import { shelfOf } from './shelf.ts';
import { readPooled, readRows } from './source.ts';
import { StagedTable, type Workers } from './staged.ts';
import { holders } from './threads.ts';

const DATABASE_EXISTS = 1007;
/** Above this, the network is not what holds a load up, and MariaDB's bulk load into one empty table is the quicker. */
const SLOW_BYTES_PER_SECOND = 15e6;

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

/** A syntax error, and MariaDB's unknown data type. */
const UNKNOWN_TYPE = [1064, 4161];

class MyDestination extends SqlDestination<MySession, StagedTable> {
  readonly dialect = 'mysql';
  readonly streams = STREAMS;
  readonly seeksOrphans = true;
  readonly swapsAfterMerges = true;
  readonly editWatcher: EditWatcher;
  override readonly chunks: Chunks = {
    areWorthIt: (_, rate) => !this.server.loadsInBulk || rate < SLOW_BYTES_PER_SECOND,
  };
  readonly additions = { aliasOf, impliedParts };
  readonly translation: Destination['translation'] = {
    open: async () =>
      (await import('./translation/index.ts')).writerOf(
        this.server,
        (columns, rest, select) => readPooled(this.workers, columns, rest, undefined, select),
        (table) => this.stagedRows(table),
      ),
  };
  readonly product: string;
  readonly objects: DestinationObjects;
  fingerprint: string | undefined;
  protected readonly sqlDialect = dialect;
  protected override readonly holders = holders;
  private readonly workers: Workers;
  /** Adding a key locks two tables, so two at once could deadlock. */
  private readonly oneAtATime = pLimit(1);
  /** The keys that wait for their turn, and what will be said of them. */
  private waiting?: { links: Link[]; notes: Promise<Map<Link, Note>> };
  private tables = new Map<string, TableRow>();
  private readonly described = new Map<string, Table>();
  private keyNames = new Set<string>();
  private swapped?: Swapped;

  constructor(
    private readonly database: string,
    connect: () => Promise<MySession>,
    protected readonly sessions: Sessions<MySession>,
    private readonly session: MySession,
    private readonly server: Server,
    readonly capabilities: Capabilities,
  ) {
    super();
    this.product = server.product;
    this.editWatcher = editWatcher(session);
    this.objects = destinationObjects(session, server, database);
    const pool = new Pool(STREAMS + 2, async () => {
      const worker = await sessions.open(connect);
      await trySettings(worker, LOOSE_KEYS, ...LOOSE_ROWS);
      return worker;
    });
    this.workers = { server, sessions, pool };
    this.keepOn(shelfOf(this.workers));
  }

  /** Uses the database, and says whether it exists. */
  async enter(): Promise<boolean> {
    const entering = this.session.run(`USE ${quoted(this.database)}`).then(() => this.server.fingerprint);
    this.fingerprint = await unlessKind(entering, 'not-found');
    return this.fingerprint !== undefined;
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    const rows = rowsFor(tables, ({ name }) => this.tables.get(name));
    const { tables: found } = await describeTables(this.session, this.server, rows);
    for (const table of found) {
      if (!hasTransactions(this.tables.get(table.name)?.engine)) table.lacksTransactions = true;
      this.described.set(table.name, table);
    }
    return found;
  }

  /** Preparing a statement parses it, and runs nothing. */
  async hasType(native: string): Promise<boolean> {
    const create = `CREATE TABLE ${quoted(this.database)}.t (c ${native})`;
    const [error] = await this.session.attemptEach([
      `PREPARE type_check FROM ${dialect.literal(create, { kind: 'text' })}`,
    ]);
    return !UNKNOWN_TYPE.includes(errorNumber(error));
  }

  async vet(changes: Changes): Promise<Note[]> {
    await requireTriggerPrivilege(this.session, this.server, changes);
    return vetReplacements(changes, this.tables);
  }

  protected control(): Promise<MySession> {
    return Promise.resolve(this.session);
  }

  protected runner(session: MySession): SqlRunner {
    return {
      dialect,
      rows: (sql) => session.arrays(sql),
      run: (statements) => session.run(statements),
      read: (columns, rest) => readRows(this.sessions, session, columns, rest),
      commit: () => session.run('COMMIT'),
      rollback: () => session.run('ROLLBACK'),
    };
  }

  protected async listNames(session: MySession): Promise<Names> {
    const rows = await listTables(session);
    this.tables = new Map(rows.map((row) => [row.name, row]));
    const keys = rows.length > 0 ? await listForeignKeys(session) : [];
    this.keyNames = new Set(keys.map(({ name }) => name.toLowerCase()));
    return {
      objects: rows.map((row) => ({ name: row.name, isTable: isTable(row) })),
      keyNames: keys.map(({ table, name }) => ({ table: { name: table }, name })),
    };
  }

  protected ledgerTable(session: MySession, name: string): TextTable {
    const definition = '(id int PRIMARY KEY, entry longtext NOT NULL) ENGINE = InnoDB CHARSET = utf8mb4';
    return wholeTextTable(this.runner(session), name, { definition });
  }

  protected async count(session: MySession, selections: string[], lockTimeoutMs: number): Promise<number[]> {
    await session.run(`SET lock_wait_timeout = ${Math.ceil(lockTimeoutMs / 1000)}`);
    return countEach(selections, async (sql) => (await session.arrays(sql))[0]);
  }

  protected read(columns: Column[], rest: string): AsyncIterable<Batch> {
    return readPooled(this.workers, columns, rest);
  }

  protected createDatabase(): Promise<boolean> {
    return this.session.run(`CREATE DATABASE ${quoted(this.database)} CHARACTER SET utf8mb4`).then(
      () => true,
      (error: unknown) => (errorNumber(error) === DATABASE_EXISTS ? false : Promise.reject(error as Error)),
    );
  }

  /** The run that held the lock may have made the database, failed, and removed it. */
  protected async takeLock(): Promise<boolean> {
    const isLocked = await this.lock(this.session, 0);
    return (await this.enter()) && isLocked;
  }

  protected override provide(requests: StageRequest[]): Promise<void> {
    for (const { table } of requests.filter(({ merge }) => merge)) {
      const engine = this.tables.get(table.name)?.engine ?? '';
      if (hasTransactions(engine)) continue;
      const message = `"${table.name}" is a ${engine} table, which has no transactions, so a failed load could leave it half done. Convert it to InnoDB, or take a snapshot.`;
      return Promise.reject(new DataPortalError('usage', message, { tables: [table.name] }));
    }
    return Promise.resolve();
  }

  protected async newStagedTable(request: StageRequest, earlier?: StagedTable): Promise<StagedTable> {
    if (earlier) await this.workers.pool.use((session) => session.run(`DROP TABLE IF EXISTS ${earlier.sql}`));
    return new StagedTable(request, this.names.next(request), this.workers, earlier);
  }

  protected async linkStaged(child: StagedTable, keys: StagedKey<StagedTable>[]): Promise<Note[]> {
    const links = keys.map(({ key, parent, isMet }): Link => {
      const isTaken = this.keyNames.has(key.name.toLowerCase());
      return { child, key, parent: parent.name, isTaken, isMet, parentLacksKeys: parent.isWide };
    });
    const turn = (this.waiting ??= this.nextTurn());
    turn.links.push(...links);
    const notes = await turn.notes;
    return links.flatMap((link) => notes.get(link) ?? []);
  }

  protected async swap(session: MySession, context: SwapContext<StagedTable>): Promise<Note[]> {
    const { server, names, tables: existing, described } = this;
    const { pool } = this.workers;
    this.swapped = await swapTables(context, { session, pool, server, names, existing, described });
    return this.swapped.notes;
  }

  protected async clearStaging(session: MySession, _prefix: string, waitMs: number): Promise<Note[]> {
    const { swapped, server, tables: existing } = this;
    this.swapped = undefined;
    const settling = settle(session, server, Math.ceil(waitMs / 1000) || 1, this.spares, swapped?.removed);
    if (!swapped) return settling.then(() => []);
    const { removed, outsideKeys, request } = swapped;
    try {
      const { referred, refused } = await settling;
      const { ledger, notes } = withoutRefused(request, [...swapped.refused, ...refused]);
      if (notes.length > 0) await this.rewriteLedger(session, ledger);
      const unseen = referred.filter((name) => !outsideKeys.some(({ parent }) => parent.name === name));
      return [
        ...notes,
        ...(swapped.tookTablesAway ? await reviewViews({ session, existing }) : []),
        ...unseen.map((name) => unseenKeyNote(name, removed.includes(name))),
      ];
    } catch (error) {
      if (!request.objects?.planned.length) throw error;
      const message = `The tables are live, but the work on their views, routines and triggers was cut short. The next run finishes it. ${toFailure(error).message}`;
      return [{ kind: 'caution', message }];
    }
  }

  protected abandon(tidy: (session: MySession) => Promise<boolean>): Promise<void> {
    return this.sessions.aside(async (session) => {
      if (!(await this.lock(session, 2))) return;
      await session.run(`USE ${quoted(this.database)}`);
      await trySettings(session, LOOSE_KEYS);
      if (await tidy(session)) await session.run(`DROP DATABASE ${quoted(this.database)}`);
    });
  }

  /** Most objects are made after the ledger has gone live, so one that the server refuses is struck out afterwards. */
  private async rewriteLedger(session: MySession, ledger: Ledger): Promise<void> {
    await session.run('BEGIN');
    await new LedgerStore((name) => this.ledgerTable(session, name)).write(ledger, false);
    await session.run('COMMIT');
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
    return Number(await session.value(`SELECT GET_LOCK(${name}, ${seconds})`)) === 1;
  }
}

export function openDestination(settings: ServerSettings, signal: AbortSignal): Promise<Destination> {
  const { database } = settings;
  const connect = (into?: string): Promise<MySession> => MySession.connect(settings, into, true);
  const sessions = openSessions(connect, signal);
  return sessions.start(async (control) => {
    const server = await readServer(control, database);
    if (!server.isMariaDb) await trySettings(control, LOOSE_KEYS);
    // MariaDB 10.10 and later list their newer collations under their full names only here.
    const collations = await control.rows<Record<string, string>>(
      'SELECT * FROM information_schema.collation_character_set_applicability',
    );
    const known = new Set(collations.map((row) => row.FULL_COLLATION_NAME ?? row.COLLATION_NAME ?? ''));
    const capabilities = capabilitiesOf(server, known);
    const destination = new MyDestination(database, () => connect(database), sessions, control, server, capabilities);
    await destination.enter();
    return destination;
  });
}
