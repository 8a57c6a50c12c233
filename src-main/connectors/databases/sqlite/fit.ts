import type { Note } from '../../../../src-shared/report.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { listed, lostCounter, partOf } from '../../../engine/notes.ts';

/** Takes from a new table what SQLite lacks. */
export function fitTable({ name: table, columns, primaryKey, foreignKeys, comment }: Table): Note[] {
  const notes: Note[] = [];
  const lost = (heading: string, item: string): number => notes.push(listed('not-carried', heading, item));
  for (const column of columns.filter(({ counter }) => counter)) {
    const step = column.counter?.step ?? 1;
    // Only an INTEGER PRIMARY KEY can count.
    const isKey = primaryKey?.columns.length === 1 && primaryKey.columns[0] === column.name;
    if (!isKey || column.native.toUpperCase() !== 'INTEGER' || step < 0) {
      delete column.counter;
      notes.push(lostCounter(table, column.name));
    } else if (step > 1) lost('Counters go on in steps of 1', partOf(table, column.name));
  }
  for (const key of foreignKeys.filter(({ matchFull, columns: own }) => matchFull && own.length > 1)) {
    lost('Foreign keys arrive without MATCH FULL', partOf(table, key.name));
  }
  if (comment ?? columns.some((column) => column.comment)) lost('Comments are not carried', `"${table}"`);
  return notes;
}
