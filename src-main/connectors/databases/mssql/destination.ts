import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { Table, TableRef } from '../../../../src-shared/schema.ts';
import type { Capabilities, Destination } from '../../../engine/destination.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import { StagingDestination } from '../../kit/sql/staging-destination.ts';
import { STREAMS } from '../../kit/sql/staging.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import {
  type Dependents,
  type LiveKey,
  type MovableSequence,
  type SqlVendor,
  type SchemaChange,
  countOf,
} from '../../kit/sql/vendor.ts';
import { HOLDERS, RUN_LOCK } from './catalog-queries.ts';
import { Catalog } from './catalog.ts';
import { alterSql, columnSql, commentSql, countedInsertSql, counterSql, createIndexSql, renameSql } from './ddl.ts';
import { checkVisible, dependents } from './dependents.ts';
import { DEFAULT_SCHEMA, dialectIn, quoted, textLiteral } from './dialect.ts';
import { NAME_LIMIT, fit } from './fit.ts';
import type { Settings } from './index.ts';
import { sequences } from './sequences.ts';
import { type Facts, MsSession, openSessions } from './session.ts';
import { liveTriggers } from './triggers.ts';
import { MOST_DIGITS, logicalType, typeFor } from './types.ts';

type Statements = Required<
  Pick<
    SqlVendor,
    | 'dialect'
    | 'renaming'
    | 'commentBytes'
    | `${'column' | 'counter' | 'alter' | 'createIndex' | 'countedInsert' | 'first' | 'unvalidated' | 'disable' | 'comment' | 'upsert'}Sql`
  >
>;

/** All that a destination says in T-SQL, apart from what needs a server to know. */
export function statementsIn(schema: string, renamesConstraints: boolean): Statements {
  const dialect = dialectIn(schema);
  return {
    dialect,
    columnSql,
    counterSql,
    alterSql,
    createIndexSql,
    countedInsertSql,
    renaming: {
      tableSql: (from, to) => renameSql([from.schema ?? schema, from.name], to, 'OBJECT'),
      indexSql: (from, to, table) => renameSql([table.schema ?? schema, table.name, from.name], to, 'INDEX'),
      constraintSql(table, from, to) {
        // A failure inside sp_rename may take the transaction with it.
        const isFree = `OBJECT_ID(${textLiteral(dialect.table({ schema: table.schema, name: to }))}) IS NULL`;
        const rename = renameSql([table.schema ?? schema, from], to, 'OBJECT');
        return renamesConstraints
          ? [`IF ${isFree} ${rename} ELSE RAISERROR ('Another object has that name.', 16, 1)`]
          : [];
      },
    },
    firstSql: (query) => query.replace(/^SELECT/, 'SELECT TOP (1)'),
    unvalidatedSql: (table, clause) => `ALTER TABLE ${table} WITH NOCHECK ADD ${clause}`,
    disableSql: (table, name) => `ALTER TABLE ${table} NOCHECK CONSTRAINT ${name}`,
    commentBytes: 3750,
    commentSql: (table, comment, column) => commentSql(table.schema ?? schema, table.name, comment, column),
    upsertSql: ({ live, staging, match, updated }) =>
      `UPDATE t SET ${updated.map((name) => `${name} = s.${name}`).join(', ')} FROM ${live} t JOIN ${staging} s ON ${match}`,
  };
}

function connectInitial(settings: Settings): Promise<MsSession> {
  return MsSession.connect(settings, settings.initialDatabase ?? 'master');
}

async function exists(initial: MsSession, database: string): Promise<boolean> {
  return (await countOf(initial, `SELECT count(*) FROM sys.databases WHERE name = ${textLiteral(database)}`)) > 0;
}

