/** The two paths that handle rows as bytes, each against a plain one. */
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import { loginOf, missing } from '../../../../test-support/index.ts';
import { databaseWith } from '../../../../test-support/transfers.ts';
import { anyText, valueOf } from '../../../../test-support/values.ts';
import { type Value, decodeRows, encodeRows } from '../../../engine/rows/codec.ts';
import type { ServerSettings } from '../../kit/server-fields.ts';
import { insertRows, loadFile } from './loader.ts';
import { readServer } from './server.ts';
import { MySession } from './session.ts';
import { Transcoder } from './transcode.ts';

const kinds: [string, LogicalType][] = [
  ['longtext', { kind: 'text' }],
  ['longblob', { kind: 'binary' }],
  ['bit(1)', { kind: 'boolean' }],
  ['boolean', { kind: 'boolean' }],
  ['datetime(6)', { kind: 'instant', precision: 6 }],
  ['bigint', { kind: 'integer', bytes: 8 }],
  ['decimal(40,10)', { kind: 'decimal', precision: 40, scale: 10 }],
  ['double', { kind: 'float', bytes: 8 }],
];
const columns = kinds.map(([native, type], at): Column => ({ name: `c${at}`, native, type, nullable: true }));

/** Lengths on both sides of each step in the protocol's encoding of them. */
const longText = fc
  .tuple(anyText(), fc.constantFrom(0, 0, 0, 230, 250, 251, 65_530, 65_536))
  .map(([text, more]) => `${text}\0${'x'.repeat(more)}`);
const rows = fc.array(
  fc.tuple(
    ...columns.map(({ type }) => fc.option(type.kind === 'text' ? fc.oneof(anyText(), longText) : valueOf(type))),
  ),
  { minLength: 1, maxLength: 20 },
);

async function connect() {
  const list = columns.map(({ name, native }) => `${name} ${native}`).join();
  const { url, name } = await databaseWith('mysql', `CREATE TABLE a (${list}); CREATE TABLE b LIKE a`);
  const { host, port, user, password } = loginOf(url);
  const session = await MySession.connect(
    { host: `${host}:${port}`, user, password, tls: 'off' } as ServerSettings,
    name,
    true,
  );
  onTestFinished(() => session.close());
  return session;
}

async function read(session: MySession, sql: string, types: LogicalType[]) {
  const found: Value[][] = [];
  for await (const batch of session.read(sql, types, () => Promise.resolve())) found.push(...decodeRows(batch));
  return found;
}

test('rows are rewritten alike wherever a piece ends', () => {
  const convert = (values: Value[][]) => Buffer.concat([...new Transcoder(columns).convert(encodeRows(values).data)]);
  const row = ['a\\N\t', '\\x5c090a4e', 't', null, '2024-01-01 00:00:00+00', '1', null, null];
  const padding = (length: number) => ['x'.repeat(length), ...Array<Value>(7).fill(null)];
  for (let left = 0; left < 100; left++) {
    const first = padding(512 * 1024 - left);
    expect(convert([first, row]).equals(Buffer.concat([convert([first]), convert([row])]))).toBe(true);
  }
  const bytes = Buffer.alloc(2 ** 20, 'abc');
  const long = convert([[null, `\\x${bytes.toString('hex')}`]]);
  expect(long.equals(Buffer.concat([Buffer.from('\\N\t'), bytes, Buffer.from('\n')]))).toBe(true);
});

describe.skipIf(missing('mysql'))('rows as bytes', () => {
  test('LOAD DATA stores what INSERT does, and packets read as the driver reads them', async ({ skip }) => {
    const session = await connect();
    const server = await readServer(session, '');
    if (!server.takesFiles) skip();
    const parsed = async (sql: string) => (await session.arrays(sql)) as (string | Buffer | null)[][];
    await fc.assert(
      fc.asyncProperty(rows, fc.boolean(), async (values, asPostgres) => {
        const batch = encodeRows(values);
        const escapes: Record<string, string> = { '\b': '\\b', '\f': '\\f', '\v': '\\v' };
        if (asPostgres)
          batch.data = Buffer.from(batch.data.toString().replace(/[\b\f\v]/g, (char) => escapes[char] ?? ''));
        await session.run('DELETE FROM a', 'DELETE FROM b');
        expect(await loadFile(session, 'a', columns, Readable.from([batch]))).toBe(values.length);
        expect(await insertRows(session, server, 'b', columns, Readable.from([batch]))).toBe(values.length);
        expect(await parsed('SELECT * FROM a')).toEqual(await parsed('SELECT * FROM b'));

        const sql = 'SELECT c0, c1, c4, c5, c6 FROM a';
        const expected = (await parsed(sql)).map((row) =>
          row.map((value, at) =>
            Buffer.isBuffer(value) ? `\\x${value.toString('hex')}` : value && value + (at === 2 ? '+00' : ''),
          ),
        );
        const found = await read(
          session,
          sql,
          [0, 1, 4, 5, 6].map((at) => columns[at]!.type),
        );
        const trimmed = (table: Value[][]) => table.map((row) => row.with(2, row[2]?.replace(/\.0+\+/, '+') ?? null));
        expect(trimmed(found)).toEqual(trimmed(expected));
        expect(found.map((row) => row.slice(0, 2))).toEqual(values.map((row) => row.slice(0, 2)));
      }),
      { seed: 1, numRuns: 40, endOnFailure: true },
    );
  });

  test('a row that spans packets is read whole, and so is the shortest', async () => {
    const session = await connect();
    const text = { kind: 'text' } as const;
    const half = 2 ** 23 + 1;
    const [long] = await read(session, `SELECT repeat('a', ${half}), repeat('\\n', ${half}), 'end'`, [
      text,
      text,
      text,
    ]);
    expect([long?.[0] === 'a'.repeat(half), long?.[1] === '\n'.repeat(half), long?.[2]]).toEqual([true, true, 'end']);
    expect(await read(session, "SELECT '' UNION ALL SELECT NULL UNION ALL SELECT 'a'", [text])).toEqual([
      [''],
      [null],
      ['a'],
    ]);
  });
});
