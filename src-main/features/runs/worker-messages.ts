import type { Failure } from '../../../src-shared/errors.ts';
import type { ProgressEvent } from '../../../src-shared/report.ts';
import type { RunInput } from '../../../src-shared/transfer.ts';
import type { Engine } from '../../engine/engine.ts';

/** A worker has one call at a time. `args` are the method's own, up to its options. */
export type ToWorker = { type: 'call'; method: keyof Engine; args: unknown[]; input: RunInput } | { type: 'cancel' };

export type FromWorker =
  { type: 'progress'; event: ProgressEvent } | { type: 'done'; value: unknown } | { type: 'failed'; failure: Failure };
