/** Adapts new tables to what the destination's version has. https://www.postgresql.org/docs/18/release-18.html */
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, tableLabel } from '../../../../src-shared/schema.ts';
import { NameSpace } from '../../../engine/names.ts';
import { listed, partOf } from '../../../engine/notes.ts';
import { NAME_LIMIT } from './dialect.ts';

export const TEMPORAL = 'WITHOUT OVERLAPS';

/** From version 18 on, NOT NULL is a named constraint. Left to the server, its name would be made of the staging table's. */
function nameNotNulls(table: Table): void {
  const names = new NameSpace(NAME_LIMIT, true);
  for (const { name } of [...table.checks, ...table.foreignKeys, ...table.indexes]) if (name) names.reserve(name);
  for (const { notNull } of table.columns) if (notNull) names.reserve(notNull.name);
  // An inherited column has its parent's.
  for (const column of table.columns.filter(
    ({ name, nullable }) => !nullable && !table.layout?.inherits?.columns.includes(name),
  ))
    column.notNull ??= { name: names.take(`${table.name}_${column.name}_not_null`) };
}

function removeNewerFeatures(table: Table): Note[] {
  const notes: Note[] = [];
  const lose = (loss: string, name = ''): void => {
    const heading = `${loss}, as the destination is older than PostgreSQL 18`;
    notes.push(listed('not-carried', heading, partOf(tableLabel(table), name), tableLabel(table)));
  };
  const without = <Part extends { name?: string }>(
    parts: Part[],
    what: string,
    isNewer: (part: Part) => unknown,
  ): Part[] => {
    for (const { name } of parts.filter(isNewer)) lose(`${what} are not carried`, name);
    return parts.filter((part) => !isNewer(part));
  };
  for (const column of table.columns) {
    const { name, virtual, generatedSql, notNull } = column;
    if (virtual && generatedSql !== undefined) lose('Virtual columns arrive as stored ones', name);
    if (notNull?.unvalidated) lose('NOT NULL constraints that are NOT VALID are not carried', name);
    else if (notNull && !notNull.name.endsWith('_not_null')) lose('NOT NULL constraints lose their names', name);
    Object.assign(column, { virtual: undefined, notNull: undefined });
  }
  // Rows whose periods do not overlap are unique too, so the plain key still holds.
  if (table.primaryKey?.sql?.includes(`${TEMPORAL})`)) {
    lose(`Primary keys arrive without ${TEMPORAL}`, table.primaryKey.name);
    delete table.primaryKey.sql;
  }
  table.indexes = without(table.indexes, `Unique constraints ${TEMPORAL}`, ({ extras }) => extras?.includes(TEMPORAL));
  table.checks = without(table.checks, 'NOT ENFORCED checks', ({ unenforced }) => unenforced);
  table.foreignKeys = without(table.foreignKeys, 'NOT ENFORCED foreign keys', ({ unenforced }) => unenforced);
  table.foreignKeys = without(table.foreignKeys, 'PERIOD foreign keys', ({ period }) => period);
  return notes;
}

export function fitVersion(table: Table, majorVersion: number): Note[] {
  const tables = [table, ...(table.layout?.partitions ?? [])];
  if (majorVersion < 18) return tables.flatMap(removeNewerFeatures);
  tables.forEach(nameNotNulls);
  return [];
}
