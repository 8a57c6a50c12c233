import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { generate } from 'selfsigned';
import { afterEach, describe, expect, test } from 'vitest';
import { absentDatabase, freePort, missing, scratchFolder } from '../../../../test-support/index.ts';
import { lacksOracle, oracleSchemas, oracleServer } from '../../../../test-support/oracle.ts';
import { copy, databaseWith, engine, failureOf, transferOf } from '../../../../test-support/transfers.ts';
import { formatEndpoint, parseEndpoint } from '../../endpoints.ts';
import { limitOf } from './limits.ts';
import { resultColumn } from './source.ts';
import { logicalType } from './types.ts';

let watch: ((sql: string) => void) | undefined;
const create = oracleSchemas((sql) => watch?.(sql));
afterEach(() => (watch = undefined));

/** The statements of some work, as the connector writes them. */
async function statementsOf(work: () => Promise<unknown>, pattern: RegExp) {
  const seen: string[] = [];
  watch = (sql) => void seen.push(sql);
  await work();
  return seen.filter((sql) => pattern.test(sql));
}

test.each([
  ['NUMBER(5,-2)', '-12300', '12340'],
  ['NUMBER', '1'.repeat(40), `1.${'1'.repeat(39)}`],
  ['NUMBER', `0.${'0'.repeat(129)}1`, `0.${'0'.repeat(130)}1`],
  ['NUMBER', '0', 'NaN'],
  ['FLOAT(5)', '120', '123'],
  ['FLOAT', `0.${'1'.repeat(38)}`, `0.${'1'.repeat(39)}`],
  ['TIMESTAMP(0)', '1582-10-15 00:00:00', '1582-10-14 23:59:59'],
])('%s takes %s, and refuses what it would change', (native, kept, changed) => {
  const limit = limitOf({ name: 'c', nullable: true, native, type: logicalType(native)! })!;
  expect([limit(kept), limit(changed)]).toEqual([kept, { cause: expect.any(String) as string }]);
});

test.each([
  ['oracle://ann:pw@db:1522/ERP?schema=HR', { host: 'db:1522', initialDatabase: 'ERP', database: 'HR' }],
  [
    'oracle:User Id=ann;Password=pw;Data Source=//db:1522/erp.example',
    { host: 'db:1522', initialDatabase: 'erp.example' },
  ],
  [
    'oracle:Data Source=(DESCRIPTION=(ADDRESS=(PROTOCOL=TCPS)(HOST=db)(PORT=2484))(CONNECT_DATA=(SID=ERP)));User Id=ann;Password=pw',
    { host: 'db:2484', initialDatabase: 'ERP', connectBy: 'sid', tls: 'verify' },
  ],
])('reads %s', (location, settings) => {
  const endpoint = parseEndpoint(location);
  expect(endpoint.settings).toEqual({ ...settings, user: 'ann', password: 'pw' });
  expect(parseEndpoint(formatEndpoint(endpoint)).settings).toEqual({ ...settings, user: 'ann' });
});

test.each([
  [{ dbTypeName: 'CHAR', byteSize: 40 }, 'VARCHAR2(40 CHAR)'],
  [{ dbTypeName: 'NCHAR', byteSize: 2000 }, 'NVARCHAR2(2000)'],
  [{ dbTypeName: 'VARCHAR2', byteSize: 32767 }, 'CLOB'],
  [{ dbTypeName: 'NUMBER', precision: 126, scale: -127 }, 'NUMBER'],
  [{ dbTypeName: 'TIMESTAMP WITH TIME ZONE', precision: 3 }, 'TIMESTAMP(3) WITH TIME ZONE'],
  [{ dbTypeName: 'INTERVAL DAY TO SECOND' }, 'INTERVAL DAY(9) TO SECOND(9)'],
  [{ dbTypeName: 'INTERVAL YEAR TO MONTH' }, 'INTERVAL YEAR(9) TO MONTH'],
])("a query's %o becomes %s", (described, native) => {
  expect(resultColumn({ name: 'c', ...described }).native).toBe(native);
});

