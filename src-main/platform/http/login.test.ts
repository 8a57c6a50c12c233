import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { LoginThrottle, formatBasicAuth, parseBasicAuth } from './login.ts';

afterEach(() => vi.useRealTimers());

test('a login survives the Authorization header', () => {
  const text = fc.string({ unit: 'grapheme' });
  const logins = fc.record({ user: text.filter((user) => !user.includes(':')), password: text });
  fc.assert(
    fc.property(logins, (login) => {
      expect(parseBasicAuth(formatBasicAuth(login))).toEqual(login);
    }),
    { seed: 1 },
  );
  for (const header of [undefined, '', 'Basic', 'Basic bm9jb2xvbg==', 'Bearer YTpi'])
    expect(parseBasicAuth(header)).toBeUndefined();
});

const right = () => Promise.resolve(true);
const wrong = () => Promise.resolve(false);

test('ten failures, even at once, stop that user at that address for a minute', async () => {
  vi.useFakeTimers();
  const throttle = new LoginThrottle();
  const results = await Promise.allSettled(Array.from({ length: 30 }, () => throttle.attempt('a', 'reader', wrong)));
  expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(10);
  await expect(throttle.attempt('a', 'reader', right)).rejects.toMatchObject({
    status: 429,
    headers: { 'Retry-After': '60' },
  });
  expect(await throttle.attempt('b', 'reader', right)).toBe(true);
  expect(await throttle.attempt('a', 'other', right)).toBe(true);
  vi.advanceTimersByTime(60_000);
  expect(await throttle.attempt('a', 'reader', right)).toBe(true);
});

test('fifty failures stop an address, and successes never count', async () => {
  const throttle = new LoginThrottle();
  for (let i = 0; i < 200; i++) expect(await throttle.attempt('a', 'reader', right)).toBe(true);
  for (let i = 0; i < 50; i++) expect(await throttle.attempt('a', `user${i}`, wrong)).toBe(false);
  await expect(throttle.attempt('a', 'reader', right)).rejects.toThrow('too many failed logins');
});
