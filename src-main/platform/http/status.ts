import { DataPortalError, type ErrorKind } from '../../../src-shared/errors.ts';

const statuses: Record<ErrorKind, number> = {
  usage: 400,
  login: 401,
  privilege: 403,
  'not-found': 404,
  'not-owner': 409,
  stale: 409,
  cancelled: 409,
  locked: 423,
  value: 422,
  constraint: 422,
  mismatch: 422,
  failed: 500,
  unreachable: 502,
  interrupted: 503,
};

export function statusOfKind(kind: ErrorKind): number {
  return statuses[kind];
}

/** What another server's refusal of a request means. */
export function kindOfStatus(status: number): ErrorKind {
  return (['login', 'privilege', 'not-found'] as const).find((kind) => statuses[kind] === status) ?? 'failed';
}

/** A refusal for which HTTP has a closer status than its kind's, or that needs headers in the reply. */
export class HttpError extends DataPortalError {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, kind: ErrorKind, message: string, headers: Record<string, string> = {}) {
    super(kind, message);
    this.status = status;
    this.headers = headers;
  }
}

/** The status and headers of the reply that reports an error. */
export function replyFor(error: unknown): { status: number; headers: Record<string, string> } {
  if (error instanceof HttpError) return { status: error.status, headers: error.headers };
  return { status: statusOfKind(error instanceof DataPortalError ? error.kind : 'failed'), headers: {} };
}
