import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { QueryConfig } from 'pg';
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import { isLoopback } from '../../../../src-shared/server.ts';
import type {
  AdditionRules,
  Capabilities,
  Changes,
  CommitRequest,
  Destination,
  DestinationChangeDetector,
  Inventory,
  RowSelection,
  StageRequest,
  Staged,
} from '../../../engine/destination.ts';
import { LEDGER_TABLE, decodeEntry } from '../../../engine/ledger.ts';
import type { Batch } from '../../../engine/source.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { unvalidated } from '../../kit/sql/keys.ts';
import { columnNamed, countEach, missingTable, selectionSql } from '../../kit/sql/reading.ts';
import { Pool, type Sessions } from '../../kit/sql/sessions.ts';
import { STAGING_PREFIX, STREAMS, StagingNames, isBookkeeping } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { capabilitiesOf } from './capabilities.ts';
import { NAMES, type NameRow, RELATIONS, type RelationRow, type SettingsRow } from './catalog-queries.ts';
import { describeTables, refOf } from './catalog.ts';
import { type Swapped, swapTables } from './commit.ts';
import { DEFAULT_SCHEMA, NAME_LIMIT, dialectIn, ownRows, selectList } from './dialect.ts';
import type { Settings } from './index.ts';
import { dropLeftovers } from './leftovers.ts';
import { Needs } from './needs.ts';
import { originalParts } from './original-parts.ts';
import { DEFAULT_PORT } from './port.ts';
import { Publications } from './publications.ts';
import { RunLock, beginLocked } from './run-lock.ts';
import { PgSession, copyRows, openSessions, sqlState } from './session.ts';
import type { Configuration } from './setup.ts';
import { type Attempt, StagedTable, type Workers } from './staged.ts';
import { vetChanges } from './vetting.ts';
import { destinationChangeDetector } from './change-detector.ts';

const MONEY = { lc_monetary: 'C' };

/**
 * The final commit waits for the log, which then holds all that the workers wrote. An index that was just built lies in
 * order, and told so, the server checks a foreign key by merging two of them, four times as fast as by hashing.
 */
const WORKER_CONFIGURATION: Configuration = {
  ...MONEY,
  synchronous_commit: 'off',
  row_security: 'off',
  random_page_cost: '1',
  cpu_index_tuple_cost: '0.001',
  maintenance_work_mem: {
    sql: "CASE WHEN pg_size_bytes(current_setting('maintenance_work_mem')) < 2 ^ 27 THEN '128MB' END",
  },
};

const FACTS = `
  SELECT CASE WHEN has_schema_privilege(to_regnamespace('${DEFAULT_SCHEMA}'), 'CREATE') THEN '${DEFAULT_SCHEMA}' ELSE current_schema() END AS schema,
    scale(0::money::numeric) AS "moneyDigits", getdatabaseencoding()::text AS encoding`;

interface Facts extends SettingsRow {
  schema: string | null;
}

class PgDestination implements Destination {
  readonly dialect = 'postgres';
  readonly takesChangeSets = true;
  streams = STREAMS;
  readonly takesNative = true;
  readonly additions: AdditionRules = {
    keepsOptions: true,
    originalParts: (tables) => originalParts(this.session(), this.workers.dialect, tables),
  };
  fingerprint: string | undefined;
  product = '';
  capabilities!: Capabilities;
  changeDetector!: DestinationChangeDetector;
  private readonly lock: RunLock;
  private control?: PgSession;
  private schema = DEFAULT_SCHEMA;
  private workers!: Workers;
  private needs?: Needs;
  private relations = new Map<string, RelationRow>();
  private partsOf: (oid: number | null) => NameRow[] = () => [];
  private publications?: Publications;
  private readonly names = new StagingNames();
  private readonly staged = new Map<string, StagedTable>();
  /** Adding a key locks two tables, so two at once could deadlock. */
  private readonly oneAtATime = pLimit(1);
  private state: 'looking' | 'created' | 'committed' = 'looking';

  constructor(
    private readonly settings: Settings,
    private readonly sessions: Sessions<PgSession>,
  ) {
    this.lock = new RunLock(sessions);
  }

  async open(): Promise<this> {
    try {
      await this.connect();
    } catch (error) {
      if (!isKind(error, 'not-found') || sqlState(error) !== '3D000') throw error;
      const session = await this.sessions.open(() => this.connectInitial());
      this.adopt(session, { schema: null, moneyDigits: 2, encoding: 'UTF8' });
      this.sessions.end(session);
    }
    return this;
  }

