import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { DataPortalError, fromFailure, toFailure } from '../../../src-shared/errors.ts';
import type { Engine, RunOptions } from '../../engine/engine.ts';
import { builtFile } from '../../platform/built.ts';
import type { FromWorker, ToWorker } from './worker-messages.ts';

/** Calls other than transfers. The queue of runs bounds those, so a long transfer never holds up a preview. */
const QUESTIONS_AT_ONCE = 4;
const ALWAYS_WARM = 2;
const IDLE_MS = 60_000;
const CANCEL_GRACE_MS = 20_000;

export interface WorkerEngine extends Engine {
  /** Ends every thread. Cancel and await running transfers first. */
  close(): Promise<void>;
}

/** One call on one thread. An error is why the thread ended under it. */
function converse(worker: Worker, request: ToWorker, { signal, onProgress }: RunOptions): Promise<FromWorker | Error> {
  return new Promise((resolve) => {
    let cause = new Error('it was ended');
    let deadline: NodeJS.Timeout | undefined;
    const cancel = (): void => {
      worker.postMessage({ type: 'cancel' } satisfies ToWorker);
      deadline = setTimeout(() => {
        cause = new Error('it did not react to being cancelled');
        void worker.terminate();
      }, CANCEL_GRACE_MS);
    };
    const onError = (error: Error): void => void (cause = error);
    const onExit = (): void => finish(cause);
    const onMessage = (message: FromWorker): void =>
      message.type === 'progress' ? onProgress?.(message.event) : finish(message);
    const finish = (answer: FromWorker | Error): void => {
      clearTimeout(deadline);
      signal?.removeEventListener('abort', cancel);
      worker.off('message', onMessage).off('error', onError).off('exit', onExit);
      resolve(answer);
    };
    signal?.addEventListener('abort', cancel);
    worker.on('message', onMessage).on('error', onError).on('exit', onExit).postMessage(request);
  });
}

/** The engine on worker threads, one call to a thread. Threads are reused, so that their drivers stay loaded. */
export function createWorkerEngine(): WorkerEngine {
  const workers = new Set<Worker>();
  /** The most recently used comes last, and is taken first. */
  const idle = new Map<Worker, NodeJS.Timeout>();
  const questions = pLimit(QUESTIONS_AT_ONCE);
  let closed = false;

  function spawn(): Worker {
    const worker = new Worker(builtFile('worker.js'));
    workers.add(worker);
    const forget = (): void => {
      workers.delete(worker);
      wake(worker);
    };
    return worker.on('error', forget).on('exit', forget);
  }

  function rest(worker: Worker): void {
    const retire = (): void => {
      if (idle.size <= ALWAYS_WARM) return;
      wake(worker);
      void worker.terminate();
    };
    idle.set(worker, setTimeout(retire, IDLE_MS).unref());
  }

  function wake(worker: Worker): void {
    clearTimeout(idle.get(worker));
    idle.delete(worker);
  }

  async function call<T>(method: keyof Engine, args: unknown[], options: RunOptions = {}): Promise<T> {
    const { signal, onProgress, ...input } = options;
    if (closed || signal?.aborted) throw new DataPortalError('cancelled', 'The request was cancelled.');
    const worker = [...idle.keys()].at(-1) ?? spawn();
    wake(worker);
    const answer = await converse(worker, { type: 'call', method, args, input }, { signal, onProgress });
    if (answer instanceof Error) {
      const state = method === 'transfer' ? ' The destination holds either all of the run or none of it.' : '';
      const reason = toFailure(answer).message.replace(/\.$/, '');
      throw new DataPortalError('failed', `The thread that did the work stopped: ${reason}.${state}`, {
        cause: answer,
      });
    }
    if (workers.has(worker)) rest(worker);
    if (answer.type === 'failed') throw fromFailure(answer.failure);
    return (answer as { value: T }).value;
  }

  rest(spawn());
  return {
    transfer: (transfer, options) => call('transfer', [transfer], options),
    plan: (transfer, options) => questions(() => call('plan', [transfer], options)),
    verify: (transfer, options) => questions(() => call('verify', [transfer], options)),
    listTables: (from, options) => questions(() => call('listTables', [from], options)),
    describe: (choice, options) => questions(() => call('describe', [choice], options)),
    preview: (transfer, table, options) => questions(() => call('preview', [transfer, table], options)),
    settings: (choice, options) => questions(() => call('settings', [choice], options)),
    owned: (to, options) => call('owned', [to], options),
    unload: (to, keep, options) => call('unload', [to, keep], options),
    test: (endpoint, role, options) => questions(() => call('test', [endpoint, role], options)),
    async close() {
      closed = true;
      await Promise.all([...workers].map((worker) => worker.terminate()));
    },
  };
}
