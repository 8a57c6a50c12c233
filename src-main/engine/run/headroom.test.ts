import { expect, onTestFinished, test, vi } from 'vitest';
import { bareTable } from '../../connectors/kit/sql/reading.ts';
import { Headroom } from './headroom.ts';

/** Tables that load until they are told to end, on a machine whose idle cores the test sets. */
function machine(cores: number, sizes: (number | undefined)[]) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  let idleMs = 0;
  const headroom = new Headroom(cores, () => idleMs);
  const ends = new Map<number, () => void>();
  for (const [at, estimatedRows] of sizes.entries())
    void headroom.admit(
      { ...bareTable({ name: 't' }, []), estimatedRows },
      () => new Promise<void>((resolve) => ends.set(at, resolve)),
    );
  const after = async (ms: number, idleCores: number) => {
    for (let passed = 0; passed < ms; passed += 10) {
      idleMs += 10 * idleCores;
      await vi.advanceTimersByTimeAsync(10);
    }
    return [...ends.keys()].sort();
  };
  return { after, ends };
}

test('a small, busy machine loads large tables in turn, and the others at once', async () => {
  const { after, ends } = machine(2, [1e6, 1e6, 100, undefined, 1e6]);
  expect(await after(2000, 0.1)).toEqual([0, 2, 3]);
  ends.get(0)?.();
  expect(await after(10, 0)).toEqual([0, 1, 2, 3]);
});

test('a machine that waits for its servers takes one more table after another', async () => {
  const { after } = machine(2, [1e6, 1e6, 1e6]);
  expect(await after(300, 1.5)).toEqual([0, 1]);
  expect(await after(600, 1.5)).toEqual([0, 1, 2]);
  expect(vi.getTimerCount()).toBe(0);
});

test('a large machine starts them all', async () => {
  expect(await machine(8, [1e6, 1e6, 1e6, 1e6]).after(10, 0)).toEqual([0, 1, 2, 3]);
});
