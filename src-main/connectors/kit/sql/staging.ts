import { createHash, randomBytes } from 'node:crypto';
import { availableParallelism } from 'node:os';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import { LEDGER_TABLE } from '../../../engine/ledger.ts';

/** How many tables, or slices of one, a database server reads or loads at once. */
export const STREAMS = Math.min(Math.max(availableParallelism(), 4), 8);

/** A run takes at most a quarter of a server's free connections for its streams. */
export function streamsWithin(freeConnections: number): number {
  return Math.min(Math.max(Math.floor(freeConnections / 4), 1), STREAMS);
}

/** From this size on, the rows of a table cost more than the round trips for it. */
export const LARGE_ROWS = 50_000;

/** Starts the name of everything that a run makes and a later one may clear away. */
export const STAGING_PREFIX = `${LEDGER_TABLE}_`;

/** The table that a vendor's lock may use. It is never cleared away, since another run may be waiting on it. */
export const LOCK_TABLE = `${STAGING_PREFIX}lock`;

export function isBookkeeping(name: string): boolean {
  return name === LEDGER_TABLE || name.startsWith(STAGING_PREFIX);
}

/** Names for one run's staging, which a dead run that lingers on the server cannot touch. */
export class StagingNames {
  readonly prefix = `${STAGING_PREFIX}${randomBytes(3).toString('hex')}_`;
  private count = 0;

  /** With a request, the name is one by which a later attempt can find the table. */
  next(request?: StageRequest): string {
    const tag = request && planTag(request);
    return `${this.prefix}${++this.count}${tag ? `_${tag}` : ''}`;
  }
}

export function placeDigest(table: TableRef): string {
  return fingerprintOf(tableKey(table)).slice(0, 6);
}

/** Ends the name of a staged table that may be kept: see `lifecycle/kept-staging.ts`. */
export function planTag({ table, planDigest }: Pick<StageRequest, 'table' | 'planDigest'>): string | undefined {
  return planDigest && `k${placeDigest(table)}${planDigest.slice(0, 10)}`;
}

/** A `Source.fingerprint` from whatever identifies a database on its server. */
export function fingerprintOf(...identity: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(identity)).digest('hex');
}

/** Stops a commit where someone has created or dropped one of the run's tables since the plan. */
export function refuseNewcomers(requests: StageRequest[], exists: (table: TableRef) => boolean): void {
  const refuse = (what: string, kind: ErrorKind, isFound: (request: StageRequest) => unknown): void => {
    const tables = requests.filter(isFound).map(({ table }) => tableLabel(table));
    const message = `Someone else ${what} ${nameList(tables)} in the destination during the run, so nothing was changed. Start the transfer again.`;
    if (tables.length > 0) throw new DataPortalError(kind, message, { tables });
  };
  refuse('created', 'not-owner', ({ table, isNew }) => isNew && exists(table));
  refuse('dropped', 'not-found', ({ table, merge }) => merge && !exists(table));
}

/** `holders` describe the sessions in the way, e.g. "process 12 of user ann". */
export function lockError(timeoutMs: number, holders: string[], cause?: unknown): DataPortalError {
  const who = holders.length > 0 ? holders.slice(0, 5).join('; ') : 'another session';
  return new DataPortalError(
    'locked',
    advised`The destination's tables stayed locked for ${timeoutMs / 1000} s, so nothing was changed. The lock is held by ${who}. End that transaction, or ${remedy('wait longer', { option: 'lockTimeoutSeconds' })}.`,
    { cause },
  );
}
