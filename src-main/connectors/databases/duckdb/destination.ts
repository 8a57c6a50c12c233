import { createHash } from 'node:crypto';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, tableLabel } from '../../../../src-shared/schema.ts';
import type { Capabilities, Destination } from '../../../engine/destination.ts';
import { mentionOf } from '../../../engine/names.ts';
import { listed, partOf } from '../../../engine/notes.ts';
import { columnChanges } from '../../kit/sql/clauses.ts';
import { type Dialect, doubleQuoted } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { StandardDestination } from '../../kit/sql/standard-destination.ts';
import {
  type DdlCompiler,
  type Dependents,
  NO_LOCKING,
  type SchemaChange,
  type SqlVendor,
  type VendorCatalog,
} from '../../kit/sql/vendor.ts';
import { brokenViews, refuseToDrop, removedBy } from '../../kit/sql/views.ts';
import { syntax } from '../postgres/dialect.ts';
import { describeTables, listForeignKeys, listIndexes, listTables, listTriggers, listViews } from './catalog.ts';
import { DEFAULT_SCHEMA, dialectOf, literal } from './dialect.ts';
import { duckFile } from './file.ts';
import type { DuckSession } from './session.ts';
import { logicalType, MOST_DIGITS, typeFor } from './types.ts';

function fit(tables: Table[]): Note[] {
  return tables.flatMap((table) => {
    const label = tableLabel(table);
    const lost = (heading: string, name: string): Note => listed('not-carried', heading, partOf(label, name), label);
    // A unique index keeps its name, which a constraint does not. No index has an order, or takes part of a value.
    for (const index of table.indexes)
      Object.assign(index, { constraint: false, columns: index.columns.map(({ name }) => ({ name })) });
    return [
      ...table.foreignKeys
        .splice(0)
        .map(({ name }) => lost('DuckDB cannot add foreign keys to a table, so these are not carried', name)),
      ...table.checks
        .splice(0)
        .map(({ name, sql }) => lost('DuckDB cannot add checks to a table, so these are not carried', name ?? sql)),
    ];
  });
}

const capabilities: Capabilities = {
  names: {
    ...{ length: 1000, unit: 'characters', defaultSchema: DEFAULT_SCHEMA },
    ...{ caseSensitiveTables: false, caseSensitiveColumns: false, indexScope: 'schema', foreignKeyScope: 'table' },
  },
  values: { nulInText: true, nonFiniteNumbers: true, finiteDecimals: true, farDates: true },
  decimalDigits: MOST_DIGITS,
  typeFor,
  logicalType,
  fit,
};

function defaultSql({ default: value, defaultSql: sql, counterSql, type }: Column): string | undefined {
  if (counterSql !== undefined) return `nextval(${counterSql})`;
  if (sql !== undefined) return fragment(sql, syntax);
  if (value?.kind === 'now') return type.kind === 'time' ? 'current_localtime()' : 'current_timestamp';
  return value?.kind === 'value' ? literal(value.value, type) : undefined;
}

function columnSql(column: Column): string {
  const { name, native, nullable, generatedSql } = column;
  const start = `${doubleQuoted(name)} ${fragment(native, syntax)}`;
  if (generatedSql !== undefined) return `${start} GENERATED ALWAYS AS (${fragment(generatedSql, syntax)})`;
  const fallback = defaultSql(column);
  return `${start}${nullable ? '' : ' NOT NULL'}${fallback === undefined ? '' : ` DEFAULT (${fallback})`}`;
}

/** The same for every run, and no user's. */
const sequenceOf = (table: string, { name }: Column): string =>
  `counter_${createHash('sha256').update(`${table}\0${name}`).digest('hex').slice(0, 16)}`;

const alterColumn = (table: string, { name }: Column, change: string): string =>
  `ALTER TABLE ${table} ALTER ${doubleQuoted(name)} ${change}`;

const compiler: DdlCompiler = {
  commentBytes: 100_000,
  indexesBlockChanges: true,
  hasFixedForeignKeys: true,
  columnSql,
  counterSql(table, column, next) {
    const [sequence, step] = [sequenceOf(table, column), column.counter?.step ?? 1];
    if (column.counterSql !== undefined) return [`SELECT setval(${column.counterSql}, ${next}, false)`];
    return [
      `CREATE OR REPLACE SEQUENCE ${sequence} INCREMENT ${step} MINVALUE ${1n - 2n ** 63n} MAXVALUE ${2n ** 63n - 1n} START ${next}`,
      alterColumn(table, column, `SET DEFAULT nextval('${sequence}')`),
    ];
  },
  alterSql: (table, column, was) =>
    columnChanges(column, was, () => `TYPE ${fragment(column.native, syntax)}`).map((change) =>
      alterColumn(table, column, change),
    ),
  createIndexSql(table, _, { name, unique, columns, sql }) {
    const parts = sql === undefined ? columns.map((each) => doubleQuoted(each.name)).join(', ') : fragment(sql, syntax);
    return `CREATE ${unique ? 'UNIQUE ' : ''}INDEX ${doubleQuoted(name)} ON ${table} (${parts})`;
  },
};

const SCHEMAS = 'SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()';

const catalog: VendorCatalog<DuckSession> = {
  objects: async (session) => [
    ...(await listTables(session)).map(({ table }) => ({ ...table, isTable: true })),
    ...(await listViews(session)).map(({ table }) => ({ ...table, isTable: false })),
  ],
  keyNames: listIndexes,
  foreignKeys: listForeignKeys,
  describe: describeTables,
  triggers: listTriggers,
  schemas: async (session) => (await session.rows(SCHEMAS)).map(String),
};

/** A view finds its tables by name each time, so it needs no help through a swap. */
async function dependents(dialect: Dialect, session: DuckSession, { dropped }: SchemaChange): Promise<Dependents> {
  const tables = dropped.map(({ table }) => table);
  for (const { table, name } of await listTriggers(session, tables))
    refuseToDrop(table, 'a trigger would be lost', [name]);
  const gone = await describeTables(session, removedBy(dropped));
  const views = (await listViews(session)).filter(({ sql }) => gone.some(({ name }) => mentionOf(name).test(sql)));
  const sequences = gone.flatMap((table) =>
    table.columns.flatMap((column) => (column.counter ? sequenceOf(dialect.table(table), column) : [])),
  );
  return {
    after: sequences.map((name) => ({ sql: [`DROP SEQUENCE IF EXISTS ${name}`] })),
    notes: brokenViews(views.map(({ table }) => tableLabel(table))),
  };
}

export function openDestination(path: string, signal: AbortSignal): Destination {
  const file = duckFile(path, signal);
  const dialect = dialectOf(file);
  const vendor: SqlVendor<DuckSession> = {
    ...{ id: 'duckdb', product: 'DuckDB', database: file, sessions: file.sessions },
    ...{ dialect, capabilities, catalog, compiler, locking: NO_LOCKING },
    swap: {
      ddl: 'transactional',
      dependents: (session, change) => dependents(dialect, session, change),
      renaming: {
        tableSql: (from, to) => `ALTER TABLE ${dialect.table(from)} RENAME TO ${doubleQuoted(to)}`,
        // DuckDB names a constraint after its table.
        constraintSql: () => [],
      },
    },
  };
  return new StandardDestination(vendor);
}
