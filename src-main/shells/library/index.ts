/** What the package exports. The engine loads with the first call, and each driver with the first call that needs it. */
import type { PlanReport, TransferResult, VerifyResult } from '../../../src-shared/report.ts';
import type { TransferOptions } from './options.ts';

export { type Effect, describeEffect } from '../../../src-shared/effects.ts';
export { DataPortalError, type ErrorKind } from '../../../src-shared/errors.ts';
export type { Remedy } from '../../../src-shared/remedies.ts';
export type { Note, PlanReport, ProgressEvent, TransferResult, VerifyResult } from '../../../src-shared/report.ts';
export type { LoadMode } from '../../../src-shared/transfer.ts';
export * from '../client/index.ts';
export type { Location, TransferOptions } from './options.ts';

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
export async function verify(options: TransferOptions): Promise<VerifyResult & { success: boolean }> {
  const { engine, readOptions } = await import('./calls.ts');
  const result = await engine.verify(...readOptions(options));
  return { success: result.same, ...result };
}
