import type { MouseEvent, SyntheticEvent } from 'react';

/** The options of the call that is to act only once. */
export interface Submission {
  context: { submission: string };
}

/** The ids of the submissions that have not succeeded yet, by action. */
const pending = new Map<string, string>();

/**
 * Sends one submission, which the service carries out once. Until it has succeeded, asking for the same `action`
 * repeats it. So neither a double click nor a retry after a lost answer acts twice.
 */
export async function submitOnce<Answer>(
  action: string,
  send: (submission: Submission) => Promise<Answer>,
): Promise<Answer> {
  const submission = pending.get(action) ?? crypto.randomUUID();
  pending.set(action, submission);
  const answer = await send({ context: { submission } });
  if (pending.get(action) === submission) pending.delete(action);
  return answer;
}

/** A click handler that ignores a double click's second half, which may land on a button that has only just appeared. */
export function onSingleClick(action: () => void): (event: MouseEvent) => void {
  return ({ detail }) => {
    if (detail <= 1) action();
  };
}

/** A form's submit handler. */
export function submitting(action: () => void): (event: SyntheticEvent) => void {
  return (event) => {
    event.preventDefault();
    // React would pass the event on to a form that opened this one's dialog.
    event.stopPropagation();
    action();
  };
}
