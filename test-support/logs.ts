/** Servers that keep a log, and syncs from them. */
import { expect, onTestFinished, vi } from 'vitest';
import type { RunOptions } from '../src-main/engine/engine.ts';
import type { ProgressEvent, TransferResult } from '../src-shared/report.ts';
import type { ServerVendor } from './clients.ts';
import type { TestDatabase } from './databases.ts';
import { LOG_SETTINGS, type TestServer, startServer } from './servers.ts';
import { type End, type TransferOptions, copy, databaseWith, engine, isMySqlItself, transferOf } from './transfers.ts';

export const logVendors: ServerVendor[] = ['postgres', 'mysql'];

export const FROM_LOG = { load: { mode: 'sync' }, fromLog: true } as const;

const servers = new Map<ServerVendor, Promise<TestServer>>();

/**
 * The run's shared servers keep no log, since MariaDB then loads more slowly. This one serves the tests of one process
 * in turn, so they may restart it, and it ends with that process.
 */
export function logServer(vendor: ServerVendor): Promise<TestServer> {
  const start = async () =>
    startServer(vendor === 'mysql' && (await isMySqlItself()) ? 'mysql-itself' : vendor, {
      settings: LOG_SETTINGS[vendor],
      tls: true,
    });
  if (!servers.has(vendor)) servers.set(vendor, start());
  return servers.get(vendor) as Promise<TestServer>;
}

export async function loggedDatabase(vendor: ServerVendor, sql: string): Promise<TestDatabase> {
  return databaseWith(vendor, sql, (await logServer(vendor)).url);
}

export function syncFromLog(from: End, to: End, options?: TransferOptions, run?: RunOptions) {
  return copy(from, to, { ...FROM_LOG, ...options }, run);
}

/** What a run says it mended, such as `it was truncated: "t"`. */
export function mended({ notes }: TransferResult): string[] {
  return notes.flatMap(({ message }) => /^Mended by comparison, because (.*)\.$/.exec(message)?.[1] ?? []);
}

export async function expectEqual(from: End, to: End, options?: TransferOptions): Promise<void> {
  const { tables } = await engine.verify(transferOf(from, to, { ...FROM_LOG, ...options }));
  expect(tables.flatMap(({ differences }) => differences)).toEqual([]);
}

/** Runs once, expects an equal copy, and gives what was mended. */
export async function catchUp(from: End, to: End, options?: TransferOptions): Promise<string[]> {
  const result = await syncFromLog(from, to, options);
  await expectEqual(from, to, options);
  return mended(result);
}

export function eventually<Value>(read: () => Promise<Value> | Value) {
  return expect.poll(read, { timeout: 60_000, interval: 50 });
}

/** Follows in this process until `stop`, or the end of the test. Resolves once the first copy is there. */
export async function follow(from: End, to: End, options?: TransferOptions) {
  const [controller, events] = [new AbortController(), [] as ProgressEvent[]];
  const onProgress = (event: ProgressEvent) => void events.push(event);
  const done = syncFromLog(from, to, { follow: true, ...options }, { signal: controller.signal, onProgress });
  const stop = () => (controller.abort(), done);
  onTestFinished(() =>
    stop().then(
      () => undefined,
      () => undefined,
    ),
  );
  const said = () => events.flatMap((event) => (event.type === 'status' ? event.message : [])).join('\n');
  await Promise.race([done, vi.waitUntil(() => said().includes('Following'), { timeout: 60_000 })]);
  return { events, said, stop };
}
