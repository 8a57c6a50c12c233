/** What the package exports. The engine loads with the first call, and each driver with the first call that needs it. */
import type { LogReader } from '../../../src-shared/log.ts';
import type { CutoverResult, PlanReport, TransferResult, VerifyResult } from '../../../src-shared/report.ts';
import type { Location, TransferOptions, VerifyOptions } from './options.ts';

export { type Effect, describeEffect } from '../../../src-shared/effects.ts';
export { DataPortalError, type ErrorKind } from '../../../src-shared/errors.ts';
export { type LeftOut, leftOutFile } from '../../../src-shared/left-out.ts';
export type { Remedy } from '../../../src-shared/remedies.ts';
export type { Lag, LogReader } from '../../../src-shared/log.ts';
export type {
  CutoverResult,
  Note,
  PlanReport,
  ProgressEvent,
  RowDifference,
  TransferResult,
  VerifyResult,
} from '../../../src-shared/report.ts';
export type { LoadMode } from '../../../src-shared/transfer.ts';
export * from '../client/index.ts';
export type { Location, TransferOptions, VerifyOptions } from './options.ts';

/**
 * Copies a source into a destination, in this process. It changes everything or nothing, and rejects with a
 * `DataPortalError`.
 *
 * @example
 * const { rows } = await transfer({ from: 'mysql://reader@db1/shop', to: 'shop.db', tables: ['order*'] });
 */
export async function transfer(options: TransferOptions): Promise<TransferResult & { success: true }> {
  const { engine, readOptions } = await import('./calls.ts');
  return { success: true, ...(await engine.transfer(...readOptions(options))) };
}

/** What `transfer` would do, what it would destroy, and which casts the data would bear. It changes nothing. */
export async function plan(options: TransferOptions): Promise<PlanReport & { success: true; dryRun: true }> {
  const { engine, readOptions } = await import('./calls.ts');
  const [planned, run] = readOptions(options);
  return { success: true, dryRun: true, ...(await engine.plan(planned, { ...run, survey: true })) };
}

/** Compares the destination by content with what `transfer` would put there. A difference is a result, not an error. */
export async function verify(options: VerifyOptions): Promise<VerifyResult & { success: boolean }> {
  const { engine, readVerifyOptions } = await import('./calls.ts');
  const result = await engine.verify(...readVerifyOptions(options));
  return { success: result.same, ...result };
}

/**
 * A migration's last step, for a transfer whose mode is `sync`. It syncs until the source has stopped changing, for up
 * to `waitSeconds` (default: 60), moves the copy's counters, and verifies.
 */
export async function cutover({
  waitSeconds,
  ...options
}: TransferOptions & { waitSeconds?: number }): Promise<CutoverResult & { success: boolean }> {
  const { engine, readOptions } = await import('./calls.ts');
  const [given, run] = readOptions(options);
  const result = await engine.cutOver(given, { ...run, waitSeconds });
  return { success: result.same, ...result };
}

/** The replication slots that transfers with `fromLog` have in a source, with the log that each holds. */
export async function listSlots(from: Location): Promise<LogReader[]> {
  const { engine, endpointOf } = await import('./calls.ts');
  return engine.logReaders(endpointOf(from, 'from'));
}

/** Drops one of those slots and its publication, and says whether there was either. */
export async function dropSlot(from: Location, name: string): Promise<boolean> {
  const { engine, endpointOf } = await import('./calls.ts');
  return engine.releaseLog(endpointOf(from, 'from'), name);
}
