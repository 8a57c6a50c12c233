/** Puts partitions and inheritance into the description of tables. */
import type { Partition, Table, TableRef } from '../../../../src-shared/schema.ts';
import { groupBy } from '../../kit/sql/group.ts';
import type { ColumnRow, ConstraintRow, LayoutRow } from './catalog-queries.ts';

interface Rows {
  layouts: LayoutRow[];
  refOf: (oid: number) => TableRef;
  columnsOf: (oid: number) => ColumnRow[];
  constraintsOf: (oid: number) => ConstraintRow[];
}

const inheritedNames = (rows: { name: string; isLocal: boolean }[]): string[] =>
  rows.flatMap(({ name, isLocal }) => (isLocal ? [] : name));

const storageOf = ({ unlogged, partitionKey }: LayoutRow): Partition['layout'] => ({
  ...(unlogged && { unlogged }),
  ...(partitionKey !== null && { partitionKeySql: partitionKey }),
});

/** Gives the first `count` of the described tables. The others are the partitions of those. */
export function withLayouts(described: { oid: number; table: Table }[], count: number, rows: Rows): Table[] {
  const tables = new Map(described.map(({ oid, table }) => [oid, table]));
  const layouts = new Map(rows.layouts.map((row) => [row.table, row]));
  const childrenOf = groupBy(rows.layouts, ({ bound, parents }) => (bound === null ? undefined : parents[0]));

  const partitionsOf = (oid: number): Partition[] =>
    childrenOf(oid).flatMap((row) => {
      const table = tables.get(row.table) as Table;
      const inherited = inheritedNames(rows.constraintsOf(row.table));
      const partition: Partition = {
        ...table,
        checks: table.checks.filter(({ name = '' }) => !inherited.includes(name)),
        needs: undefined,
        parent: rows.refOf(oid),
        boundSql: row.bound ?? '',
        layout: storageOf(row),
      };
      return [partition, ...partitionsOf(row.table)];
    });

  return described.slice(0, count).map(({ oid, table }) => {
    const row = layouts.get(oid);
    // A partition that is chosen by its own name is a plain table.
    if (!row || row.bound !== null) return table;
    const parents = row.parents.map(rows.refOf);
    const notNulls = rows.columnsOf(oid).flatMap(({ notNull, inheritsNotNull }) => (inheritsNotNull && notNull) || []);
    const inherits =
      parents.length > 0
        ? {
            parents,
            columns: inheritedNames(rows.columnsOf(oid)),
            checks: [...inheritedNames(rows.constraintsOf(oid)), ...notNulls],
          }
        : undefined;
    const partitions = row.partitionKey === null ? undefined : partitionsOf(oid);
    return { ...table, layout: { ...storageOf(row), partitions, inherits } };
  });
}
