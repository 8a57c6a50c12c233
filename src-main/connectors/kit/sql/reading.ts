import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch, Condition, ReadRequest, RowSummary, Slice } from '../../../engine/source.ts';
import type { Dialect } from './dialect.ts';

/** A table of a snapshot, and the SQL that stands for its rows. */
export interface Relation {
  table: Table;
  from: string;
  /** The user's filter, checked and with its placeholders. */
  filter?: string;
}

export function missingTable(table: TableRef): DataPortalError {
  return new DataPortalError('not-found', `There is no table "${tableLabel(table)}".`);
}

export function columnNamed(table: Table, name: string): Column {
  const column = table.columns.find((each) => each.name === name);
  if (column) return column;
  throw new DataPortalError('not-found', `"${tableLabel(table)}" has no column "${name}".`);
}

/** The columns of a batch. Text that travels as its stored bytes has a binary type. */
export function batchColumns(table: Table, names: string[], asBytes: string[] = []): Column[] {
  return names.map((name) => {
    const column = columnNamed(table, name);
    return column.encoding !== undefined && asBytes.includes(name) ? { ...column, type: { kind: 'binary' } } : column;
  });
}

export function relationFinder<Each extends Relation>(relations: Each[]): (table: TableRef) => Each {
  const byKey = new Map(relations.map((relation) => [tableKey(relation.table), relation]));
  return (table) => {
    const relation = byKey.get(tableKey(table));
    if (!relation) throw missingTable(table);
    return relation;
  };
}

/** ` WHERE …`, or nothing. */
export function whereSql(dialect: Dialect, table: Table, conditions: Condition[] = [], filter?: string): string {
  const tests = conditions.map(({ column: name, operator, value = '', orNull, anyOf }) => {
    const column = columnNamed(table, name);
    const quoted = dialect.name(name);
    if (anyOf) return `${quoted} IN (${anyOf.map((each) => dialect.literal(each, column.type)).join(', ')})`;
    const test = operator.startsWith('IS')
      ? `${quoted} ${operator}`
      : (dialect.compare?.(column, operator, value) ?? `${quoted} ${operator} ${dialect.literal(value, column.type)}`);
    return orNull && column.nullable ? `(${test} OR ${quoted} IS NULL)` : test;
  });
  if (filter !== undefined) tests.unshift(`(${filter})`);
  return tests.length > 0 ? ` WHERE ${tests.join(' AND ')}` : '';
}

/** The columns that a request asks for, and its `FROM … WHERE …`. The limit is left to the caller. */
export function readSql(
  dialect: Dialect,
  { table, from, filter }: Relation,
  request: ReadRequest,
): { columns: Column[]; rest: string } {
  const columns = batchColumns(table, request.columns, request.asBytes);
  return { columns, rest: `FROM ${from}${whereSql(dialect, table, request.conditions, filter)}` };
}

/** A relation that has only a slice's rows, if the request is for one. `conditionOf` gives the slice in SQL. */
export async function sliceOf<Each extends Relation>(
  relation: Each,
  { slice }: ReadRequest,
  conditionOf: (slice: Slice) => Promise<string>,
): Promise<Each> {
  return slice ? { ...relation, filter: await conditionOf(slice) } : relation;
}

const COUNTS_PER_QUERY = 50;

/** Counts the rows of each `FROM … WHERE …`, many in one round trip. `firstRow` runs a query. */
export async function countEach(
  selections: string[],
  firstRow: (sql: string) => Promise<unknown[] | undefined>,
): Promise<number[]> {
  const counts: number[] = [];
  for (let at = 0; at < selections.length; at += COUNTS_PER_QUERY) {
    const list = selections.slice(at, at + COUNTS_PER_QUERY).map((rest) => `(SELECT count(*) ${rest})`);
    counts.push(...((await firstRow(`SELECT ${list.join(', ')}`)) ?? []).map(Number));
  }
  return counts;
}

const SUMMARY_COLUMNS = ['row_count', 'row_checksum'].map((name): Column => ({
  name,
  type: { kind: 'decimal' },
  native: 'decimal',
  nullable: false,
}));

/** Has a server with a `rowHash` summarize rows. `read` selects columns with a `FROM …`. */
export async function summarizeOnServer(
  dialect: Dialect,
  relation: Relation,
  request: ReadRequest,
  read: (columns: Column[], rest: string) => AsyncIterable<Batch>,
): Promise<RowSummary> {
  const { rest } = readSql(dialect, relation, request);
  const hash = dialect.rowHash?.(request.columns.map((name) => dialect.name(name)));
  const totals = `FROM (SELECT count(*) AS row_count, coalesce(sum(${hash}), 0) AS row_checksum ${rest}) summary`;
  const found: unknown[] = [];
  for await (const batch of read(SUMMARY_COLUMNS, totals)) found.push(...decodeRows(batch).flat());
  return { rows: Number(found[0]), checksum: String(found[1]) };
}

export function limitSql({ limit }: Pick<ReadRequest, 'limit'>): string {
  return limit === undefined ? '' : ` LIMIT ${limit}`;
}

export function bareTable(table: TableRef, columns: Column[] = []): Table {
  return { schema: table.schema, name: table.name, columns, indexes: [], foreignKeys: [], checks: [] };
}

/** A query's result as a table. */
export function resultTable(name: string, columns: Column[]): Table {
  const twice = columns.find((column, at) => columns.findIndex((other) => other.name === column.name) !== at);
  if (!twice) return bareTable({ name }, columns);
  throw new DataPortalError('usage', `The query gives two columns named "${twice.name}". Rename one with AS.`);
}

const HINTS: Record<string, string> = {
  Views: ' A view that is chosen by its name arrives as a table.',
  Partitions: ' The table arrives with all their rows.',
};

/** One note for each kind of thing, e.g. "Triggers", that a copy leaves out. */
export function notCarried(things: { kind: string; name: string }[], table?: TableRef): Note[] {
  const label = table && tableLabel(table);
  return [...new Set(things.map(({ kind }) => kind))].map((kind) => {
    const names = things.filter((thing) => thing.kind === kind).map(({ name }) => name);
    return {
      kind: 'not-carried',
      table: label,
      message: `${kind}${label ? ` of "${label}"` : ''} are not carried: ${nameList(names)}.${HINTS[kind] ?? ''}`,
      ...(!HINTS[kind] && {
        cause: `${kind} that are not carried`,
        items: names.map((name) => `"${label ? `${label}.` : ''}${name}"`),
      }),
    };
  });
}
