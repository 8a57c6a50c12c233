import { afterEach, expect, test, vi } from 'vitest';
import { DataPortalError, type ErrorKind } from '../../../src-shared/errors.ts';
import { failureOf } from '../../../test-support/transfers.ts';
import { withRetries } from './retry.ts';

const clock = vi.hoisted(() => ({ ms: 0 }));
vi.mock('node:timers/promises', () => ({ setTimeout: (ms: number) => Promise.resolve(void (clock.ms += ms)) }));
afterEach(() => void vi.unstubAllEnvs());

/** Runs with the default patience, on a clock that only pauses move. `faultAt` gives an attempt's fault. */
function attempts(faultAt: (seconds: number, attempt: number) => ErrorKind | undefined) {
  vi.stubEnv('DATAPORTAL_RETRY_SECONDS', undefined);
  vi.spyOn(performance, 'now').mockImplementation(() => clock.ms);
  clock.ms = 0;
  let count = 0;
  const attempt = () => {
    const kind = faultAt(clock.ms / 1000, count++);
    return kind ? Promise.reject(new DataPortalError(kind, `It is ${kind}.`)) : Promise.resolve(clock.ms / 1000);
  };
  return withRetries(attempt, () => undefined);
}

test('a run outlasts a restart of two minutes, and a second one', async () => {
  const restart = (seconds: number, attempt: number) =>
    attempt === 0 ? 'interrupted' : seconds < 120 ? 'unreachable' : undefined;
  expect(await attempts(restart)).toBeLessThanOrEqual(125);
  let again: number | undefined;
  const twice = (seconds: number, attempt: number) =>
    restart(seconds, attempt) ??
    (again === undefined ? ((again = seconds), 'interrupted') : seconds < again + 120 ? 'unreachable' : undefined);
  expect(await attempts(twice)).toBeGreaterThanOrEqual(240);
});

test('a server that stays away is given up after three minutes', async () => {
  const { kind, message } = await failureOf(attempts((_, attempt) => (attempt === 0 ? 'interrupted' : 'unreachable')));
  expect([kind, clock.ms]).toEqual(['interrupted', 180_000]);
  expect(message).toMatch(/^It is interrupted\. \d+ further attempts failed too\. It is unreachable\.$/);
});

test('work that is always interrupted starts over three times', async () => {
  expect((await failureOf(attempts(() => 'interrupted'))).message).toBe(
    'It is interrupted. 3 further attempts failed too.',
  );
});

test.each(['unreachable', 'login'] as const)('a first attempt that ends as %s is not repeated', async (kind) => {
  expect([(await failureOf(attempts(() => kind))).kind, clock.ms]).toEqual([kind, 0]);
});
