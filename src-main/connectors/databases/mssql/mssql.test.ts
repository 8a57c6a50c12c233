import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { Connection } from 'tedious';
import { expect, onTestFinished, test } from 'vitest';
import { absentDatabase, freePort } from '../../../../test-support/index.ts';
import { copy, failureOf } from '../../../../test-support/transfers.ts';
import { encodeRows } from '../../../engine/rows/codec.ts';
import { findConnector, formatEndpoint, parseEndpoint } from '../../endpoints.ts';
import { carrierOf, declareColumns, encodeBatch } from './bulk.ts';
import { checkedIndex, checkedType } from './ddl.ts';
import { takeEncoded } from './internals.ts';
import { selectList } from './reader.ts';
import { columnType, typeFor } from './types.ts';
import { asSubquery, refuseForeign } from './user-sql.ts';

test.each([
  ['mssql://ann:pw@db\\SALES/erp', { host: 'db\\SALES' }],
  [
    'sqlserver:Server=tcp:db,1444;Initial Catalog=erp;User ID=ann;Password=pw;Encrypt=False',
    { host: 'db:1444', tls: 'off' },
  ],
  [
    'mssql:Data Source=.\\SALES;Database=erp;Uid=ann;Pwd=pw;TrustServerCertificate=True',
    { host: 'localhost\\SALES', tls: 'unverified' },
  ],
])('reads %s', (location, settings) => {
  const [endpoint, expected] = [parseEndpoint(location), { ...settings, user: 'ann', database: 'erp' }];
  expect(endpoint.settings).toEqual({ ...expected, password: 'pw' });
  expect(parseEndpoint(formatEndpoint(endpoint)).settings).toEqual(expected);
  expect(findConnector('SQLSERVER').id).toBe(endpoint.connector);
});

const attempt = (port: number, options = '') =>
  failureOf(copy({ url: `mssql://ann:pw@127.0.0.1:${port}/erp${options}` }, absentDatabase('sqlite')));

const PRELOGIN = 0x12;

/** A server that does not encrypt, and refuses each login with the next list of error numbers. */
async function refusing(...logins: number[][]) {
  const reply = (body: Buffer) => Buffer.concat([Buffer.from([4, 1, 0, body.length + 8, 0, 0, 1, 0]), body]);
  // Its version, and "encryption not supported".
  const greeting = Buffer.from('00000b0006' + '0100110001' + 'ff' + '100000000000' + '02', 'hex');
  const errorToken = (number: number) => {
    const token = Buffer.from('aa0e00' + '00000000' + '010e' + '0000' + '0000' + '00000000', 'hex');
    token.writeUInt32LE(number, 3);
    return token;
  };
  const packets: (number | undefined)[] = [];
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .on('data', ([type]: Buffer) => {
        packets.push(type);
        socket.write(reply(type === PRELOGIN ? greeting : Buffer.concat((logins.shift() ?? []).map(errorToken))));
      }),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { port: (server.address() as AddressInfo).port, packets };
}

test('a closed port is named', async () => {
  const port = await freePort();
  expect((await attempt(port)).message).toBe(
    `Cannot reach SQL Server at 127.0.0.1:${port}: nothing listens on that port.`,
  );
});

test('a server that declines to encrypt never gets the login', async () => {
  const { port, packets } = await refusing();
  expect((await attempt(port)).message).toContain('offers no encryption');
  expect(packets).toEqual([PRELOGIN]);
});

test.each([
  ['a wrong password', [[18456]], 'login'],
  ['a missing database', [[4060, 18456]], 'not-found'],
  ['what a paused database says once it has woken', [[40613], [18456]], 'login'],
])('a refused login is explained: %s', async (_, logins, kind) => {
  const { port } = await refusing(...logins);
  expect((await attempt(port, '?tls=off')).kind).toBe(kind);
});

test.each([
  ['nvarchar(3)', false, '😀a', '😀a '],
  ['nvarchar(4000)', false, 'a'.repeat(4000), `${'😀'.repeat(2000)} `],
  ['varchar(3)', true, ' a', 'a '],
  ['varbinary(3)', true, '\\x0010', '\\x1000'],
])('the end of a value is never dropped in silence by a column of %s', (native, trims, kept, cut) => {
  const encode = (value: string) =>
    encodeBatch(encodeRows([[value]]), [carrierOf({ name: 'v', nullable: true, trims, ...columnType(native) })]);
  expect(() => encode(kept)).not.toThrow();
  expect(() => encode(cut)).toThrow('column "v" cannot hold');
});

test('text is read back at the length of its column, in which a character may take two places', () => {
  const column = { name: 'v', nullable: true, ...typeFor({ kind: 'text', length: 3 }) };
  expect(selectList([column])).toBe('CAST([v] AS nvarchar(6))');
});

test("a bulk load's bytes are those that the driver would send", async () => {
  const natives = ['nvarchar(99)', 'nvarchar(max)', 'varbinary(99)', 'varbinary(max)', 'float'];
  const carriers = natives.map((native) => carrierOf({ name: native, nullable: true, ...columnType(native) }));
  const sent = (rows: unknown[][], isEncoded: boolean) => {
    const load = new Connection({ server: '127.0.0.1' }).newBulkLoad('t', () => {});
    declareColumns(load, carriers);
    if (isEncoded) takeEncoded(load);
    return buffer(Readable.from(rows).pipe(load.rowToPacketTransform));
  };
  const [text, bytes] = [
    fc.option(fc.string({ unit: 'binary' })),
    fc.option(fc.uint8Array().map((array) => Buffer.from(array))),
  ];
  const float = fc.option(fc.double({ min: 1e-300, max: 1e300, noNaN: true }));
  const property = fc.asyncProperty(
    fc.array(fc.tuple(text, text, bytes, bytes, float), { minLength: 1 }),
    async (rows) => {
      const spelt = rows.map((row) =>
        row.map((value) => (Buffer.isBuffer(value) ? `\\x${value.toString('hex')}` : (value?.toString() ?? null))),
      );
      expect(await sent([[encodeBatch(encodeRows(spelt), carriers)]], true)).toEqual(await sent(rows, false));
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('SQL from a user or a source cannot add a statement, for which T-SQL needs no semicolon', () => {
  expect(() => checkedType('int DROP TABLE t')).toThrow('one clause');
  expect(() => checkedIndex('(a) DROP TABLE t')).toThrow('one clause');
  expect(() => asSubquery('WITH a DELETE FROM t SELECT 1')).toThrow('one SELECT');
  expect(asSubquery('WITH a AS (SELECT 1 n) DELETE FROM t').from).toBe('(DELETE FROM t) AS query');
  expect(() => refuseForeign("SELECT * FROM OpenQuery(s, 'x')")).toThrow('OPENQUERY is refused');
});
