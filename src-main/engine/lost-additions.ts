/** Stops a run that would lose something which users added to a copy, such as an index. */
import { DataPortalError } from '../../src-shared/errors.ts';
import { advised, remedy } from '../../src-shared/remedies.ts';
import type { Note } from '../../src-shared/report.ts';
import { type TableRef, tableLabel } from '../../src-shared/schema.ts';
import type { Addition, StageRequest } from './destination.ts';
import { subjectOf } from './parts.ts';

export function lossError(part: Addition, table: TableRef, reason: string): DataPortalError {
  const label = tableLabel(table);
  const message = advised`${subjectOf(part)} of "${label}" is in the copy but not in the source, and cannot be kept, so nothing was changed. ${reason} Remove it from the copy, or ${remedy('keep the table and replace only its rows', { option: 'mode', value: 'replace-rows' })}.`;
  return new DataPortalError('constraint', message, { tables: [label] });
}

/** Fails if a destination has left out something that users had added, or found that the new rows break it. */
export function refuseLostAdditions(
  { table, additions = [] }: Pick<StageRequest, 'table' | 'additions'>,
  notes: Note[],
): void {
  for (const part of additions) {
    const start = `${subjectOf(part)} of "${tableLabel(table)}" `;
    const note = notes.find(
      ({ kind, message }) => message.startsWith(start) && !(kind === 'unvalidated' && part.unvalidated),
    );
    if (!note) continue;
    const reason = note.message.slice(start.length).replace(/^is not carried\. ?/, '');
    throw lossError(part, table, note.message.includes(' is not carried. ') ? reason : 'The new rows do not meet it.');
  }
}
