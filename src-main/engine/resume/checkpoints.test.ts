import { expect, test, vi } from 'vitest';
import { Checkpoints } from './checkpoints.ts';
import type { KeptStaging } from './contract.ts';

test.each([
  { source: 'far', megabytes: 4, seconds: 2 },
  { source: 'direct', megabytes: 4, seconds: 10 },
  { source: 'far', megabytes: 20, seconds: 12 },
  { source: 'direct', megabytes: 20, seconds: 60 },
  { source: 'far', megabytes: 50, seconds: 60 },
])('a $source source at $megabytes MB a second ends its first chunk after $seconds s', (run) => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const [checkpoints, since] = [new Checkpoints({} as KeptStaging, run.source === 'far', () => {}), performance.now()];
  let seconds = 0;
  for (; seconds < 100 && !checkpoints.isDue(since); seconds++) {
    vi.advanceTimersByTime(1000);
    checkpoints.count(run.megabytes * 1e6);
  }
  expect(seconds).toBe(run.seconds);
});
