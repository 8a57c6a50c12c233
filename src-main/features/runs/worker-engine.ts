import pLimit from 'p-limit';
import { cancelled, DataPortalError } from '../../../src-shared/errors.ts';
import type { ProgressEvent } from '../../../src-shared/report.ts';
import type { RunInput } from '../../../src-shared/transfer.ts';
import type { Engine, RunOptions } from '../../engine/engine.ts';
import { type TaskContext, ThreadPool, ThreadStopped } from '../../platform/threads.ts';

/** Calls other than transfers. The queue of runs bounds those, so a long transfer never holds up a preview. */
const QUESTIONS_AT_ONCE = 4;
const ALWAYS_WARM = 2;
const IDLE_MS = 60_000;
const CANCEL_GRACE_MS = 20_000;

export interface WorkerEngine extends Engine {
  /** Ends every thread. Cancel and await running transfers first. */
  close(): Promise<void>;
}

/** What the engine's thread serves. `args` are the method's own, up to its options. */
export interface EngineTasks {
  call(
    request: { method: keyof Engine; args: unknown[]; input: RunInput },
    context: TaskContext<ProgressEvent>,
  ): unknown;
}

/** The engine on worker threads, one call to a thread. */
export function createWorkerEngine(): WorkerEngine {
  const pool = new ThreadPool<EngineTasks>('worker.js', { keep: ALWAYS_WARM, lingerMs: IDLE_MS });
  const questions = pLimit(QUESTIONS_AT_ONCE);
  let closed = false;

  async function call<T>(method: keyof Engine, args: unknown[], options: RunOptions = {}): Promise<T> {
    const { signal, onProgress, ...input } = options;
    if (closed) throw cancelled();
    const watch = { signal, onEvent: onProgress, graceMs: CANCEL_GRACE_MS };
    try {
      return (await pool.use((thread) => thread.run('call', { method, args, input }, watch))) as T;
    } catch (error) {
      if (!(error instanceof ThreadStopped) || method !== 'transfer') throw error;
      throw new DataPortalError(
        'failed',
        `${error.message} The destination holds either all of the run or none of it.`,
      );
    }
  }

  pool.warm();
  return {
    transfer: (transfer, options) => call('transfer', [transfer], options),
    plan: (transfer, options) => questions(() => call('plan', [transfer], options)),
    verify: (transfer, options) => questions(() => call('verify', [transfer], options)),
    cutOver: (transfer, options) => call('cutOver', [transfer], options),
    logReaders: (from, options) => questions(() => call('logReaders', [from], options)),
    releaseLog: (from, reader, options) => call('releaseLog', [from, reader], options),
    listTables: (from, options) => questions(() => call('listTables', [from], options)),
    describe: (choice, options) => questions(() => call('describe', [choice], options)),
    preview: (transfer, table, options) => questions(() => call('preview', [transfer, table], options)),
    settings: (choice, options) => questions(() => call('settings', [choice], options)),
    owned: (to, options) => call('owned', [to], options),
    unload: (to, keep, options) => call('unload', [to, keep], options),
    test: (endpoint, role, options) => questions(() => call('test', [endpoint, role], options)),
    async close() {
      closed = true;
      await pool.close();
    },
  };
}
