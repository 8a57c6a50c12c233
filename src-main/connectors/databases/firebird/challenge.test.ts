import { createHash } from 'node:crypto';
import { PRIME_N } from 'node-firebird/lib/srp.js';
import { afterAll, describe, expect, test } from 'vitest';
import { startFirebird } from '../../../../test-support/firebird.ts';
import { missing } from '../../../../test-support/index.ts';
import { connections, parseEndpoint } from '../../endpoints.ts';

const server = missing('firebird') ? undefined : await startFirebird();
afterAll(() => server?.stop());

const sha1 = (...parts: (string | Buffer)[]) => parts.reduce((hash, part) => hash.update(part), createHash('sha1'));

/** What the server keeps of a password: 2 to the power of its salted hash, modulo the protocol's prime. */
function verifier(user: string, password: string, salt: string) {
  const exponent = BigInt(`0x${sha1(salt, sha1(`${user}:${password}`).digest()).digest('hex')}`);
  const power = [...exponent.toString(2)].reduce((v, bit) => (v * v * (bit === '1' ? 2n : 1n)) % PRIME_N, 1n);
  return power.toString(16).padStart(256, '0');
}

describe.skipIf(!server)('a Firebird login', () => {
  test.each([64, 63, 62, 61, 60, 59])('works with a salt of %i digits', async (digits) => {
    const [user, salt] = [`USER${digits}`, '9E3779B97F4A7C15'.repeat(4).slice(0, digits)];
    const { url } = await server!.createDatabase(`CREATE USER ${user} PASSWORD 'replaced'; CREATE TABLE t (n INT)`);
    await server!.administer(
      `UPDATE PLG$SRP SET PLG$SALT = x'${salt.padStart(64, '0')}', PLG$VERIFIER = x'${verifier(user, 'p', salt)}'
       WHERE PLG$USER_NAME = '${user}'`,
    );
    const endpoint = parseEndpoint(url.replace(/SYSDBA:[^@]*/, `${user}:p`));
    const source = await connections.openSource(endpoint, new AbortController().signal);
    expect((await source.list()).tables.map(({ name }) => name)).toEqual(['T']);
    await source.close();
  });
});
