import type { ZodError } from 'zod';
import type { Effect } from './effects.ts';
import { asKeys, describeIssues } from './issues.ts';
import { type Advised, type Remedy, advised } from './remedies.ts';

/**
 * What went wrong, as far as a caller needs to know to pick an exit status, an HTTP status or a way forward.
 *
 * - `usage`: the request itself is wrong.
 * - `unreachable`: no connection could be made.
 * - `interrupted`: a passing fault, such as a lost connection or a deadlock. The engine retries these.
 * - `not-owner`: the run would destroy something that needs the user's permission; `effects` has the plan's list.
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
  /** Plain sentences: what failed, where, and what to try. Never holds a secret, nor a shell's name for an option. */
  message: string;
  /** The options that do what the message advises. */
  remedies?: Remedy[];
  /** The tables that the message is about. */
  tables?: string[];
  effects?: Effect[];
}

/** The one error class that users see. */
export class DataPortalError extends Error {
  readonly kind: ErrorKind;
  readonly remedies?: Remedy[];
  readonly tables?: string[];
  readonly effects?: Effect[];

  /** An error that repeats the advice of its `cause` has that advice's remedies too. */
  constructor(
    kind: ErrorKind,
    text: string | Advised,
    options: { cause?: unknown } & Omit<Failure, 'kind' | 'message'> = {},
  ) {
    const { message, remedies: own = options.remedies ?? [] } = advised`${text}`;
    super(message, { cause: options.cause });
    const inherited = options.cause instanceof DataPortalError ? (options.cause.remedies ?? []) : [];
    const remedies = [...new Set([...inherited.filter(({ action }) => message.includes(action)), ...own])];
    this.remedies = remedies.length > 0 ? remedies : undefined;
    this.kind = kind;
    this.tables = options.tables;
    this.effects = options.effects;
  }
}

export function isKind(error: unknown, ...kinds: ErrorKind[]): error is DataPortalError {
  return error instanceof DataPortalError && kinds.includes(error.kind);
}

export function toFailure(error: unknown): Failure {
  if (error instanceof DataPortalError) {
    const { kind, message, remedies, tables, effects } = error;
    return { kind, message, remedies, tables, effects };
  }
  // Told by its name, since loading zod would slow the start of every command.
  if (error instanceof Error && error.name === 'ZodError') {
    const problems = describeIssues((error as ZodError).issues, asKeys);
    return { kind: 'failed', message: `Some data is not in the form that DataPortal reads. ${problems}` };
  }
  return { kind: 'failed', message: error instanceof Error ? error.message : String(error) };
}

export function fromFailure({ kind, message, ...details }: Failure): DataPortalError {
  return new DataPortalError(kind, message, details);
}

export function cancelled(): DataPortalError {
  return new DataPortalError('cancelled', 'The run was cancelled, and nothing was changed.');
}
