/**
 * What went wrong, as far as a caller needs to know to pick an exit status, an HTTP status or a way forward.
 *
 * - `usage`: the request itself is wrong.
 * - `unreachable`: no connection could be made.
 * - `interrupted`: a passing fault, such as a lost connection or a deadlock. The engine retries these.
 * - `not-owner`: tables that this transfer did not write are in the way; `tables` names them.
 * - `value`: the destination cannot hold a value.
 * - `constraint`: rows break a key, or the vendor cannot build it.
 * - `mismatch`: the two ends differ in columns, counts or content.
 * - `stale`: what a form edits was changed elsewhere after the form was filled.
 */
export type ErrorKind =
  | 'usage'
  | 'unreachable'
  | 'login'
  | 'privilege'
  | 'not-found'
  | 'interrupted'
  | 'locked'
  | 'not-owner'
  | 'value'
  | 'constraint'
  | 'mismatch'
  | 'stale'
  | 'cancelled'
  | 'failed';

/** An error as it crosses a thread, the network or the store. */
export interface Failure {
  kind: ErrorKind;
  /** Plain sentences: what failed, where, and what to try. Never holds a secret. */
  message: string;
  /** The tables that the message is about. */
  tables?: string[];
}

/** The one error class that users see. */
export class DataPortalError extends Error {
  readonly kind: ErrorKind;
  readonly tables?: string[];

  constructor(kind: ErrorKind, message: string, options: { cause?: unknown; tables?: string[] } = {}) {
    super(message, { cause: options.cause });
    this.kind = kind;
    this.tables = options.tables;
  }
}

export function isKind(error: unknown, ...kinds: ErrorKind[]): error is DataPortalError {
  return error instanceof DataPortalError && kinds.includes(error.kind);
}

export function toFailure(error: unknown): Failure {
  if (error instanceof DataPortalError) return { kind: error.kind, message: error.message, tables: error.tables };
  return { kind: 'failed', message: error instanceof Error ? error.message : String(error) };
}

export function fromFailure({ kind, message, tables }: Failure): DataPortalError {
  return new DataPortalError(kind, message, { tables });
}