function capabilitiesOf({ caseSensitive, isBabelfish }: Facts, defaultSchema: string): Capabilities {
  return {
    names: {
      ...NAME_LIMIT,
      defaultSchema,
      indexScope: 'table',
      foreignKeyScope: 'schema',
      caseSensitiveTables: caseSensitive === 1,
      caseSensitiveColumns: caseSensitive === 1,
      // Trailing spaces do not count, and a table that starts with # is a temporary one.
      mend: (name) => (isBabelfish ? name.toLowerCase() : name).replace(/ $|^#/g, '_'),
    },
    values: { nulInText: true, nonFiniteNumbers: false, farDates: false },
    decimalDigits: MOST_DIGITS,
    measuresKeys: true,
    typeFor,
    logicalType,
    fit,
  };
}

class SqlServer {
  readonly id = 'mssql';
  readonly streams = STREAMS;
  readonly ddl = 'transactional';
  readonly product: string;
  readonly capabilities: Capabilities;

  constructor(
    private readonly settings: Settings,
    readonly sessions: Sessions<MsSession>,
    facts: Facts,
    private readonly schema: string,
    readonly dialect: Dialect,
    public fingerprint: string | undefined,
  ) {
    this.product = `SQL Server ${facts.version}`;
    this.capabilities = capabilitiesOf(facts, schema);
  }

  async create(): Promise<(() => Promise<void>) | undefined> {
    const { settings, sessions } = this;
    const name = quoted(settings.database);
    const initial = await sessions.open(() => connectInitial(settings));
    const isOurs = await initial.send(`CREATE DATABASE ${name}`).then(
      () => true,
      // Another run may have made it first.
      async (error: unknown) => ((await exists(initial, settings.database)) ? false : Promise.reject(error as Error)),
    );
    const session = await sessions.open();
    this.fingerprint = session.fingerprint;
    sessions.end(initial, session);
    const remove = (): Promise<void> =>
      sessions.aside(
        (admin) => admin.send(`DROP DATABASE ${name}`),
        () => connectInitial(settings),
      );
    return isOurs ? remove : undefined;
  }

  async prepare(session: MsSession, tables: Table[]): Promise<string[]> {
    const undo: string[] = [];
    for (const schema of new Set(tables.flatMap((table) => table.schema ?? []))) {
      if (await countOf(session, `SELECT count(*) FROM sys.schemas WHERE name = ${textLiteral(schema)}`)) continue;
      await session.run(`CREATE SCHEMA ${quoted(schema)}`);
      undo.push(`DROP SCHEMA ${quoted(schema)}`);
    }
    return undo;
  }

  async lock(session: MsSession): Promise<boolean> {
    return (await countOf(session, RUN_LOCK)) >= 0;
  }

  async wait(session: MsSession, milliseconds: number): Promise<void> {
    await session.send(`SET LOCK_TIMEOUT ${Math.ceil(milliseconds)}`);
  }

  async holders(session: MsSession): Promise<string[]> {
    return (await session.rows(HOLDERS)).map(String);
  }

  async objects(session: MsSession): Promise<(TableRef & { isTable: boolean })[]> {
    const catalog = await this.catalog(session);
    return catalog.objects
      .filter(({ parent }) => !parent)
      .map((row) => ({ ...catalog.ref(row), isTable: row.type === 'U' }));
  }

  async keyNames(session: MsSession): Promise<{ table: TableRef; name: string }[]> {
    const catalog = await this.catalog(session);
    return catalog.objects.flatMap(({ parent, name }) => {
      const table = catalog.object(parent);
      return table ? { table: catalog.ref(table), name } : [];
    });
  }

  async foreignKeys(session: MsSession): Promise<LiveKey[]> {
    return (await this.catalog(session)).foreignKeys();
  }

  async describe(session: MsSession, tables: TableRef[]): Promise<Table[]> {
    return tables.length === 0 ? [] : (await (await this.catalog(session)).describe(tables, 'destination')).tables;
  }

  async dependents(session: MsSession, schemaChange: SchemaChange): Promise<Dependents> {
    return dependents(await this.catalog(session), this.dialect, schemaChange);
  }

  async triggers(session: MsSession, tables: TableRef[]): Promise<LiveTrigger[]> {
    return liveTriggers(await this.catalog(session), this.dialect, tables);
  }

  async sequences(session: MsSession, tables: Table[]): Promise<MovableSequence[]> {
    return sequences(await this.catalog(session), tables);
  }

  async checkVisible(session: MsSession, tables: TableRef[]): Promise<void> {
    if (tables.length > 0) await checkVisible(await this.catalog(session), this.dialect, tables);
  }

  private catalog(session: MsSession): Promise<Catalog> {
    return Catalog.read(session, this.schema);
  }
}

/** A missing database and a forbidden one are refused alike at the login. */
async function factsOfMissing(settings: Settings, sessions: Sessions<MsSession>): Promise<Facts> {
  const { database, user } = settings;
  const initial = await sessions.open(() => connectInitial(settings));
  try {
    if (!(await exists(initial, database))) return { ...initial.facts, schema: DEFAULT_SCHEMA };
    throw new DataPortalError(
      'privilege',
      `The login "${user}" may not use the database "${database}", or it is offline.`,
    );
  } finally {
    sessions.end(initial);
  }
}

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const sessions = openSessions(settings, signal);
  const control = await sessions.open().catch((error: unknown) => {
    if (isKind(error, 'not-found')) return undefined;
    throw error;
  });
  const facts = control?.facts ?? (await factsOfMissing(settings, sessions));
  const schema = facts.schema ?? DEFAULT_SCHEMA;
  const statements = statementsIn(schema, !facts.isBabelfish);
  const server = new SqlServer(settings, sessions, facts, schema, statements.dialect, control?.fingerprint);
  const vendor: SqlVendor<MsSession> = Object.assign(server, statements);
  return new StagingDestination(vendor, control);
}
