import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { connectError, lostConnection } from '../../kit/network.ts';
import { Refusal } from '../../kit/sql/vendor.ts';
import type { Settings } from './index.ts';

/**
 * The driver keeps only the first of an error's codes, which is often just "unsuccessful metadata update". Its message
 * has them all, in the driver's own fixed English, so errors are told apart by that.
 */
const faults: [RegExp, ErrorKind][] = [
  [/^(connection|database( \S+)?) shutdown|^Error (reading data from|writing data to) the connection/i, 'interrupted'],
  [/lock (conflict|time-out)|object .* is in use|^deadlock|update conflicts with concurrent/i, 'locked'],
  [
    /I\/O error|no free space|sort error|unable to allocate|operation was cancelled|internal Firebird|corrupt/i,
    'failed',
  ],
];
const refusals: [RegExp, ErrorKind][] = [
  [/no permission for|read-only (database|transaction)/i, 'privilege'],
  [/Table unknown|Table \S+ does not exist/i, 'not-found'],
  [/violation of (PRIMARY|FOREIGN)|attempt to store duplicate|violates CHECK constraint/i, 'constraint'],
  [
    /^(arithmetic exception|conversion error|validation error|malformed string|value exceeds the range)|transliterate/i,
    'value',
  ],
];

function isServers(error: unknown): error is Error {
  return error instanceof Error && 'gdscode' in error;
}

export function translate(error: unknown, server: string): DataPortalError {
  if (error instanceof DataPortalError) return error;
  if (!isServers(error)) return lostConnection(error, server);
  const { message } = error;
  const text = message.replace(/^(Dynamic SQL Error, |SQL error code = -\d+, |unsuccessful metadata update, )+/i, '');
  // What follows may be a user's value, which must not be taken for part of the error.
  const gist = text.split(/, Problematic key value| from string "|, value "/)[0] ?? '';
  const kindIn = (kinds: [RegExp, ErrorKind][]): ErrorKind | undefined =>
    kinds.find(([words]) => words.test(gist))?.[1];
  const fault = kindIn(faults);
  const sentence = `Firebird says: ${text.replace(/\s+/g, ' ').replace(/\.*$/, '.')}`;
  return fault
    ? new DataPortalError(fault, sentence, { cause: error })
    : new Refusal(kindIn(refusals) ?? 'failed', sentence, { cause: error });
}

/** Explains a failure to log in, or to open or create the database. */
export function attachError(error: unknown, server: string, { user, database }: Settings): DataPortalError {
  if (!isServers(error)) return connectError(error, server);
  const fail = (kind: ErrorKind, text: string): DataPortalError => new DataPortalError(kind, text, { cause: error });
  const { message } = error;
  if (/user name and password are not defined|error occurred during login/i.test(message))
    return fail('login', `${server} refused the user name "${user}" or its password.`);
  if (/not a valid database|I\/O error during "(read|ReadFile)"/.test(message))
    return fail('failed', `"${database}" on ${server} is not a Firebird database.`);
  if (/Permission denied|Access is denied|is not allowed by server configuration/.test(message))
    return fail(
      'privilege',
      `${server} may not use a file at "${database}". Give an alias, or a path that it may use.`,
    );
  if (/no permission for CREATE/i.test(message))
    return fail('privilege', `The user "${user}" has no privilege to create "${database}" on ${server}.`);
  if (/Error while trying to open file/.test(message))
    return fail('not-found', `${server} has no database "${database}".`);
  return translate(error, server);
}
