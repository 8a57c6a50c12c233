import { parentPort } from 'node:worker_threads';
import { toFailure } from '../../../src-shared/errors.ts';
import { connections } from '../../connectors/endpoints.ts';
import { preload } from '../../connectors/preload.ts';
import type { RunOptions } from '../../engine/engine.ts';
import { createEngine } from '../../engine/index.ts';
import type { FromWorker, ToWorker } from '../../features/runs/worker-messages.ts';
import { addFeatureSources } from '../sources.ts';

addFeatureSources();
const engine = createEngine(connections);
let controller = new AbortController();

function send(message: FromWorker): void {
  parentPort?.postMessage(message);
}

async function call({ method, args, input }: Extract<ToWorker, { type: 'call' }>): Promise<void> {
  controller = new AbortController();

  let open = true;
  const options: RunOptions = {
    ...input,
    signal: controller.signal,
    onProgress: (event) => {
      // A late event must not be taken for the next call's.
      if (open) send({ type: 'progress', event });
    },
  };
  try {
    send({ type: 'done', value: await (engine[method] as (...all: unknown[]) => Promise<unknown>)(...args, options) });
  } catch (error) {
    send({ type: 'failed', failure: toFailure(error) });
  }
  open = false;
}

parentPort?.on('message', (message: ToWorker) => {
  if (message.type === 'cancel') controller.abort();
  else void call(message);
});

await preload();
