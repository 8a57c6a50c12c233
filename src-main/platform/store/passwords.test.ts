import { scryptSync } from 'node:crypto';
import { afterEach, expect, test, vi } from 'vitest';
import { checkPassword, hashPassword } from './passwords.ts';

afterEach(() => void vi.unstubAllEnvs());

test.each([
  [undefined, 32_768],
  ['16', 65_536],
])('with DATAPORTAL_HASH_COST=%s, a hash costs %i, and outlasts a change of that', async (power, cost) => {
  vi.stubEnv('DATAPORTAL_HASH_COST', power);
  const hash = await hashPassword('secret');
  const salt = hash.split('$')[2] ?? '';
  const expected = scryptSync('secret', salt, 32, { cost, maxmem: 2 ** 28 }).toString('base64url');
  expect(hash).toBe(`scrypt$${cost}$${salt}$${expected}`);
  vi.stubEnv('DATAPORTAL_HASH_COST', '10');
  expect([await checkPassword('secret', hash), await checkPassword('Secret', hash)]).toEqual([true, false]);
});

test.each(['9', '19', '12.5', 'high'])('a cost of %s is refused', async (power) => {
  vi.stubEnv('DATAPORTAL_HASH_COST', power);
  await expect(hashPassword('secret')).rejects.toThrow('DATAPORTAL_HASH_COST must be a whole number from 10 to 18.');
});
