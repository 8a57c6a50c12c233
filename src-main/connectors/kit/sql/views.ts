/** What users are told of the destination's views, and of all else that goes with a replaced table. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import { oneOf } from '../../../engine/notes.ts';
import type { SchemaChange } from './vendor.ts';

/** The dropped tables that leave for good. */
export function removedBy(dropped: SchemaChange['dropped']): TableRef[] {
  return dropped.flatMap(({ table, successor }) => (successor ? [] : table));
}

/** Views on tables that leave for good stop the run, unless it may drop them. Then it says that it did. */
export function viewsInTheWay(labels: string[], dropViews: boolean): Note[] {
  if (labels.length === 0) return [];
  const subject = `The views ${nameList(labels)}`;
  if (dropViews) return [{ kind: 'caution', message: `${subject} were dropped with the tables that they used.` }];
  const advice = advised`Drop them, or ${remedy('let the run do so', { option: 'removeOthers', value: true })}`;
  throw new DataPortalError(
    'constraint',
    advised`${subject} use tables that are no longer in the source, so nothing was changed. ${advice}.`,
  );
}

/** For vendors that let a view outlive the table or column that it uses. */
export function brokenViews(labels: string[]): Note[] {
  const message = `The destination's views ${nameList(labels)} do not work: they use a table or column that is no longer there.`;
  return labels.length > 0 ? [{ kind: 'caution', message }] : [];
}

/** `what` is something that the destination had given a table, such as "compression". */
export function lostWithTable(what: string, table: TableRef): Note {
  const keeping = remedy('A load that keeps the table keeps such things', { option: 'mode', value: 'replace-rows' });
  const advice = advised`The new "${tableLabel(table)}" lacks the ${what} of the table that it replaced. ${keeping}.`;
  const cause = `${keeping.message}, but these tables lack the ${what} of those that they replaced`;
  return { kind: 'not-carried', ...advice, ...oneOf(cause, `"${tableLabel(table)}"`) };
}

/** Stops the run if a table has things that would be lost with it. `reason` leads up to their names. */
export function refuseToDrop(table: TableRef, reason: string, names: string[]): void {
  if (names.length === 0) return;
  const label = tableLabel(table);
  const message = advised`"${label}" cannot be replaced or removed, since ${reason}: ${nameList(names)}. Nothing was changed. ${remedy('Its rows can be replaced', { option: 'mode', value: 'replace-rows' })}.`;
  throw new DataPortalError('constraint', message, { tables: [label] });
}

/** `what` is something that users gave a copy, and that a new table cannot have, such as "row history". */
export function wouldLoseError(what: string, table: TableRef): DataPortalError {
  const label = tableLabel(table);
  const message = advised`A new "${label}" would lack the ${what} of the present table, so nothing was changed. ${remedy('Keep the table and replace its rows', { option: 'mode', value: 'replace-rows' })}, or drop it first.`;
  return new DataPortalError('constraint', message, { tables: [label] });
}
