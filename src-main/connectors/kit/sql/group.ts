import { groupedByKey } from '../../../../src-shared/objects.ts';

/** Groups catalog rows, keeping their order. */
export function groupBy<Row, Key>(rows: Row[], keyOf: (row: Row) => Key): (key: Key) => Row[] {
  const groups = groupedByKey(rows, keyOf);
  return (key) => groups.get(key) ?? [];
}

/** The rows of each thing that has several, such as a key with its columns, in the order of their first ones. */
export function groupsOf<Row>(rows: Row[], keyOf: (row: Row) => string): [Row, ...Row[]][] {
  return [...groupedByKey(rows, keyOf).values()];
}
