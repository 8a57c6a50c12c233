/** Keeps a run's reads within the streams and the bytes a second that the user allows. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Transfer } from '../../../src-shared/transfer.ts';
import type { Batch, ReadRequest, Source } from '../source.ts';

/** Time in which nothing was read earns no more than this much of a burst. */
const BURST_MS = 250;

/** Gives a function that slows streams down, so that together they pass no more than the rate. */
function throttle(
  bytesPerSecond: number,
  signal: AbortSignal,
): (batches: AsyncIterable<Batch>) => AsyncIterable<Batch> {
  let paidUntil = performance.now();
  return async function* (batches) {
    for await (const batch of batches) {
      const now = performance.now();
      paidUntil = Math.max(paidUntil, now - BURST_MS) + (batch.data.length / bytesPerSecond) * 1000;
      if (paidUntil > now) await sleep(paidUntil - now, undefined, { signal });
      yield batch;
    }
  };
}

/** The object with other members. It may be of a class with private fields, so it is not copied. */
function overriding<Target extends object>(target: Target, own: Partial<Target>): Target {
  return new Proxy(target, {
    get(_, name) {
      const member: unknown = Reflect.get(name in own ? own : target, name);
      return typeof member === 'function' ? (member.bind(target) as unknown) : member;
    },
  });
}

export function spared(source: Source, { streams, maxBytesPerSecond }: Transfer, signal: AbortSignal): Source {
  if (streams === undefined && maxBytesPerSecond === undefined) return source;
  const slowed = maxBytesPerSecond === undefined ? undefined : throttle(maxBytesPerSecond, signal);
  return overriding(source, {
    async snapshot(request) {
      const snapshot = await source.snapshot({ ...request, streams });
      const { digests } = snapshot;
      return overriding(snapshot, {
        streams: Math.min(snapshot.streams, streams ?? Infinity),
        ...(slowed && { read: (read: ReadRequest) => slowed(snapshot.read(read)), readNative: undefined }),
        ...(slowed && digests && { digests: { ...digests, read: (...read) => slowed(digests.read(...read)) } }),
      });
    },
  });
}
