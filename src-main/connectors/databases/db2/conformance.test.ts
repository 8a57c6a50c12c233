import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { inTurn, startH2 } from '../../../../test-support/h2.ts';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, vendors } from '../../../../test-support/transfers.ts';
import { findConnector, parseEndpoint } from '../../endpoints.ts';
import type { Kind } from '../../kit/conformance/kinds.ts';
import { reference, route, type Subject } from '../../kit/conformance/suite.ts';
import { attributesOf } from '../odbc/attributes.ts';
import { type Link, OdbcLink, type Parameter, type Rows, type Target, translate } from '../odbc/link.ts';
import type { Settings } from './index.ts';
import { limitOf } from './limits.ts';
import { spellDecimal, targetOf } from './session.ts';
import { isoTime, logicalType, typeSql } from './types.ts';

const real = process.env.DATAPORTAL_TEST_DB2;
const h2 = real || missing('h2') ? undefined : await startH2();
afterAll(() => h2?.stop());

/** What H2's DB2 mode lacks, and so all of the connector's SQL that does not run as it is. */
const rewrites: [RegExp, string][] = [
  [/^(SET CURRENT|LOCK TABLE|GRANT|CREATE TRIGGER|DROP TRIGGER) .*/, 'SELECT 1'],
  [/\bHEX\(/g, 'RAWTOHEX('],
  [/CURRENT SERVER/, 'DATABASE()'],
  [/, INCREMENT BY/g, ' INCREMENT BY'],
  [/^RENAME (TABLE|INDEX) (.*) TO (".*")$/, 'ALTER $1 $2 RENAME TO $3'],
  [/VARCHAR\((\d+) CODEUNITS32\)/g, 'VARCHAR($10)'],
  // H2 sends a BLOB to this client as if it were text.
  [/BLOB\(1G\)/g, 'VARBINARY(1000)'],
  [/ CODEUNITS32| OCTETS| EXCLUDE NULL KEYS/g, ''],
  [/CURRENT (SCHEMA|TIMESTAMP|DATE|TIME)\b/g, 'CURRENT_$1'],
  [/OCTET_LENGTH\(CAST\(\? AS VARCHAR\(20\)\)\)/, 'OCTET_LENGTH(STRINGTOUTF8(CAST(? AS VARCHAR(20))))'],
  [/OCTET_LENGTH\((".*?")\)(?=,| FROM)/g, 'CHAR_LENGTH($1)'],
];
const BYTES = [17, 26];
/** The statements that went to H2, as the connector wrote them. */
const seen: string[] = [];

async function linkToH2(target: Target): Promise<Link> {
  const client = await inTurn(() => h2!.connect('DB2', new Map(attributesOf(target.connectionString)).get('Database')));
  await inTurn(() => client.query('SET AUTOCOMMIT OFF'));
  const literal = (value: Parameter) =>
    typeof value === 'string'
      ? `'${value.replaceAll("'", "''")}'`
      : Buffer.isBuffer(value)
        ? `X'${value.toString('hex')}'`
        : String(value);
  const bytes = (text: string) =>
    Buffer.from(
      text.replace(/\\(\\|\d{3})/g, (_, code: string) =>
        code === '\\' ? code : String.fromCharCode(parseInt(code, 8)),
      ),
      'latin1',
    );
  const query = async (sql: string, values: Parameter[] = []) => {
    seen.push(sql);
    const left = [...values];
    const text = rewrites
      .reduce((result, [from, to]) => result.replace(from, to), sql)
      .replace(/"(?:[^"]|"")*"|'(?:[^']|'')*'|\?/g, (token) => (token === '?' ? literal(left.shift()!) : token));
    const { rows, fields, rowCount } = await inTurn(() =>
      client.query<(string | null)[]>({ text, rowMode: 'array' }),
    ).catch((error: Error & { code: string }) => {
      throw translate({ odbcErrors: [{ state: error.code, message: error.message }] }, target);
    });
    const cell = (value: string | null, at: number) =>
      value !== null && BYTES.includes(fields[at]!.dataTypeID) ? bytes(value) : value;
    return Object.assign(
      rows.map((row) => row.map(cell)),
      { count: rowCount },
    ) as unknown as Rows;
  };
  const link = {
    busy: false,
    closed: false,
    query,
    async *blocks(sql: string, values: Parameter[]) {
      yield await query(sql, values);
    },
    commit: async () => void (await query('COMMIT')),
    rollback: async () => void (await query('ROLLBACK')),
    close: () => void ((link.closed = true), client.end()),
  };
  return link;
}

