import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { type Table, type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import type { Destination } from '../../../engine/destination.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { tokenize } from '../../kit/sql/lexer.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import { StandardDestination } from '../../kit/sql/standard-destination.ts';
import { LOCK_TABLE, isBookkeeping } from '../../kit/sql/staging.ts';
import type {
  Database,
  DdlCompiler,
  Dependents,
  Locking,
  Renaming,
  SchemaChange,
  SqlVendor,
  VendorCatalog,
} from '../../kit/sql/vendor.ts';
import { type CatalogObject, catalogView, describeTables, listForeignKeys, listObjects } from './catalog.ts';
import { alterSql, capabilitiesIn, columnSql } from './ddl.ts';
import { qualified, stringSql, syntax } from './dialect.ts';
import type { Settings } from './index.ts';
import { type SnowflakeSession, openSessions } from './session.ts';

/** Snowflake ends a transaction that keeps another waiting and has been idle for five minutes, as a dead run's is. */
const HEARTBEAT_MS = 60_000;

/** Only its owner can replace or drop a table, and once the swap is decided it is too late to find that out. */
async function checkOwner(session: SnowflakeSession, { owner = '', ...table }: CatalogObject): Promise<void> {
  if (owner === session.context.role) return;
  const [[isOurs] = []] = await session.rows(`SELECT IS_ROLE_IN_SESSION(${stringSql(owner)})`);
  if (isOurs === true) return;
  const message = advised`"${tableLabel(table)}" belongs to the role ${owner}, so nothing was changed. Connect with that role, or ${remedy('keep the table and replace its rows', { option: 'mode', value: 'replace-rows' })}.`;
  throw new DataPortalError('privilege', message, { tables: [tableLabel(table)] });
}

/** A table's definition without its strings and names. It shows even the policies and tags that the role may not see. */
async function outline(session: SnowflakeSession, table: TableRef): Promise<string> {
  const [[ddl] = []] = await session.rows(`SELECT GET_DDL('TABLE', ${stringSql(session.dialect.table(table))})`);
  return tokenize(String(ddl), syntax)
    .map(({ kind, text }) => (kind === 'word' || kind === 'symbol' ? text : ' '))
    .join('')
    .replace(/\s+/g, ' ');
}

/** Streams and dynamic tables follow a table through its change tracking, and lose it when it is replaced. */
async function isTracked(session: SnowflakeSession, { schema, name }: TableRef): Promise<boolean> {
  const place = qualified(session.home.database, schema ?? session.home.schema);
  const tables = await session.entries(`SHOW TABLES IN SCHEMA ${place} STARTS WITH ${stringSql(name)}`);
  return tables.some((each) => each.name === name && each.change_tracking === 'ON');
}

/** A successor would have the table's grants without the policies that limit what they show, which a tag can bring. */
async function checkReplacing(session: SnowflakeSession, table: TableRef): Promise<void> {
  const ddl = await outline(session, table);
  const [, declared] =
    /^create or replace (?:transient )?((?!transient )\w+ table)\b/i.exec(ddl) ??
    /\bWITH ((?:\w+ ){1,2}POLICY|TAG)\b/i.exec(ddl) ??
    [];
  const loss = declared ?? ((await isTracked(session, table)) ? 'change tracking' : undefined);
  if (loss === undefined) return;
  const message = advised`The columns of "${tableLabel(table)}" have changed, and a new table would lack what it has (${loss.toLowerCase()}), so nothing was changed. ${remedy('Keep the table', { option: 'mode', value: 'replace-rows' }, { option: 'restructure', value: true })}, or drop it first.`;
  throw new DataPortalError('constraint', message, { tables: [tableLabel(table)] });
}

/** DELETE and MERGE pass over the rows that a policy hides from the role, and no key would stop their doubles. */
async function checkVisible(session: SnowflakeSession, table: TableRef): Promise<void> {
  if (!/\bWITH ROW ACCESS POLICY\b/i.test(await outline(session, table))) return;
  const message = `"${tableLabel(table)}" has a row access policy, under which old rows could stay, so nothing was changed. Take the policy off, and put it on a view of the table.`;
  throw new DataPortalError('constraint', message, { tables: [tableLabel(table)] });
}

/** Views find their tables by name, and grants go with the clone, so it only remains to check. */
async function dependents(session: SnowflakeSession, { dropped }: SchemaChange): Promise<Dependents> {
  const objects = new Map((await listObjects(session)).map((object) => [tableKey(object), object]));
  await session.map(dropped, async ({ table, successor }) => {
    const object = objects.get(tableKey(table));
    if (object) await checkOwner(session, object);
    if (successor) await checkReplacing(session, table);
  });
  return { after: [] };
}

const catalog: VendorCatalog<SnowflakeSession> = {
  // The bookkeeping in other schemas is that of other destinations.
  objects: async (session) =>
    (await listObjects(session)).filter(({ schema, name }) => schema === undefined || !isBookkeeping(name)),
  keyNames: () => Promise.resolve([]),
  foreignKeys: listForeignKeys,
  describe: async (session, tables) =>
    tables.length === 0 ? [] : describeTables(session, tables, await listObjects(session)),
};

class SnowflakeDatabase implements Database<SnowflakeSession> {
  fingerprint: string | undefined;
  /** Staging is transient where its schema is, and so must its clones be. */
  isTransient = false;

  constructor(
    private readonly sessions: Sessions<SnowflakeSession>,
    private readonly control: SnowflakeSession,
  ) {
    this.fingerprint = control.context.database === undefined ? undefined : control.fingerprint;
  }

  async create(): Promise<boolean> {
    const { control } = this;
    const [[status] = []] = await control.rows(`CREATE DATABASE IF NOT EXISTS ${qualified(control.home.database)}`);
    this.fingerprint = control.fingerprint;
    return String(status).endsWith('successfully created.');
  }

  remove(): Promise<void> {
    return this.sessions.aside((session) => session.run(`DROP DATABASE ${qualified(this.control.home.database)}`));
  }

  async prepare(session: SnowflakeSession, tables: Pick<Table, 'schema'>[]): Promise<string[]> {
    const { database, schema: home } = session.home;
    const wanted = new Set(tables.map(({ schema = home }) => schema));
    const schemas = await session.rows(`SELECT SCHEMA_NAME, IS_TRANSIENT FROM ${catalogView(session, 'SCHEMATA')}`);
    for (const [name] of schemas) wanted.delete(String(name));
    this.isTransient = schemas.some(([name, isTransient]) => name === home && isTransient === 'YES');
    for (const schema of wanted) await session.run(`CREATE SCHEMA IF NOT EXISTS ${qualified(database, schema)}`);
    // DROP SCHEMA takes its tables along even with RESTRICT, so a schema stays once it is made.
    return [];
  }
}

class SnowflakeLocking implements Locking<SnowflakeSession> {
  constructor(private readonly database: SnowflakeDatabase) {}

  /** Snowflake has no named locks, but an UPDATE keeps others off its table until the transaction ends. */
  async lock(session: SnowflakeSession): Promise<boolean> {
    const table = session.dialect.table({ name: LOCK_TABLE });
    const take = async (): Promise<unknown> => {
      await session.run(`UPDATE ${table} SET HELD = 1 - HELD`);
      return (await session.rows('SELECT TO_VARCHAR(CURRENT_TRANSACTION())'))[0]?.[0];
    };
    await this.database.prepare(session, [{}]);
    await session.run(`CREATE TABLE IF NOT EXISTS ${table} AS SELECT 0 AS HELD`);
    await this.wait(session, 0);
    const transaction = await take();
    // A closed session tells the swap that the lock is lost.
    const heartbeat = setInterval(() => {
      void take()
        .catch(() => undefined)
        .then((current) => {
          if (current === transaction) return;
          clearInterval(heartbeat);
          session.close();
        });
    }, HEARTBEAT_MS).unref();
    return true;
  }

  wait(session: SnowflakeSession, milliseconds: number): Promise<void> {
    return session.run(`ALTER SESSION SET LOCK_TIMEOUT = ${Math.ceil(milliseconds / 1000)}`);
  }

  async holders(session: SnowflakeSession): Promise<string[]> {
    const locks = await session.entries('SHOW LOCKS');
    const held = locks.filter(({ status, resource = '' }) => status === 'HOLDING' && !resource.includes(LOCK_TABLE));
    return held.map(({ resource }) => `a transaction on ${resource}`);
  }
}

/**
 * Only rows can change in a transaction, so only a table that is new or has other columns is cloned. A clone takes
 * the name in one step, and can be made again after a crash. In the place of a table it gets that table's grants and
 * shares, which ALTER TABLE … SWAP WITH would exchange. A new one gets the schema's future grants.
 */
function cloning(dialect: Dialect, database: SnowflakeDatabase): Renaming {
  const tableSql = (from: TableRef, name: string): string =>
    `CREATE OR REPLACE ${database.isTransient ? 'TRANSIENT ' : ''}TABLE ${dialect.table({ ...from, name })} CLONE ${dialect.table(from)}`;
  return { refills: true, tableSql, replaceSql: (from, name) => `${tableSql(from, name)} COPY GRANTS` };
}

const compiler: DdlCompiler = {
  ...{ columnSql, alterSql, lacksIndexes: true, commentBytes: 65_535 },
  dropTableSql: (table) => `DROP TABLE IF EXISTS ${table}`,
};

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const sessions = openSessions(settings, signal, false);
  const control = await sessions.open();
  const [{ dialect }, database] = [control, new SnowflakeDatabase(sessions, control)];
  const vendor: SqlVendor<SnowflakeSession> = {
    ...{ dialect, sessions, database, catalog, compiler },
    id: 'snowflake',
    product: `Snowflake ${control.context.version}`,
    sessionsLag: true,
    capabilities: capabilitiesIn(control.home.schema),
    locking: new SnowflakeLocking(database),
    swap: {
      ddl: 'commits',
      renaming: cloning(dialect, database),
      dependents,
      checkVisible: (session, tables) => session.map(tables, (table) => checkVisible(session, table)),
    },
  };
  return new StandardDestination(vendor, control);
}
