/** What can be tested without an account. Nothing here connects. */
import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Column } from '../../../../src-shared/schema.ts';
import { scratchFolder } from '../../../../test-support/index.ts';
import { anyType, valueOf } from '../../../../test-support/values.ts';
import { decodeRows, encodeRows } from '../../../engine/rows/codec.ts';
import { converter } from '../../../engine/values/convert.ts';
import { connections, formatEndpoint, parseEndpoint, resolveEndpoint } from '../../endpoints.ts';
import { filled, template } from '../../kit/sql/guard.ts';
import { tokenize } from '../../kit/sql/lexer.ts';
import { connectionOptions, loadSdk } from './connect.ts';
import { literal, syntax } from './dialect.ts';
import { loginError, statementError } from './errors.ts';
import { csvOf } from './loader.ts';
import { batchesOf } from './reader.ts';
import { columnType, describedType, logicalType, typeFor } from './types.ts';

const login = { account: 'org-acct', user: 'ann', database: 'shop' };
const columnOf = (native: string): Column => ({ name: 'c', nullable: true, ...columnType(native) });
const awkward = fc.string({ unit: fc.constantFrom(...Array.from('\\\'"\n\r\t,N$a;-/😀\ufeff')) });

test.each([
  'snowflake://ann:pw@org-acct/shop/sales?warehouse=small',
  'snowflake://ann:pw@org-acct.snowflakecomputing.com/shop?schema=sales&warehouse=small',
  'snowflake:account=org-acct;user=ann;password=pw;db=shop;schema=sales;warehouse=small',
  'snowflake:host=org-acct.snowflakecomputing.com;uid=ann;pwd=pw;database=shop;schema=sales;warehouse=small',
])('%s is understood', (location) => {
  const endpoint = parseEndpoint(location);
  expect(resolveEndpoint(endpoint).settings).toEqual({ ...login, password: 'pw', schema: 'sales', warehouse: 'small' });
  expect(formatEndpoint(endpoint)).toBe('snowflake://ann@org-acct/shop?schema=sales&warehouse=small');
  expect(connections.address(endpoint)).toBe('snowflake://org-acct/SHOP/SALES');
});

test('an account cannot lead to another host, and a passphrase is in no URL', () => {
  const endpoint = (settings: object) => ({ connector: 'snowflake', settings: { ...login, ...settings } });
  for (const account of ['example.com/', 'example.com#', 'a@example.com', 'a:1'])
    expect(() => resolveEndpoint(endpoint({ account }))).toThrow('myorg-myaccount');
  expect(formatEndpoint(endpoint({ privateKeyPassphrase: 'sesame' }))).not.toContain('sesame');
});

test('the SDK loads without looking for a cloud, and accepts the options of both kinds of login', async () => {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const privateKeyFile = join(scratchFolder(), 'key.pem');
  writeFileSync(
    privateKeyFile,
    privateKey.export({ format: 'pem', type: 'pkcs1', cipher: 'aes-256-cbc', passphrase: 'sesame' }),
  );
  const sdk = await loadSdk();
  expect(process.env.SNOWFLAKE_DISABLE_PLATFORM_DETECTION).toBe('true');
  for (const proof of [{ password: 'pw' }, { privateKeyFile, privateKeyPassphrase: 'sesame' }])
    expect(sdk.createConnection(connectionOptions({ ...login, ...proof })).isUp()).toBe(false);

  expect(() => connectionOptions({ ...login, privateKeyFile })).toThrow('passphrase is missing or wrong');
  expect(() => connectionOptions({ ...login, privateKeyFile: `${privateKeyFile}.x` })).toThrow('cannot be read');
  expect(() => connectionOptions(login)).toThrow('needs a password or a private key file');
}, 60_000);

