import { isKind } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table, TableRef } from '../../../../src-shared/schema.ts';
import { capitalised, columnOf } from '../../../../src-shared/wording.ts';
import type { Capabilities, ColumnFacts, Destination } from '../../../engine/destination.ts';
import { keysOf } from '../../kit/sql/ddl.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { type Limits, fitTables } from '../../kit/sql/fit.ts';
import { StandardDestination } from '../../kit/sql/standard-destination.ts';
import { LOCK_TABLE } from '../../kit/sql/staging.ts';
import {
  type DdlCompiler,
  type Locking,
  type SqlVendor,
  type SwapStrategy,
  type VendorCatalog,
  refusalOf,
} from '../../kit/sql/vendor.ts';
import { HOLDERS, KEY_NAMES } from './catalog-queries.ts';
import { describeTables, listForeignKeys, listObjects } from './catalog.ts';
import { admitSql, counterSql } from './counters.ts';
import { alterSql, columnSql, createIndexSql } from './ddl.ts';
import { dependents, probeHiddenKeys } from './dependents.ts';
import { dialect } from './dialect.ts';
import type { Settings } from './index.ts';
import { limitOf } from './limits.ts';
import { type OraSession, openSessions } from './session.ts';
import { liveTriggers, sequences } from './triggers.ts';
import { logicalType, MOST_DIGITS, typesIn, VARCHAR_BYTES } from './types.ts';

/** A constraint cannot have a TIMESTAMP WITH TIME ZONE. One WITH LOCAL TIME ZONE holds the same points in time. */
function fitKeys(table: Table, facts: ColumnFacts): Note[] {
  // A constraint would take over an earlier index that starts with its columns.
  table.indexes.sort((a, b) => Number(b.constraint ?? false) - Number(a.constraint ?? false));
  const keyed = keysOf(table).flatMap(({ constraint, columns }) => (constraint ? columns.map(({ name }) => name) : []));
  keyed.push(...table.foreignKeys.flatMap(({ columns }) => columns));
  return table.columns.flatMap((column): Note[] => {
    if (!keyed.includes(column.name) || !column.native.endsWith('WITH TIME ZONE') || facts.isFixed(column)) return [];
    column.native = column.native.replace('WITH', 'WITH LOCAL');
    const message = `${capitalised(columnOf(table.name, column.name))} arrives as ${column.native}, since it is part of a key.`;
    return [{ kind: 'type-changed', message }];
  });
}

function capabilitiesOf(isUnicode: boolean): Capabilities {
  const typeFor = typesIn(isUnicode);
  const limits: Limits = {
    label: 'Oracle',
    typeFor,
    onDelete: ['CASCADE', 'SET NULL'],
    onUpdate: [],
    defers: true,
    // A key has three quarters of a block, which is more than one column can fill. Long rows span blocks.
    characterBytes: 4,
    keyBytes: VARCHAR_BYTES,
    rowBytes: Infinity,
    counts: (column, { columns }) => column === columns.find(({ counter, nullable }) => counter && !nullable),
  };
  return {
    names: {
      length: 128,
      unit: 'bytes',
      caseSensitiveTables: true,
      caseSensitiveColumns: true,
      indexScope: 'schema',
      foreignKeyScope: 'schema',
      // Not even quotes allow these.
      mend: (name) => (name === 'ROWID' ? 'ROWID_' : name.replaceAll('"', '_')),
    },
    values: { nulInText: true, nonFiniteNumbers: true, farDates: false, emptyIsNull: true, limitOf },
    decimalDigits: MOST_DIGITS,
    measuresKeys: true,
    typeFor,
    logicalType,
    fit: (tables, facts) => [...fitTables(tables, limits, facts), ...tables.flatMap((table) => fitKeys(table, facts))],
  };
}

const indexSql = (from: TableRef, to: string): string =>
  `ALTER INDEX ${dialect.table(from)} RENAME TO ${doubleQuoted(to)}`;

const swap: SwapStrategy<OraSession> = {
  ddl: 'commits',
  dependents,
  probeHiddenKeys,
  renaming: {
    tableSql: (from, to) => `ALTER TABLE ${dialect.table(from)} RENAME TO ${doubleQuoted(to)}`,
    indexSql,
    constraintSql: (table, from, to, hasIndex) => [
      `ALTER TABLE ${dialect.table(table)} RENAME CONSTRAINT ${doubleQuoted(from)} TO ${doubleQuoted(to)}`,
      ...(hasIndex ? [indexSql({ name: from }, to)] : []),
    ],
  },
};

const compiler: DdlCompiler = {
  ...{ columnSql, counterSql, admitSql, alterSql, createIndexSql, commentBytes: 4000 },
  dropTableSql: (table) => `DROP TABLE ${table} PURGE`,
  disableSql: (table, name) => `ALTER TABLE ${table} DISABLE CONSTRAINT ${name}`,
  unvalidatedSql: (table, clause) => `ALTER TABLE ${table} ADD ${clause} ENABLE NOVALIDATE`,
};

const catalog: VendorCatalog<OraSession> = {
  foreignKeys: listForeignKeys,
  triggers: liveTriggers,
  sequences,
  describe: async (session, tables) => (await describeTables(session, tables)).tables,
  async objects(session) {
    const { tables, others } = await listObjects(session);
    return [...tables, ...others].map((object) => ({ name: object.name, isTable: 'temporary' in object }));
  },
  keyNames: async (session) =>
    ((await session.rows(KEY_NAMES)) as [string, string][]).map(([table, name]) => ({ table: { name: table }, name })),
};

class OracleLocking implements Locking<OraSession> {
  private waitSeconds = 0;

  /** DBMS_LOCK takes a grant that few logins have, so an empty table is locked instead. */
  async lock(session: OraSession): Promise<boolean> {
    const table = doubleQuoted(LOCK_TABLE);
    const take = (): Promise<void> => session.run(`LOCK TABLE ${table} IN EXCLUSIVE MODE NOWAIT`);
    if (isKind(await refusalOf(take()), 'not-found')) {
      // Another run may make it first.
      const refusal = await refusalOf(session.run(`CREATE TABLE ${table} (held NUMBER(1))`));
      if (isKind(refusal, 'privilege')) throw refusal;
    }
    await take();
    return true;
  }

  wait(session: OraSession, milliseconds: number): Promise<void> {
    this.waitSeconds = Math.ceil(milliseconds / 1000);
    return session.run(`ALTER SESSION SET DDL_LOCK_TIMEOUT = ${this.waitSeconds}`);
  }

  /** It holds off writers, for whose rows a statement would wait without end. Readers go on. */
  probeSql(table: string): string {
    return `LOCK TABLE ${table} IN EXCLUSIVE MODE WAIT ${this.waitSeconds}`;
  }

  async holders(session: OraSession): Promise<string[]> {
    return (await session.rows(HOLDERS)).map(String);
  }
}

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const sessions = openSessions(settings, signal);
  const control = await sessions.open();
  const vendor: SqlVendor<OraSession> = {
    ...{ dialect, sessions, catalog, compiler, swap },
    id: 'oracle',
    product: `Oracle ${control.version}`,
    database: { fingerprint: control.fingerprint },
    capabilities: capabilitiesOf(control.isUnicode),
    locking: new OracleLocking(),
  };
  return new StandardDestination(vendor, control);
}
