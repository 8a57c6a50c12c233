import type { Column, Table } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { keysOf } from '../../kit/sql/ddl.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import type { UpdateParts } from '../../kit/sql/vendor.ts';

const ROW_NUMBER = doubleQuoted(`${STAGING_PREFIX}number`);

export function deleteSql({ live, staging, match }: Omit<UpdateParts, 'updated'>): string {
  return `MERGE INTO ${live} t USING ${staging} s ON (${match}) WHEN MATCHED THEN DELETE`;
}

/** A value that no row has or will have, and that differs from row to row. `highest` is the column's greatest. */
function passingValue({ type, nullable }: Column, highest: string): string | undefined {
  if (nullable) return 'NULL';
  if (type.kind === 'text') return `ASCII_CHAR(1) || s.${ROW_NUMBER}`;
  return ['integer', 'decimal', 'date', 'timestamp'].includes(type.kind) ? `${highest} + s.${ROW_NUMBER}` : undefined;
}

export function parkSql(table: Table, { live, staging, match, updated }: UpdateParts): string | undefined {
  const referring = table.foreignKeys.flatMap(({ columns }) => columns);
  const assignments = new Map<string, string>();
  const changed = new Set<string>();
  const highests: string[] = [];
  for (const key of keysOf(table).filter(({ unique }) => unique)) {
    const columns = table.columns.filter(
      ({ name }) => updated.includes(doubleQuoted(name)) && key.columns.some((each) => each.name === name),
    );
    for (const { name } of columns) changed.add(`t.${doubleQuoted(name)} IS DISTINCT FROM s.${doubleQuoted(name)}`);
    const column = columns.find((each) => (each.nullable || !referring.includes(each.name)) && passingValue(each, ''));
    if (!column || assignments.has(column.name)) continue;
    const [name, highest] = [doubleQuoted(column.name), doubleQuoted(`${STAGING_PREFIX}highest${highests.length}`)];
    highests.push(`MAXVALUE((SELECT max(${name}) FROM ${live}), (SELECT max(${name}) FROM ${staging})) AS ${highest}`);
    assignments.set(column.name, `${name} = ${passingValue(column, `s.${highest}`)}`);
  }
  if (assignments.size === 0) return undefined;
  // Numbering the rows reads them all, and the greatest values, before any is changed.
  const moving = `SELECT s.*, ${highests.join(', ')}, row_number() OVER (ORDER BY 1) AS ${ROW_NUMBER}
    FROM ${staging} s JOIN ${live} t ON (${match}) WHERE ${[...changed].join(' OR ')}`;
  return `MERGE INTO ${live} t USING (${moving}) s ON (${match}) WHEN MATCHED THEN UPDATE SET ${[...assignments.values()].join(', ')}`;
}
