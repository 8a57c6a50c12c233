/** A table's `allowedColumns`: the closed list of columns by which a share keeps out those that the source gains. */
import type { Note } from '../../../src-shared/report.ts';
import { nameList } from '../wording.ts';
import { findNamed } from './lookup.ts';
import { type TablePlan, noteOn } from './types.ts';

/** Tells of the columns that the source has gained or lost since the list was made. A renamed column is both. */
export function allowedColumnNotes(plan: TablePlan): Note[] {
  const { label, shape } = plan.chosen;
  const { allowedColumns, columns: rules = {} } = shape;
  if (!allowedColumns) return [];
  const names = plan.source.columns.map(({ name }) => name);
  const ignored = Object.keys(rules).flatMap((name) => (rules[name]?.ignore && findNamed(names, name, String)) || []);
  const added = names.filter((name) => !allowedColumns.includes(name) && !ignored.includes(name));
  const gone = allowedColumns.filter((name) => !names.includes(name));
  const notes: Note[] = [];
  if (added.length > 0) {
    const message = `New columns of "${label}" are not shared: ${nameList(added)}. To share one, edit the table in the Portal tab, or use "dataportal shares add" with --allow.`;
    notes.push({ ...noteOn(plan, 'caution', message), newColumns: added });
  }
  if (gone.length > 0)
    notes.push(noteOn(plan, 'caution', `Shared columns of "${label}" are no longer at the source: ${nameList(gone)}.`));
  return notes;
}