  async inventory(): Promise<Inventory> {
    if (!this.control) return { tables: [], others: [], keyNames: [], ledger: [] };
    const ref = (row: NameRow | RelationRow): TableRef => refOf(row, this.schema);
    const [relations, allNames] = await this.control.rowSets<[RelationRow, NameRow]>(RELATIONS, NAMES);
    this.relations = new Map(relations.map((row) => [tableKey(ref(row)), row]));
    this.partsOf = groupBy(allNames, ({ table }) => table);
    const tables = new Map(
      relations
        .filter(({ kind, name }) => 'rp'.includes(kind) && !isBookkeeping(name))
        .map((row) => [row.oid, ref(row)]),
    );
    const names = allNames.filter(({ oid }) => !tables.has(oid));
    const hasLedger = this.relations.has(tableKey({ name: LEDGER_TABLE }));
    const entries = hasLedger
      ? await this.control.rows<{ entry: string }>(`SELECT entry FROM ${this.sql({ name: LEDGER_TABLE })} ORDER BY id`)
      : [];
    return {
      tables: [...tables.values()],
      others: names.filter(({ table }) => !tables.has(table ?? 0)).map(ref),
      keyNames: names.flatMap(({ table, name }) =>
        [tables.get(table ?? 0) ?? []].flat().map((owner) => ({ table: owner, name })),
      ),
      ledger: entries.map(({ entry }) => decodeEntry(entry)),
    };
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    const rows = tables.map((table) => {
      const row = this.relations.get(tableKey(table));
      if (!row) throw missingTable(table);
      return row;
    });
    return this.control ? (await describeTables(this.control, rows, this.schema)).tables : [];
  }

  async isEmpty(table: TableRef): Promise<boolean> {
    const rows = ownRows(this.sql(table), this.relations.get(tableKey(table))?.kind);
    return (await this.session().rows(`SELECT FROM ${rows} LIMIT 1`)).length === 0;
  }

  countRows(selections: RowSelection[], lockTimeoutMs: number): Promise<number[]> {
    return countEach(
      selections.map((selection) => this.selectionSql(selection)),
      async (sql) => {
        const text = `SET LOCAL lock_timeout = ${Math.ceil(lockTimeoutMs)}; SET LOCAL row_security = off; ${sql}`;
        return (await this.session().query({ text, rowMode: 'array' } as QueryConfig)).rows[0] as unknown[];
      },
    );
  }

  readRows(selection: RowSelection, columns: string[]): AsyncIterable<Batch> {
    const list = selectList(columns.map((name) => columnNamed(selection.table, name)));
    const sql = `SELECT ${list} ${this.selectionSql(selection)}`;
    return this.workers.pool.stream((session) => copyRows(this.sessions, session, sql));
  }

  async vet(changes: Changes): Promise<Note[]> {
    if (!this.control) return [];
    const countParts = (table: TableRef): number => this.partsOf(this.relations.get(tableKey(table))?.oid ?? 0).length;
    return vetChanges(this.control, changes, this.relations, countParts, await this.readPublications());
  }

  async begin(): Promise<boolean> {
    if (!this.control) {
      await this.createDatabase();
      await this.connect();
    }
    if (!(await this.lock.tryToTake(this.session()))) return false;
    // A dead run's statement may hold on to its table for a while. Then a later run clears it.
    await dropLeftovers(this.session(), STAGING_PREFIX).catch((error: unknown) =>
      isKind(error, 'locked') ? undefined : Promise.reject(error as Error),
    );
    return true;
  }

  async prepare(requests: StageRequest[]): Promise<void> {
    await this.readPublications();
    this.needs = new Needs(this.session(), this.workers.dialect, this.names);
    await this.needs.provide(requests, this.schema);
  }

