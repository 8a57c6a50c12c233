import { setTimeout as sleep } from 'node:timers/promises';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { columnOf } from '../../../../src-shared/wording.ts';
import type { Capabilities, ColumnFacts, Destination } from '../../../engine/destination.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { fitTables, leaveIndexesToForeignKeys, type Limits } from '../../kit/sql/fit.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import { LOCK_TABLE } from '../../kit/sql/staging.ts';
import { StandardDestination } from '../../kit/sql/standard-destination.ts';
import type { DdlCompiler, Locking, SqlVendor, VendorCatalog, Database } from '../../kit/sql/vendor.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { describeTables, listForeignKeys, listRelations, trimmed } from './catalog.ts';
import { alterSql, columnSql, createIndexSql } from './ddl.ts';
import { dependents } from './dependents.ts';
import { dialect } from './dialect.ts';
import type { Settings } from './index.ts';
import { deleteSql, parkSql } from './merge.ts';
import { NEW_PAGE_SIZE } from './internals.ts';
import { reshape } from './reshape.ts';
import { FbSession, openSessions } from './session.ts';
import { liveTriggers, sequences } from './triggers.ts';
import { MOST_DIGITS, ROW_BYTES, SECOND_DIGITS, logicalType, typeFor } from './types.ts';

const KEY_NAMES = `SELECT ${trimmed('RDB$RELATION_NAME')}, ${trimmed('RDB$INDEX_NAME')} FROM RDB$INDICES WHERE COALESCE(RDB$SYSTEM_FLAG, 0) = 0
  UNION ALL SELECT ${trimmed('RDB$RELATION_NAME')}, ${trimmed('RDB$CONSTRAINT_NAME')} FROM RDB$RELATION_CONSTRAINTS`;

/** Only an administrator or the database's owner sees other users' attachments. */
const HOLDERS = `SELECT 'attachment ' || MON$ATTACHMENT_ID || ' (user ' || TRIM(MON$USER) || ', ' || COALESCE(MON$REMOTE_PROCESS, 'no program name') || ')'
  FROM MON$ATTACHMENTS a WHERE MON$SYSTEM_FLAG = 0 AND MON$REMOTE_PID IS DISTINCT FROM ${process.pid}
  ORDER BY (SELECT min(MON$TRANSACTION_ID) FROM MON$TRANSACTIONS t WHERE t.MON$ATTACHMENT_ID = a.MON$ATTACHMENT_ID) NULLS LAST`;

function fit(tables: Table[], facts: ColumnFacts, pageSize: number): Note[] {
  const limits: Limits = {
    label: 'Firebird',
    typeFor,
    characterBytes: 4,
    onDelete: ['CASCADE', 'SET NULL', 'SET DEFAULT'],
    onUpdate: ['CASCADE', 'SET NULL', 'SET DEFAULT'],
    // A key has a quarter of a page, less 9 bytes. One of several columns spends a fifth of that on markers.
    keyBytes: Math.floor((pageSize / 4 - 9) * 0.78),
    rowBytes: ROW_BYTES,
    counts: ({ type, nullable, counter }) =>
      !nullable && (counter?.step ?? 1) === 1 && (type.kind === 'integer' || (type.kind === 'decimal' && !type.scale)),
  };
  const notes = fitTables(tables, limits, facts);
  leaveIndexesToForeignKeys(tables);
  for (const table of tables) {
    for (const { name, type, default: value, defaultSql: sql } of table.columns) {
      if (type.kind !== 'instant' || value?.kind !== 'now' || sql !== undefined) continue;
      const message = `The default of ${columnOf(table.name, name)} gives the server's local time, while the copied values are in UTC.`;
      notes.push({ kind: 'caution', message });
    }
  }
  return notes;
}

