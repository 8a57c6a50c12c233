// Reads a feed's files for the window, off the thread that serves it.
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import type { FeedColumn } from '../../../src-shared/feeds.ts';
import { serveTasks, type TaskContext } from '../../platform/threads.ts';
import { discoverSchema, trySchema } from './open.ts';

const tasks = {
  discover: (from: Endpoint, { signal }: TaskContext) => discoverSchema(from, signal),
  check: ({ from, columns }: { from: Endpoint; columns: FeedColumn[] }, { signal }: TaskContext) =>
    trySchema(from, columns, signal),
};

export type FeedTasks = typeof tasks;

serveTasks(tasks);
