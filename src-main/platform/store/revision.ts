import { hash } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';

/** Stands for stored values. A form hands it back, which shows whether they have changed since the form was filled. */
export const revisionOf = (values: unknown): string => hash('sha256', JSON.stringify(values), 'base64url');

/** `subject` is what was changed, as in "The list of users". */
export function staleError(subject: string): DataPortalError {
  return new DataPortalError(
    'stale',
    `${subject} was changed elsewhere while you were editing. Nothing was saved. Reload, and make your change again.`,
  );
}