const catalog: VendorCatalog<FbSession> = {
  foreignKeys: listForeignKeys,
  triggers: liveTriggers,
  sequences,
  describe: async (session, tables) => (await describeTables(session, tables)).tables,
  async objects(session) {
    const procedures = await session.rows(
      `SELECT ${trimmed('RDB$PROCEDURE_NAME')} FROM RDB$PROCEDURES WHERE RDB$PACKAGE_NAME IS NULL`,
    );
    return [
      ...(await listRelations(session)).map(({ name, type }) => ({ name, isTable: type === 0 })),
      ...procedures.map(([name]) => ({ name: String(name), isTable: false })),
    ];
  },
  async keyNames(session) {
    const rows = (await session.rows(KEY_NAMES)) as [string, string][];
    return rows.map(([table, name]) => ({ table: { name: table }, name }));
  },
};

const locking: Locking<FbSession> = {
  /** An uncommitted table takes its name from everybody else, and goes with its connection. */
  async lock(session) {
    session.mode.waitSeconds = 0;
    const making = session.run(`CREATE TABLE ${doubleQuoted(LOCK_TABLE)} (held INTEGER)`).then(() => true);
    return (await unlessKind(making, 'constraint')) ?? false;
  },
  wait: (session, milliseconds) => void (session.mode.waitSeconds = Math.ceil(milliseconds / 1000)),
  reserve: (session, tables) => void (session.mode.reserved = [...new Set(tables.map(({ name }) => name))]),
  holders: async (session) => (await session.rows(HOLDERS)).map(String),
};

class Firebird implements SqlVendor<FbSession> {
  readonly id = 'firebird';
  readonly dialect = dialect;
  readonly catalog = catalog;
  readonly locking = locking;
  readonly swap = { ddl: 'deferred', dependents, reshape } as const;
  readonly database: Database<FbSession> = this;
  readonly compiler: DdlCompiler = {
    ...{ columnSql, createIndexSql, alterSql, deleteSql, parkSql, commentBytes: 30_000, indexesForeignKeys: true },
    // Firebird 3 restarts a counter after the value, and later versions at it.
    counterSql: (table, { name }, next) => [
      `ALTER TABLE ${table} ALTER ${doubleQuoted(name)} RESTART WITH ${this.server?.version.startsWith('3.') ? next - 1n : next}`,
    ],
  };
  readonly capabilities: Capabilities = {
    names: {
      length: 31,
      unit: 'bytes',
      caseSensitiveTables: true,
      caseSensitiveColumns: true,
      indexScope: 'schema',
      foreignKeyScope: 'schema',
      // Firebird ignores a name's trailing spaces, and keeps these beginnings to itself.
      mend: (name) => name.replace(/ $/, '_').replace(/^(RDB|MON|SEC)\$/, '$1_'),
    },
    values: { nulInText: true, nonFiniteNumbers: false, farDates: false },
    decimalDigits: MOST_DIGITS,
    secondDigits: SECOND_DIGITS,
    measuresKeys: true,
    typeFor,
    logicalType,
    fit: (tables, facts) => fit(tables, facts, this.server?.pageSize ?? NEW_PAGE_SIZE),
  };

  constructor(
    private readonly settings: Settings,
    readonly sessions: Sessions<FbSession>,
    private server?: Pick<FbSession, 'version' | 'pageSize' | 'fingerprint'>,
  ) {}

  get product(): string {
    return `Firebird ${this.server?.version ?? ''}`.trim();
  }

  get fingerprint(): string | undefined {
    return this.server?.fingerprint;
  }

  async create(): Promise<boolean> {
    let isOurs = true;
    const session = await FbSession.connect(this.settings, 'create').catch(async (error: unknown) => {
      // Another run may be creating it at this moment.
      isOurs = false;
      await sleep(500);
      return FbSession.connect(this.settings).catch(() => Promise.reject(error as Error));
    });
    session.close();
    this.server = session;
    return isOurs;
  }

  /** The server refuses while this run's other connections are still leaving. */
  async remove(): Promise<void> {
    for (let tries = 1; ; tries++) {
      const { wire } = await FbSession.connect(this.settings);
      try {
        return await wire.dropDatabase();
      } catch (error) {
        if (tries === 3) throw error;
        await sleep(100 * tries);
      } finally {
        wire.close();
      }
    }
  }
}

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const sessions = openSessions(settings, signal);
  const control = await unlessKind(sessions.open(), 'not-found');
  return new StandardDestination(new Firebird(settings, sessions, control), control);
}
