import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import type { Capabilities, Destination } from '../../../engine/destination.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import { StandardDestination } from '../../kit/sql/standard-destination.ts';
import { type Database, type Locking, type SqlVendor, type VendorCatalog, countOf } from '../../kit/sql/vendor.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { HOLDERS, RUN_LOCK } from './catalog-queries.ts';
import { Catalog } from './catalog.ts';
import { compilerIn, renamingIn } from './ddl.ts';
import { checkVisible, dependents } from './dependents.ts';
import { DEFAULT_SCHEMA, dialectIn, quoted, textLiteral } from './dialect.ts';
import { NAME_LIMIT, fit } from './fit.ts';
import type { Settings } from './index.ts';
import { sequences } from './sequences.ts';
import { type Facts, MsSession, openSessions } from './session.ts';
import { liveTriggers } from './triggers.ts';
import { MOST_DIGITS, logicalType, typeFor } from './types.ts';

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

function catalogIn(schema: string, dialect: Dialect): VendorCatalog<MsSession> {
  const read = (session: MsSession): Promise<Catalog> => Catalog.read(session, schema);
  return {
    async objects(session) {
      const catalog = await read(session);
      return catalog.objects
        .filter(({ parent }) => !parent)
        .map((row) => ({ ...catalog.ref(row), isTable: row.type === 'U' }));
    },
    async keyNames(session) {
      const catalog = await read(session);
      return catalog.objects.flatMap(({ parent, name }) => {
        const table = catalog.object(parent);
        return table ? { table: catalog.ref(table), name } : [];
      });
    },
    foreignKeys: async (session) => (await read(session)).foreignKeys(),
    describe: async (session, tables) =>
      tables.length === 0 ? [] : (await (await read(session)).describe(tables, 'destination')).tables,
    triggers: async (session, tables) => liveTriggers(await read(session), dialect, tables),
    sequences: async (session, tables) => sequences(await read(session), tables),
  };
}

const locking: Locking<MsSession> = {
  lock: async (session) => (await countOf(session, RUN_LOCK)) >= 0,
  wait: async (session, milliseconds) => void (await session.send(`SET LOCK_TIMEOUT ${Math.ceil(milliseconds)}`)),
  holders: async (session) => (await session.rows(HOLDERS)).map(String),
};

class SqlServerDatabase implements Database<MsSession> {
  constructor(
    private readonly settings: Settings,
    private readonly sessions: Sessions<MsSession>,
    public fingerprint: string | undefined,
  ) {}

  async create(): Promise<boolean> {
    const { settings, sessions } = this;
    const initial = await sessions.open(() => connectInitial(settings));
    const isOurs = await initial.send(`CREATE DATABASE ${quoted(settings.database)}`).then(
      () => true,
      // Another run may have made it first.
      async (error: unknown) => ((await exists(initial, settings.database)) ? false : Promise.reject(error as Error)),
    );
    const session = await sessions.open();
    this.fingerprint = session.fingerprint;
    sessions.end(initial, session);
    return isOurs;
  }

  remove(): Promise<void> {
    return this.sessions.aside(
      (admin) => admin.send(`DROP DATABASE ${quoted(this.settings.database)}`),
      () => connectInitial(this.settings),
    );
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
  const control = await unlessKind(sessions.open(), 'not-found');
  const facts = control?.facts ?? (await factsOfMissing(settings, sessions));
  const schema = facts.schema ?? DEFAULT_SCHEMA;
  const [dialect, database] = [dialectIn(schema), new SqlServerDatabase(settings, sessions, control?.fingerprint)];
  const vendor: SqlVendor<MsSession> = {
    ...{ dialect, sessions, database, locking },
    id: 'mssql',
    product: `SQL Server ${facts.version}`,
    capabilities: capabilitiesOf(facts, schema),
    catalog: catalogIn(schema, dialect),
    compiler: compilerIn(schema),
    swap: {
      ddl: 'transactional',
      renaming: renamingIn(schema, !facts.isBabelfish),
      dependents: async (session, change) => dependents(await Catalog.read(session, schema), dialect, change),
      checkVisible: async (session, tables) =>
        tables.length > 0 && checkVisible(await Catalog.read(session, schema), dialect, tables),
    },
  };
  return new StandardDestination(vendor, control);
}