/** A real server has one database, which is emptied for each use. */
async function create() {
  const url = real ?? `db2://u:p@127.0.0.1/${randomUUID()}`;
  const query = async (sql: string) => {
    const link = await OdbcLink.connect(targetOf({ tls: 'off', ...parseEndpoint(url).settings } as Settings));
    try {
      const rows = await link.query(sql);
      await link.commit();
      return rows.map((row) => row.map((value) => String((value as string | null) ?? 'NULL')).join('|'));
    } finally {
      link.close();
    }
  };
  if (!real) {
    const client = await h2!.connect('DB2', new URL(url).pathname.slice(1));
    await client.query(readFileSync('test-support/db2-catalog.h2.sql', 'utf8')).finally(() => client.end());
  }
  const objects = real
    ? await query('SELECT TYPE, TABNAME FROM SYSCAT.TABLES WHERE TABSCHEMA = CURRENT SCHEMA ORDER BY 1 DESC')
    : [];
  for (const line of objects)
    await query(`DROP ${line.startsWith('V') ? 'VIEW' : 'TABLE'} "${line.slice(2).replaceAll('"', '""')}"`);
  return { url, query };
}

const subject: Subject = {
  label: real ? 'DB2' : 'DB2 on H2',
  skip: !real && !h2,
  create,
  // DB2 has no subnormal numbers.
  holds: (kind: Kind, value) => kind !== 'float64' || value !== '5e-324',
  lacks: ['update actions'],
};

test('a connection string for the driver, and its errors', () => {
  const settings = { host: 'db', user: 'u', password: 'a{b}', database: 'SHOP', tls: 'verify' as const };
  expect(() => targetOf({ ...settings, password: 'a;Security=none' })).toThrow('semicolon in its setting PWD.');
  const target = targetOf(settings);
  expect(target.connectionString).toBe(
    'Driver=IBM DB2 ODBC DRIVER;Hostname=db;Port=50000;Protocol=TCPIP;Database=SHOP;UID=u;PWD=a{b};Security=SSL;SSLClientHostnameValidation=Basic;LongDataCompat=1;Patch2=15',
  );
  const errorOf = (state: string, text: string) =>
    translate({ odbcErrors: [{ state, message: `[IBM][CLI Driver][DB2/LINUXX8664] ${text}` }] }, target);
  const kindOf = (state: string, text: string) => errorOf(state, text).kind;
  expect(errorOf('57016', 'SQL0668N  Operation not allowed for reason code "7".').message).toContain('REORG TABLE');
  expect(errorOf('57011', 'SQL0964C  The transaction log for the database is full.').message).toContain('LOGSECOND');
  expect(kindOf('40001', 'SQL0911N  The current transaction has been rolled back. Reason code "68".')).toBe('locked');
  expect(kindOf('40001', 'SQL0911N  The current transaction has been rolled back. Reason code "2".')).toBe(
    'interrupted',
  );
  expect(findConnector('DB2 Version 8.*').id).toBe('db2');
});

