// Reads a feed's files for the window, off the thread that serves it. Any message cancels it.
import { parentPort, workerData } from 'node:worker_threads';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { toFailure } from '../../../src-shared/errors.ts';
import type { FeedColumn } from '../../../src-shared/feeds.ts';
import { discoverSchema, trySchema } from './open.ts';

const { from, columns } = workerData as { from: Endpoint; columns?: FeedColumn[] };
const controller = new AbortController();
parentPort?.once('message', () => controller.abort());
try {
  const { signal } = controller;
  parentPort?.postMessage({
    value: await (columns ? trySchema(from, columns, signal) : discoverSchema(from, signal)),
  });
} catch (error) {
  parentPort?.postMessage({ failure: toFailure(error) });
}