test('the driver itself explains a closed port, and a server that is not Oracle', async () => {
  const port = await freePort();
  const attempt = () => failureOf(copy({ url: `oracle://ann:pw@127.0.0.1:${port}/ERP` }, absentDatabase('sqlite')));
  expect((await attempt()).message).toBe(`Cannot reach Oracle at 127.0.0.1:${port}: nothing listens on that port.`);
  const server = createServer((socket) =>
    socket
      .on('error', () => {})
      .resume()
      .end(),
  ).listen(port, '127.0.0.1');
  await once(server, 'listening');
  expect((await attempt()).kind).toBe('unreachable');
  server.close();
});

test('a certificate is trusted only through a CA file, which needs no key', async () => {
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'localhost' }], {
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  const [caFile, port, heard] = [join(scratchFolder(), 'ca.pem'), await freePort(), [] as Buffer[]];
  writeFileSync(caFile, cert);
  const server = createTlsServer({ cert, key }, (socket) =>
    socket.on('error', () => {}).once('data', (data: Buffer) => heard.push(data) && socket.end()),
  );
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const attempt = (options: string) =>
    failureOf(copy({ url: `oracle://ann:pw@127.0.0.1:${port}/ERP?${options}` }, absentDatabase('sqlite')));
  expect((await attempt('tls=verify')).message).toContain('is not trusted');
  expect(heard).toEqual([]);
  await attempt(`caFile=${caFile}`);
  expect(heard.join()).toContain('SERVICE_NAME=ERP');
  server.close();
});