test('the type for a logical one takes all its values', () => {
  const rules = { nulInText: true, nonFiniteNumbers: true, farDates: true };
  const typed = anyType.chain((type) => fc.tuple(fc.constant(type), valueOf(type)));
  fc.assert(
    fc.property(typed, ([type, value]) => {
      const { native, type: chosen } = typeFor(type);
      const declared = logicalType(native);
      return (
        declared !== undefined &&
        [chosen, declared].every((to) => typeof converter(type, to, rules)(value) === 'string')
      );
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.each([
  ['NUMBER(9,2)', 'NUMBER(9,2)', { kind: 'decimal', precision: 9, scale: 2 }],
  ['TIMESTAMP_NTZ(0)', 'TIMESTAMP_NTZ(0)', { kind: 'timestamp', precision: 0 }],
  ['BINARY(16)', 'BINARY(16)', { kind: 'binary', length: 16 }],
  ['VARCHAR(134217728)', 'VARCHAR(134217728)', { kind: 'text' }],
  ['DECFLOAT(38)', 'DECFLOAT', { kind: 'decimal' }],
  ['VECTOR(FLOAT, 3)', 'ARRAY', { kind: 'json' }],
  ['INTERVAL DAY(9) TO SECOND(9)', 'INTERVAL DAY(9) TO SECOND(9)', { kind: 'text' }],
])('a column described as %s is a %s', (described, native, type) => {
  expect(describedType(described)).toMatchObject({ native, type });
});

test('any text is one string in SQL, with every backslash escaped', () => {
  fc.assert(
    fc.property(awkward, (text) => {
      const sql = literal(text, { kind: 'text' });
      expect(tokenize(sql, syntax)).toEqual([{ kind: 'string', text: sql }]);
      expect(sql.slice(1, -1).replace(/\\([^])|'(')/g, '$1$2')).toBe(text);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a query's paths, strings and comments are not taken for parameters or further statements", () => {
  const sql = "SELECT v:city::text, w[0]:a, $$;:x$$, 'it\\'s; :x' FROM t // ; :x\nWHERE id = :id";
  const parts = template(sql, syntax, 'query', { id: { type: 'number', value: '1' } });
  expect(filled(parts, () => '?')).toMatch(
    /^SELECT v:city::text, w\[0\]:a, \$\$;:x\$\$, 'it\\'s; :x' FROM t\s+WHERE id = \? $/,
  );
  for (const bad of ["SELECT 'a\\''; DROP TABLE t", 'SELECT 1) ->> DROP TABLE t --(', 'CALL p()'])
    expect(() => template(bad, syntax, 'query'), bad).toThrow();
});

test('a staged file keeps every text apart from NULL', () => {
  const rows = fc.array(fc.tuple(fc.option(awkward)), { minLength: 1 });
  fc.assert(
    fc.property(rows, (values) => {
      const csv = csvOf([columnOf('TEXT')], encodeRows(values));
      const records = parse(csv, { record_delimiter: '\n', cast: (text, { quoting }) => (quoting ? text : null) });
      expect(records).toEqual(values.map((row) => [null, ...row]));
    }),
    { seed: 1, numRuns: 300 },
  );
});

async function read(native: string, texts: (string | null)[], expected = texts.length) {
  const values = [];
  for await (const batch of batchesOf([columnOf(native)], Readable.from(texts.map((text) => [text])), expected))
    values.push(...decodeRows(batch).flat());
  return values;
}

test.each([
  ['REAL', '3.0000000000000004E-1', '0.30000000000000004'],
  ['REAL', '-0E0', '-0'],
  ['REAL', '-inf', '-Infinity'],
  ['BOOLEAN', 'false', 'f'],
  ['BINARY', '', '\\x'],
  ['TIME', '10:00:00.000000000', '10:00:00'],
  ['TIMESTAMP_NTZ', '0001-01-01 00:00:10.100000000', '0001-01-01 00:00:10.1'],
  ['TIMESTAMP_TZ', '2024-03-10 02:30:00.000000001', '2024-03-10 02:30:00.000000001+00'],
  ['TEXT', '\\N\t', '\\N\t'],
])('a %s printed as %j is read as %j', async (native, text, value) => {
  expect(await read(native, [text, null])).toEqual([value, null]);
});

test('a result that is cut short, or a float rounded out of range, is an error', async () => {
  await expect(read('TEXT', ['a'], 2)).rejects.toThrow('sent 1 of 2 rows');
  await expect(read('REAL', ['1.797693134862316E308'])).rejects.toThrow('no double');
});

test.each([
  ['000625', '57014', 'locked'],
  ['002003', '42S02', 'not-found'],
  ['003001', '42501', 'privilege'],
  ['100038', '22018', 'value'],
  ['390114', '08001', 'interrupted'],
])('error %s (%s) is of the kind %s', (code, sqlState, kind) => {
  expect(statementError(Object.assign(new Error('No'), { code, sqlState })).kind).toBe(kind);
});

test("a failed login keeps nothing of the driver's request", () => {
  const cause = Object.assign(new Error('getaddrinfo'), { code: 'ENOTFOUND', config: { data: 'sesame' } });
  const error = loginError(Object.assign(new Error('Network error', { cause }), { name: 'NetworkError' }), 'org-acct');
  expect(error).toMatchObject({ kind: 'unreachable', cause: undefined });
  expect(error.message).toContain('the host name is unknown');
});