  async stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    const staged = new StagedTable(request, this.names.next(), this.workers, {
      enums: this.needs?.enums ?? [],
      isPublished: Boolean(this.publications?.covers(request.table)),
    });
    this.staged.set(tableKey(request.table), staged);
    await staged.load(batches);
    return staged;
  }

  async link(table: TableRef): Promise<Note[]> {
    const staged = this.staged.get(tableKey(table));
    const check: Attempt = (sql) => refusalOf(this.workers.pool.use((session) => session.run(sql)));
    const add: Attempt = (sql) => this.oneAtATime(check, sql);
    const notes: Note[] = [];
    for (const key of staged?.request.table.foreignKeys ?? []) {
      const parent = this.staged.get(tableKey(key.parent));
      if (staged && parent && !parent.request.merge)
        notes.push(...(await staged.addForeignKey(key, parent.sql, add, check)));
    }
    return notes;
  }

  private swap(request: CommitRequest): Promise<Swapped> {
    const { names, staged, needs, schema } = this;
    return swapTables({
      ...request,
      session: this.session(),
      dialect: this.workers.dialect,
      defaultSchema: schema,
      names,
      staged,
      also: needs?.advance ?? [],
      enums: needs?.enums ?? [],
      isLedgerPublished: Boolean(this.publications?.covers({ name: LEDGER_TABLE })),
    });
  }

  async rehearse(request: CommitRequest): Promise<void> {
    await this.swap(request);
  }

  async commit(request: CommitRequest): Promise<Note[]> {
    const { names, needs } = this;
    const session = this.session();
    const { notes, unchecked } = await this.swap(request);
    await this.lock.confirm();
    this.sessions.shield();
    this.state = 'committed';
    await session.run('COMMIT');
    for (const { table, key } of unchecked) {
      await this.workers.pool
        .use((worker) =>
          worker.run(
            "SET LOCAL lock_timeout = '10s'",
            `ALTER TABLE ${this.sql(table)} VALIDATE CONSTRAINT ${doubleQuoted(key)}`,
          ),
        )
        .catch(() => notes.push(unvalidated(`Foreign key "${key}"`, table)));
    }
    const tidy = (some: PgSession): Promise<void> => dropLeftovers(some, names.prefix);
    await tidy(session).catch(() => (session.closed ? this.sessions.aside(tidy) : undefined));
    return [...(needs?.notes ?? []), ...notes];
  }

  async close(): Promise<void> {
    await this.sessions.stop();
    if (this.state === 'committed' || (!this.needs && this.state !== 'created')) return;
    let isUnused = false;
    await this.sessions.aside(async (session) => {
      await dropLeftovers(session, this.names.prefix);
      // Another run may have begun meanwhile, and may use what this one made.
      await beginLocked(session);
      for (const statement of this.needs?.undo ?? [])
        await session.run('SAVEPOINT undo', statement).catch(() => session.run('ROLLBACK TO undo'));
      isUnused = (await session.rows(RELATIONS)).length === 0;
      await session.run('COMMIT');
    });
    if (this.state !== 'created' || !isUnused) return;
    await this.sessions.aside(
      (session) => session.run(`DROP DATABASE ${doubleQuoted(this.settings.database)}`),
      () => this.connectInitial(),
    );
  }

  private session(): PgSession {
    return this.control as PgSession;
  }

  private async readPublications(): Promise<Publications> {
    return (this.publications ??= await Publications.read(this.session(), this.schema));
  }

  private sql(table: TableRef): string {
    return this.workers.dialect.table(table);
  }

  private selectionSql(selection: RowSelection): string {
    const { table } = selection;
    return selectionSql(
      this.workers.dialect,
      selection,
      ownRows(this.sql(table), this.relations.get(tableKey(table))?.kind),
    );
  }

  private async connect(): Promise<void> {
    const control = await this.sessions.open();
    const [facts] = await control.rows<Facts>(FACTS);
    await control.configure({ search_path: 'pg_catalog', ...MONEY });
    this.adopt(control, facts as Facts);
    [this.control, this.fingerprint] = [control, control.fingerprint];
  }

  private adopt({ version, isPooled }: PgSession, { schema, ...settings }: Facts): void {
    const { sessions } = this;
    this.product = `PostgreSQL ${version}`;
    this.schema = schema ?? DEFAULT_SCHEMA;
    this.capabilities = capabilitiesOf(this.schema, settings, parseInt(version));
    // A pool is small and shared, so a run takes few of its backends.
    if (isPooled) this.streams = 1;
    const pool = new Pool(isPooled ? 2 : STREAMS + 2, async () => {
      const session = await sessions.open();
      await session.configure(WORKER_CONFIGURATION);
      return session;
    });
    const dialect = dialectIn(this.schema);
    const isHere = isLoopback(splitHost(this.settings.host, DEFAULT_PORT).host);
    this.workers = { dialect, sessions, pool, cores: isHere ? availableParallelism() : undefined };
    this.changeDetector = destinationChangeDetector(pool, dialect, (table) => this.staged.get(tableKey(table))?.sql);
  }

  private connectInitial(): Promise<PgSession> {
    return PgSession.connect(this.settings, this.settings.initialDatabase ?? 'postgres');
  }

  private async createDatabase(): Promise<void> {
    const { database } = this.settings;
    if (Buffer.byteLength(database) > NAME_LIMIT.length) {
      throw new DataPortalError('usage', `PostgreSQL takes a database name of at most ${NAME_LIMIT.length} bytes.`);
    }
    const session = await this.sessions.open(() => this.connectInitial());
    try {
      // Only UTF-8 holds all text. The server's own template is used wherever it has that encoding.
      const [template] = await session.rows<{ utf8: boolean }>(
        "SELECT encoding = pg_char_to_encoding('UTF8') AS utf8 FROM pg_database WHERE datname = 'template1'",
      );
      const options = template?.utf8 ? '' : "TEMPLATE template0 ENCODING 'UTF8' LC_COLLATE 'C' LC_CTYPE 'C'";
      await session.run(`CREATE DATABASE ${doubleQuoted(database)} ${options}`);
      this.state = 'created';
    } catch (error) {
      // Another run made it first.
      if (!['42P04', '23505'].includes(sqlState(error))) throw error;
    } finally {
      this.sessions.end(session);
    }
  }
}

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const sessions = openSessions(settings, signal);
  return new PgDestination(settings, sessions).open().catch(async (error: unknown) => {
    await sessions.stop();
    throw error;
  });
}
