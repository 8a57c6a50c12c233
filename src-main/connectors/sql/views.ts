/** What users are told of the destination's views, and of all else that goes with a replaced table. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type TableRef, tableLabel } from '../../../src-shared/schema.ts';
import { nameList } from '../../engine/wording.ts';

/** Views on tables that leave for good stop the run, unless it may drop them. Then it says that it did. */
export function viewsInTheWay(labels: string[], dropViews: boolean): Note[] {
  if (labels.length === 0) return [];
  const subject = `The views ${nameList(labels)}`;
  if (dropViews) return [{ kind: 'caution', message: `${subject} were dropped with the tables that they used.` }];
  const advice = 'Drop them, or let the run do so (--remove-others)';
  throw new DataPortalError(
    'constraint',
    `${subject} use tables that are no longer in the source, so nothing was changed. ${advice}.`,
  );
}

/** For vendors that let a view outlive the table or column that it uses. */
export function brokenViews(labels: string[]): Note[] {
  const message = `The destination's views ${nameList(labels)} do not work: they use a table or column that is no longer there.`;
  return labels.length > 0 ? [{ kind: 'caution', message }] : [];
}

/** `what` is something that the destination had given a table, such as "compression". */
export function lostWithTable(what: string, table: TableRef): Note {
  const message = `The new "${tableLabel(table)}" lacks the ${what} of the table that it replaced. A load that keeps the table keeps such things (--mode replace-rows).`;
  return { kind: 'not-carried', message };
}

/** Stops the run if a table has things that would be lost with it. `reason` leads up to their names. */
export function refuseToDrop(table: TableRef, reason: string, names: string[]): void {
  if (names.length === 0) return;
  const label = tableLabel(table);
  const message = `"${label}" cannot be replaced or removed, since ${reason}: ${nameList(names)}. Nothing was changed. Its rows can be replaced (--mode replace-rows).`;
  throw new DataPortalError('constraint', message, { tables: [label] });
}

/** `what` is something that users gave a copy, and that a new table cannot have, such as "row history". */
export function wouldLoseError(what: string, table: TableRef): DataPortalError {
  const label = tableLabel(table);
  const message = `A new "${label}" would lack the ${what} of the present table, so nothing was changed. Keep the table and replace its rows (--mode replace-rows), or drop it first.`;
  return new DataPortalError('constraint', message, { tables: [label] });
}