test.skipIf(missing('odbc'))('without its driver, DB2 says what to install', async () => {
  const { message } = await failureOf(
    copy({ url: 'db2://u:secret@127.0.0.1/shop?odbcDriver=Absent' }, absentDatabase('sqlite')),
  );
  expect(message).toMatch(/Install IBM's Data Server Driver/);
});

test.each([
  ['DECFLOAT(16)', '1234567890.123456000', '1234567890.1234567'],
  ['DECFLOAT(34)', `${'1'.repeat(34)}000`, '1'.repeat(35)],
  ['DECFLOAT(16)', 'NaN', `0.${'0'.repeat(398)}1`],
  ['BINARY(2)', '\\x0102', '\\x01'],
  ['CHARACTER(2) FOR BIT DATA', '\\x0102', '\\x'],
  ['VARCHAR(3)', 'é ', 'é  '],
])('%s takes %s, and refuses what it would change', (native, kept, changed) => {
  const limit = limitOf({ name: 'c', nullable: true, native, type: logicalType(native)! })!;
  expect([limit(kept), limit(changed)]).toEqual([kept, { cause: expect.any(String) as string }]);
});

test("times in DB2's spelling", () => {
  expect(['2024-03-10-02.30.00.123456', "'10.05.59'", 'CURRENT TIME'].map(isoTime)).toEqual([
    '2024-03-10 02:30:00.123456',
    "'10:05:59'",
    'CURRENT TIME',
  ]);
});

test.each([
  ['CLOB(1G)', 'CLOB(1G OCTETS)'],
  ['varchar(32000)', 'varchar(32000 OCTETS)'],
  ['DBCLOB(512M)', 'DBCLOB(512M CODEUNITS16)'],
  ['VARGRAPHIC(9)', 'VARGRAPHIC(9 CODEUNITS16)'],
  ['VARCHAR(9 CODEUNITS32)', 'VARCHAR(9 CODEUNITS32)'],
  ['BLOB(1G)', 'BLOB(1G)'],
])('%s means the same in any database', (native, sql) => {
  expect(typeSql(native)).toBe(sql);
});

test("a DECFLOAT in DB2's spelling", () => {
  const spelt = ['1.5E+3', '-INFINITY', 'NAN', '-SNAN'].map(spellDecimal);
  expect(spelt).toEqual(['1500', '-Infinity', 'NaN', 'NaN']);
});

describe.skipIf(subject.skip || missing('postgres'))('a new table', () => {
  test('reports the defaults that DB2 would refuse, or fill with local time', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (kept timestamp DEFAULT now(), utc timestamptz DEFAULT now(), long text DEFAULT '${'x'.repeat(253)}')`,
    );
    const { notes } = await copy(from, await create());
    expect(notes.map(({ message }) => message)).toContain('Defaults of "t" are not carried: "utc" and "long".');
  });

  test.skipIf(real)('is staged in transactions that fit a small log', async () => {
    const from = await databaseWith(
      'sqlite',
      `CREATE TABLE t (s text); INSERT INTO t VALUES ${Array(4).fill('(hex(zeroblob(150000)))').join()}`,
    );
    const to = await create();
    seen.length = 0;
    await copy(from, to);
    const inserts = seen.flatMap((sql, at) => (sql.startsWith('INSERT INTO "_dataportal_') ? at : []));
    expect(inserts.length).toBeGreaterThan(1);
    expect(inserts.map((at) => seen[at + 1])).toEqual(inserts.map(() => 'COMMIT'));
    expect(await to.query('SELECT count(*) FROM "t"')).toEqual(['4']);
  });
});

describe.skipIf(subject.skip || missing('postgres'))('an existing table', () => {
  const source = () =>
    databaseWith('postgres', 'CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (7, 1)');

  test('takes rows into an identity that is generated always, which stays so', async () => {
    const to = await create();
    await to.query('CREATE TABLE "t" ("id" INTEGER GENERATED ALWAYS AS IDENTITY, "n" INTEGER)');
    await copy(await source(), to, { load: { mode: 'append' } });
    await to.query('INSERT INTO "t" ("n") VALUES (2)');
    expect(await to.query('SELECT * FROM "t" ORDER BY 1')).toEqual(['7|1', '8|2']);
    await expect(to.query('INSERT INTO "t" VALUES (9, 3)')).rejects.toThrow();
  });

  test.skipIf(real)('is replaced with its grants and triggers, unless something would be lost', async () => {
    const [from, to] = [await source(), await create()];
    await copy(from, to);
    const list = (view: string, values: string) => to.query(`INSERT INTO SYSCAT.${view} VALUES ('public', ${values})`);
    await list('TABAUTH', "'t', 'ANN', 'U', 'Y', 'G', 'N', 'N', 'N', 'N', 'N', 'N'");
    await list('COLAUTH', "'t', 'CLERKS', 'R', 'U', 'n', 'N'");
    await list('TRIGGERS', "'t', 'G', 'CREATE TRIGGER G …', 'sysibmadm', 'syscat', 'Y', ''");
    await list('TABDEP', "'v', 'V', 'T', 'public', 't'");
    seen.length = 0;
    await copy(from, to);
    expect(seen.filter((sql) => /^(GRANT|SET SCHEMA|\w+ TRIGGER|DROP TABLE "t")/.test(sql))).toEqual([
      'DROP TRIGGER "sysibmadm"."G"',
      'DROP TABLE "t"',
      'GRANT CONTROL ON "t" TO USER "ANN"',
      'GRANT SELECT ON "t" TO USER "ANN" WITH GRANT OPTION',
      'GRANT UPDATE ("n") ON "t" TO ROLE "CLERKS"',
      'SET SCHEMA "syscat"',
      'CREATE TRIGGER G …',
      'SET SCHEMA "public"',
    ]);

    const refusal = async () => (await failureOf(copy(from, to))).message;
    await to.query(`UPDATE SYSIBMADM.DBCFG SET "VALUE" = 'DISABLED'`);
    expect(await refusal()).toContain('its views would stop working: "v"');
    await list('CONTROLS', "'t', 'HIDE'");
    expect(await refusal()).toContain('masks or security policy: "HIDE"');
    await list('PERIODS', "'t', 'PAST'");
    expect(await refusal()).toContain('its history table: "PAST"');
    await list('TABDEP', "'sums', 'S', 'T', 'public', 't'");
    expect(await refusal()).toContain('query tables that use it: "sums"');
  });
});

describe('conformance', () => {
  if (!real) {
    const connect = OdbcLink.connect.bind(OdbcLink);
    vi.spyOn(OdbcLink, 'connect').mockImplementation((target) =>
      target.connectionString.includes('Absent') ? connect(target) : (linkToH2(target) as Promise<OdbcLink>),
    );
    route(subject, subject);
  }
  for (const other of (real ? vendors : vendors.slice(0, 1)).map(reference)) {
    route(other, subject);
    route(subject, other);
  }
});
