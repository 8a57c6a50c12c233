import {
  type Column,
  type Index,
  type Table,
  type TableRef,
  tableKey,
  tableRef,
} from '../../../../src-shared/schema.ts';
import { byTable, uniqueConstraint } from '../../kit/sql/catalog.ts';
import { constantDefault } from '../../kit/sql/defaults.ts';
import { bareTable, missingTable } from '../../kit/sql/reading.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import { DEFAULT_SCHEMA } from './dialect.ts';
import type { DuckSession } from './session.ts';
import { columnOf } from './types.ts';

type Of<Row> = Row & { table: TableRef };

/** The rows of one of the catalog's functions, for this database. `columns` are SQL, by the names that they get. */
async function listOf<Row>(
  session: DuckSession,
  what: string,
  columns: Record<keyof NoInfer<Row>, string>,
  table = 'table_name',
): Promise<Of<Row>[]> {
  const sql = `SELECT schema_name, ${table}, ${Object.values(columns).join(', ')} FROM duckdb_${what}() WHERE database_name = current_database()`;
  return (await session.rows(sql)).map(([schema, name, ...values]) => ({
    table: tableRef({ schema: schema === DEFAULT_SCHEMA ? undefined : (schema as string), name: name as string }),
    ...(Object.fromEntries(Object.keys(columns).map((key, at) => [key, values[at] ?? undefined])) as Row),
  }));
}

export const listTables = (session: DuckSession): Promise<Of<{ rows: number; comment?: string }>[]> =>
  listOf(session, 'tables', { rows: 'estimated_size::DOUBLE', comment: 'comment' });

export const listViews = (session: DuckSession): Promise<Of<{ sql: string }>[]> =>
  listOf(session, 'views', { sql: 'sql' }, 'view_name');

export async function listTriggers(session: DuckSession, tables: TableRef[]): Promise<LiveTrigger[]> {
  const all = await listOf<{ name: string; body: string }>(session, 'triggers', { name: 'trigger_name', body: 'sql' });
  return all.filter(({ table }) => tables.some((each) => tableKey(each) === tableKey(table)));
}

export const listIndexes = (session: DuckSession): Promise<Of<{ name: string; unique: boolean; parts: string[] }>[]> =>
  listOf(session, 'indexes', { name: 'index_name', unique: 'is_unique', parts: 'expressions::VARCHAR[]' });

type Constraint = Of<{
  name: string;
  kind: string;
  columns: string[];
  sql: string;
  parent: string;
  parentColumns: string[];
}>;

const listConstraints = (session: DuckSession): Promise<Constraint[]> =>
  listOf(session, 'constraints', {
    ...{ name: 'constraint_name', kind: 'constraint_type', columns: 'constraint_column_names', sql: 'expression' },
    ...{ parent: 'referenced_table', parentColumns: 'referenced_column_names' },
  });

/** A key has no actions, and its parent lies in the same schema. */
const foreignKeysAmong = (constraints: Constraint[]): LiveKey[] =>
  constraints.flatMap(({ table, name, kind, columns, parent, parentColumns }) =>
    kind === 'FOREIGN KEY'
      ? {
          table,
          name,
          columns,
          parent: { ...table, name: parent },
          parentColumns,
          onDelete: 'NO ACTION',
          onUpdate: 'NO ACTION',
        }
      : [],
  );

export const listForeignKeys = async (session: DuckSession): Promise<LiveKey[]> =>
  foreignKeysAmong(await listConstraints(session));

const unquoted = (name: string): string => name.replace(/^"(.*)"$/s, '$1').replaceAll('""', '"');

function indexOf({ name, unique, parts }: { name: string; unique: boolean; parts: string[] }): Index {
  if (parts.some((part) => part.startsWith('('))) return { name, unique, columns: [], sql: parts.join(', ') };
  return { name, unique, columns: parts.map((part) => ({ name: unquoted(part) })) };
}

type Sequence = Of<{ sql: string; step: number }>;

/** A default that takes the next value of a sequence is a counter, whose `counterSql` names that sequence. */
function withDefault(column: Column, sql: string | undefined, sequences: Sequence[]): Column {
  if (sql === undefined || sql === 'NULL') return column;
  const [, counterSql] = /^nextval\(('.*')\)$/s.exec(sql) ?? [];
  const spelt = counterSql?.slice(1, -1).replaceAll('"', '').toLowerCase();
  const sequence = sequences.find(({ table }) => `.${spelt}`.endsWith(`.${table.name.toLowerCase()}`));
  const [, next] = /START (-?\d+)[^']*$/.exec(sequence?.sql ?? '') ?? [];
  if (next !== undefined) return { ...column, counterSql, counter: { next, step: sequence?.step } };
  const value = constantDefault(sql.replace(/^(true|false)$/, "'$1'"), column.type);
  const kind = /^(current_(local)?(timestamp|date|time)|now)(\(\))?$/i.test(sql) ? 'now' : 'expression';
  return { ...column, defaultSql: sql, default: value === undefined ? { kind } : { kind: 'value', value } };
}

export async function describeTables(session: DuckSession, wanted: TableRef[]): Promise<Table[]> {
  const columnsOf = byTable(
    await listOf<{ name: string; native: string; nullable: boolean; sql?: string; formula?: string; comment?: string }>(
      session,
      'columns',
      {
        ...{ name: 'column_name', native: 'data_type', nullable: 'is_nullable', sql: 'column_default' },
        ...{ formula: 'generation_expression', comment: 'comment' },
      },
    ),
  );
  const sequences: Sequence[] = await listOf(
    session,
    'sequences',
    { sql: 'sql', step: 'increment_by::DOUBLE' },
    'sequence_name',
  );
  const [tablesOf, indexesOf] = [byTable(await listTables(session)), byTable(await listIndexes(session))];
  const constraintsOf = byTable(await listConstraints(session));
  return wanted.map((ref) => {
    const columns = columnsOf(ref).map(({ name, native, nullable, sql, formula, comment }): Column => {
      const column = { ...columnOf(name, native, nullable), comment };
      return formula === undefined
        ? withDefault(column, sql, sequences)
        : { ...column, generatedSql: formula, virtual: true };
    });
    if (columns.length === 0) throw missingTable(ref);
    const ofKind = (wantedKind: string): Constraint[] => constraintsOf(ref).filter(({ kind }) => kind === wantedKind);
    const unique = ofKind('UNIQUE').map((key) => uniqueConstraint(key.name, key.columns));
    return {
      ...bareTable(ref, columns),
      primaryKey: ofKind('PRIMARY KEY').map(({ columns: names }) => ({ columns: names }))[0],
      indexes: [...unique, ...indexesOf(ref).map(indexOf)],
      foreignKeys: foreignKeysAmong(constraintsOf(ref)).map(({ table: _, ...each }) => each),
      checks: ofKind('CHECK').map(({ name, sql }) => ({ name, sql })),
      comment: tablesOf(ref)[0]?.comment,
      estimatedRows: tablesOf(ref)[0]?.rows,
    };
  });
}