describe.skipIf(lacksOracle || missing('postgres'))('loads', () => {
  test('an empty string becomes NULL, and is counted', async () => {
    const from = await databaseWith(
      'postgres',
      "CREATE TABLE t (s varchar(5) NOT NULL, d date); INSERT INTO t VALUES ('', '0001-01-01'), ('a', '9999-12-31')",
    );
    const to = await create();
    const { notes } = await copy(from, to, { verify: true });
    expect(notes).toContainEqual(expect.objectContaining({ kind: 'values-changed', count: 1 }));
    expect(await to.query(`SELECT "s", TO_CHAR("d", 'YYYY-MM-DD') FROM "t" ORDER BY 2`)).toEqual([
      'NULL|0001-01-01',
      'a|9999-12-31',
    ]);
  });

  test('a day that Oracle skips is refused', async () => {
    const from = await databaseWith('postgres', "CREATE TABLE t (born date); INSERT INTO t VALUES ('1582-10-10')");
    expect((await failureOf(copy(from, await create()))).message).toMatch(
      /"t".*"born", row 1: "1582-10-10" is one of the ten days/,
    );
  });

  test('a number with more digits than Oracle keeps is refused, not rounded', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE t (n numeric); INSERT INTO t VALUES (0.${'1'.repeat(41)})`,
    );
    const to = await create('CREATE TABLE "t" ("n" NUMBER)');
    expect((await failureOf(copy(from, to, { load: { mode: 'append' } }))).message).toMatch(
      /"n", row 1: .* would be rounded/,
    );
  });

  test('a query takes its parameters as values', async () => {
    const from = await create(
      'CREATE TABLE "t" ("n" NUMBER(5), "s" VARCHAR2(9))',
      `INSERT INTO "t" VALUES (1, 'it''s')`,
      `INSERT INTO "t" VALUES (2, 'b')`,
    );
    const to = absentDatabase('postgres');
    const parameters = [
      { name: 'S', type: 'text' as const },
      { name: 'N', type: 'number' as const },
    ];
    const query = 'SELECT "n", "s" FROM "t" WHERE "s" = :S AND "n" < :N';
    const { tables } = await copy(from, to, { query, parameters }, { values: { S: "it's", N: '1.5' } });
    expect(await to.query(`SELECT * FROM "${tables[0]?.destination}"`)).toEqual(["1|it's"]);
  });

  const plain = () =>
    databaseWith('postgres', 'CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (7, 1)');

  test('a point in time in a key gets the type that Oracle allows there', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE p (at timestamptz PRIMARY KEY, other timestamptz); CREATE TABLE c (at timestamptz REFERENCES p);
      INSERT INTO p VALUES ('2024-03-10 02:30:00.123456+02', NULL)`,
    );
    const { notes } = await copy(from, await create(), { verify: true });
    expect(notes.map(({ message }) => message).sort()).toEqual(
      ['c', 'p'].map(
        (name) => `Column "at" of "${name}" arrives as TIMESTAMP(6) WITH LOCAL TIME ZONE, since it is part of a key.`,
      ),
    );
  });

  test('an identity that is generated always takes loaded rows, and stays so', async () => {
    const to = await create('CREATE TABLE "t" ("id" NUMBER(10) GENERATED ALWAYS AS IDENTITY, "n" NUMBER(10))');
    await copy(await plain(), to, { load: { mode: 'append' } });
    await to.query('INSERT INTO "t" ("n") VALUES (2)');
    expect(await to.query('SELECT * FROM "t" ORDER BY 1')).toEqual(['7|1', '8|2']);
    await expect(to.query('INSERT INTO "t" VALUES (9, 3)')).rejects.toThrow();
  });

  test('text that defaults to the present has one format, and fits a CLOB', async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (n int, made text DEFAULT CURRENT_TIMESTAMP)');
    const to = await create();
    await copy(from, to);
    await to.query('INSERT INTO "t" ("n") VALUES (1)');
    expect(await to.query('SELECT TO_CHAR("made") FROM "t"')).toEqual([expect.stringMatching(/^[\d-]{10} [\d:]{8}$/)]);
  });

  test('a preview stops at its limit', async () => {
    const from = await create(
      'CREATE TABLE "t" ("n" NUMBER(5))',
      `INSERT INTO "t" SELECT ROWNUM FROM ${[...'abcdefg'].map((name) => `(SELECT 1 x FROM dual UNION SELECT 2 FROM dual) ${name}`).join()}`,
    );
    expect((await engine.preview(transferOf(from, from), 't')).rows).toHaveLength(100);
  });

  test.skipIf(oracleServer)('long values are bound last, and the longest at the end', async () => {
    const from = await databaseWith(
      'postgres',
      "CREATE TABLE t AS SELECT repeat('c', 4001) long, repeat('n', 1001) national, 'x'::text short, 1 id",
    );
    const [to, types] = [await create(), { columns: { national: { type: 'NVARCHAR2(2000)' } } }];
    const [insert] = await statementsOf(
      () => copy(from, to, { shapes: { t: types }, verify: true }),
      /"long".* VALUES/,
    );
    expect(insert).toContain('("short", "id", "national", "long")');
  });

  test.skipIf(oracleServer)('a table that changed just before the read is read again', async () => {
    const [from, to] = [
      await create('CREATE TABLE "t" ("n" NUMBER(5))', 'INSERT INTO "t" VALUES (1)'),
      absentDatabase('postgres'),
    ];
    watch = (sql) => {
      if (!sql.endsWith('FROM "t"')) return;
      watch = undefined;
      throw Object.assign(new Error('ORA-01466: unable to read data'), { errorNum: 1466 });
    };
    await copy(from, to);
    expect([watch, await to.query('SELECT n FROM t')]).toEqual([undefined, ['1']]);
  });

  test.skipIf(oracleServer)('no DELETE runs in parallel, or while a hidden foreign key could cascade it', async () => {
    const [from, to] = [await plain(), await create()];
    await copy(from, to);
    const reload = () => copy(from, to, { load: { mode: 'replace-rows' } });
    expect(await statementsOf(reload, /ABLE CONSTRAINT/)).toEqual([]);
    await to.query(
      "CREATE OR REPLACE VIEW sys.all_tab_privs AS SELECT 'own' table_schema, 't' table_name, 'ANN' grantee, 'REFERENCES' privilege, 'NO' grantable",
    );
    const statements = await statementsOf(reload, /PARALLEL|ABLE CONSTRAINT|^DELETE FROM "t"/);
    expect([...new Set(statements)]).toEqual([
      'ALTER SESSION DISABLE PARALLEL DML',
      'ALTER TABLE "t" DISABLE CONSTRAINT "t_pkey" KEEP INDEX',
      'ALTER TABLE "t" ENABLE CONSTRAINT "t_pkey"',
      expect.stringMatching(/^DELETE FROM "t"/),
    ]);

    const seen: string[] = [];
    watch = (sql) => {
      seen.push(sql);
      if (sql.includes('DISABLE CONSTRAINT')) throw Object.assign(new Error('ORA-02297'), { errorNum: 2297 });
    };
    expect((await failureOf(reload())).message).toContain('A table that this login cannot see may refer to "t"');
    expect(seen.filter((sql) => sql.startsWith('DELETE FROM "t"'))).toEqual([]);
  });

  test.skipIf(oracleServer)(
    'a replaced table hands on its grants and triggers, and its policies stop the run',
    async () => {
      const [from, to] = [await plain(), await create()];
      await copy(from, to);
      const list = (view: string, row: string) => to.query(`CREATE OR REPLACE VIEW sys.${view} AS SELECT ${row}`);
      await list(
        'all_tab_privs',
        "'own' table_schema, 't' table_name, 'ANN' grantee, 'REFERENCES' privilege, 'NO' grantable",
      );
      await list('all_triggers', "'own' owner, 'own' table_owner, 't' table_name, 'G' trigger_name, 'DISABLED' status");
      const { notes } = await copy(from, to);
      expect(notes.map(({ message }) => message)).toEqual(['The trigger "G" of "t" is not carried.']);

      await list('all_source', "'own' owner, 'G' name, 'TRIGGER' type, 1 line, 'TRIGGER G …' text");
      const statements = await statementsOf(
        () => copy(from, to),
        /^GRANT|ABLE CONSTRAINT|^[A-Z ]+ TRIGGER|^DROP TABLE "t"/,
      );
      expect(statements.map((sql) => sql.replace(/_dataportal\w+/, 'staged'))).toEqual([
        'ALTER TABLE "t" DISABLE CONSTRAINT "t_pkey" KEEP INDEX',
        'GRANT REFERENCES ON "staged" TO "ANN"',
        'DROP TABLE "t" PURGE',
        'CREATE OR REPLACE TRIGGER G …',
        'ALTER TRIGGER "G" DISABLE',
      ]);

      for (const [view, row, reason] of [
        ['user_flashback_archive_tables', "'own' owner_name, 't' table_name, 'X' flashback_archive_name", 'history'],
        ['all_mview_logs', "'own' log_owner, 't' master, 'X' log_table", 'materialized view log'],
        ['all_encrypted_columns', "'own' owner, 't' table_name, 'X' column_name", 'encrypt its columns'],
        ['all_audit_policies', "'own' object_schema, 't' object_name, 'X' policy_name", 'security policies'],
      ] as const) {
        await list(view, row);
        expect((await failureOf(copy(from, to))).message).toContain(`${reason}: "X"`);
      }
      await list('redaction_policies', "'own' object_owner, 't' object_name, 'HIDE' policy_name");
      expect((await failureOf(copy(from, to))).message).toContain('its security policies: "HIDE"');
    },
  );

  test.skipIf(oracleServer)('whichever statement of a swap fails, the next run leaves one whole copy', async () => {
    const from = await databaseWith(
      'postgres',
      'CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (id int REFERENCES p); INSERT INTO p VALUES (0); INSERT INTO c VALUES (0)',
    );
    const [other, to] = [await databaseWith('postgres', 'CREATE TABLE other (id int)'), await create()];
    await copy(from, to);
    let round = 0;
    for (let isCut = true; isCut;) {
      await from.exec(`DELETE FROM c; UPDATE p SET id = ${++round}; INSERT INTO c VALUES (${round})`);
      let left = round;
      watch = (sql) => {
        if (/^(ALTER (TABLE|INDEX)|DROP|DELETE FROM "_dataportal_journal" WHERE)/.test(sql)) left--;
        if (left <= 0) throw new Error('The process is gone.');
      };
      await copy(from, to).catch(() => undefined);
      [isCut, watch] = [left <= 0, undefined];
      expect(await to.query("SELECT 1 FROM all_tables WHERE table_name IN ('p', 'c')")).not.toEqual([]);
      await copy(other, to, { tables: ['other'] });
      expect(await to.query('SELECT count(*) FROM "p" JOIN "c" ON "p"."id" = "c"."id"')).toEqual(['1']);
      await expect(to.query('INSERT INTO "c" VALUES (-1)')).rejects.toThrow();
      expect(await to.query('SELECT table_name FROM all_tables ORDER BY 1')).toEqual([
        '_dataportal',
        'c',
        'other',
        'p',
      ]);
    }
    expect(round).toBeGreaterThan(8);
  });
});
