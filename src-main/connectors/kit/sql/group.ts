/** Groups catalog rows, keeping their order. */
export function groupBy<Row, Key>(rows: Row[], keyOf: (row: Row) => Key): (key: Key) => Row[] {
  const groups = new Map<Key, Row[]>();
  for (const row of rows) {
    const group = groups.get(keyOf(row));
    if (group) group.push(row);
    else groups.set(keyOf(row), [row]);
  }
  return (key) => groups.get(key) ?? [];
}

/** The rows of each thing that has several, such as a key with its columns, in the order of their first ones. */
export function groupsOf<Row>(rows: Row[], keyOf: (row: Row) => string): [Row, ...Row[]][] {
  const rowsOf = groupBy(rows, keyOf);
  return [...new Set(rows.map(keyOf))].map((key) => rowsOf(key) as [Row]);
}
