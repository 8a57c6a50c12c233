/** The statements of whole runs, collected by a recorder in the driver's place: their order, and their grammar. */
import { generateKeyPairSync } from 'node:crypto';
import { beforeEach, expect, test, vi } from 'vitest';
import { unparsed } from '../../../../test-support/grammar.ts';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { recorder, serverError } from '../../../../test-support/snowflake-recorder.ts';
import { copy as transfer, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { connections, parseEndpoint } from '../../endpoints.ts';
import { createWorkspace, grantTables, removeWorkspace, resetReader } from './reader-account.ts';
import { openSession } from './session.ts';

/** The recorder keeps no rows to verify. */
const copy: typeof transfer = (from, to, options) => transfer(from, to, { verify: false, ...options });

vi.mock('snowflake-sdk', async () => (await import('../../../../test-support/snowflake-recorder.ts')).recordingSdk);

const snowflake = { url: 'snowflake://ann:pw@org-acct/shop' };
const shop = () =>
  databaseWith(
    'postgres',
    `CREATE TABLE orders (id serial PRIMARY KEY, who varchar(9) UNIQUE DEFAULT 'o''\\', total numeric(9,2) DEFAULT -1.5,
      paid boolean DEFAULT true, rate float8, scan bytea DEFAULT '\\x00', day date DEFAULT '2024-01-01', at time,
      made timestamptz DEFAULT now(), seen timestamp, doc json);
    COMMENT ON TABLE orders IS 'it''s \\'; COMMENT ON COLUMN orders.id IS 'a'; CREATE INDEX by_day ON orders (day);
    CREATE TABLE lines (id int REFERENCES orders ON DELETE CASCADE);
    INSERT INTO orders VALUES (1, '', 2, false, '-Infinity', '\\xff', '0001-01-01', NULL, '2024-03-10 02:30:00.5+01', NULL, '1.10')`,
  );

const everything: string[] = [];
const sent = (pattern = /^/) => recorder.log.map(({ sql }) => sql).filter((sql) => pattern.test(sql));
const anonymous = (sql: string) =>
  sql.replaceAll('"SHOP"."PUBLIC".', '').replace(/_dataportal_[\da-f]{6}_\d+/g, 'staging');
const failOn = (pattern: RegExp, error: Error) => (sql: string) => {
  if (pattern.test(sql)) throw error;
  return undefined;
};
function forget() {
  everything.push(...sent());
  recorder.log = [];
}
beforeEach(() => {
  forget();
  recorder.reset();
});

const withPostgres = test.skipIf(missing('postgres'));

withPostgres('a first run stages files, clones them into place, and says what Snowflake lacks', async () => {
  const { notes } = await copy(await shop(), snowflake);
  expect(recorder.uploads).toEqual([
    [null, '1', '', '2', 'f', '-inf', 'ff', '0001-01-01', null, '2024-03-10 01:30:00.5', null, '1.10'],
  ]);
  expect([...recorder.tables.keys()].sort()).toEqual(['_dataportal', '_dataportal_lock', 'lines', 'orders']);
  expect(
    sent(/ADD CONSTRAINT/)
      .map(anonymous)
      .sort(),
  ).toEqual([
    'ALTER TABLE "lines" ADD CONSTRAINT "lines_id_fkey" FOREIGN KEY ("id") REFERENCES "orders" ("id")',
    'ALTER TABLE "orders" ADD CONSTRAINT "orders_pkey" PRIMARY KEY ("id")',
    'ALTER TABLE "orders" ADD CONSTRAINT "orders_who_key" UNIQUE ("who")',
  ]);
  for (const loss of ['Plain indexes', 'Counters', 'without their actions', 'does not enforce'])
    expect(notes.map(({ message }) => message).join()).toContain(loss);
});

withPostgres(
  'a table with other columns is replaced with its grants, and the next run finishes that if it was cut short',
  async () => {
    const from = await shop();
    await copy(from, snowflake);
    await from.exec('ALTER TABLE orders ALTER seen TYPE timestamp(3)');
    forget();
    recorder.script = failOn(/^CREATE.*"orders" CLONE/, serverError('000603', 'XX000', 'Incident'));
    await expect(copy(from, snowflake)).rejects.toThrow('Incident');
    expect(sent(/^DROP TABLE.*"(orders|lines)"/)).toEqual([]);
    const cut = sent(/^CREATE.*"orders" CLONE/)[0] ?? '';
    expect(anonymous(cut)).toBe('CREATE OR REPLACE TABLE "orders" CLONE "staging" COPY GRANTS');

    forget();
    recorder.script = undefined;
    await copy(from, snowflake, { tables: ['lines'] });
    expect(sent(/^CREATE.* CLONE/)[0]).toBe(cut);
    expect(recorder.tables.size).toBe(4);
  },
);

/** The statements of one session, from the first that matches to its commit. */
function transactionFrom(pattern: RegExp) {
  const start = recorder.log.findIndex(({ sql }) => pattern.test(sql));
  const own = recorder.log.slice(start).filter(({ session }) => session === recorder.log[start]?.session);
  const statements = own.map(({ sql }) => anonymous(sql));
  return statements.slice(0, statements.indexOf('COMMIT'));
}

withPostgres('a refresh replaces the rows of all its tables, and the ledger, in one transaction', async () => {
  const from = await shop();
  await copy(from, snowflake);
  forget();
  await copy(from, snowflake);
  const changes = transactionFrom(/^DELETE.*"(orders|lines)"/).map((sql) => sql.replace(/ \(.*/, ''));
  expect(changes.filter((sql) => !sql.includes('_journal')).sort()).toEqual(
    ['DELETE FROM', 'INSERT INTO'].flatMap((verb) =>
      ['_dataportal', 'lines', 'orders'].map((name) => `${verb} "${name}"`),
    ),
  );
  expect(sent(/ CLONE /)).toEqual([]);
});

withPostgres('a merge and the ledger are one transaction, which no DDL commits early', async () => {
  const from = await shop();
  await copy(from, snowflake);
  await copy(from, snowflake, {
    tables: ['orders'],
    load: { mode: 'date-range', cursor: 'made', start: '2020-01-01' },
  });
  expect(sent(/^DELETE.*"orders" WHERE "made" >= CAST\('2020-01-01 00:00:00' AS TIMESTAMP_TZ\)/)).toHaveLength(1);
  await from.exec('ALTER TABLE orders ADD note text, ALTER who TYPE varchar(20)');
  forget();
  await copy(from, snowflake, { tables: ['orders'], load: { mode: 'upsert' }, restructure: true });
  const transaction = transactionFrom(/^MERGE/);
  expect(transaction.filter((sql) => !/^(MERGE|INSERT|DELETE) /.test(sql))).toEqual([]);
  expect(transaction).toContain('DELETE FROM "_dataportal"');
});

withPostgres.each([
  ['(masking policy)', /GET_DDL/, [{ ddl: 'create or replace TABLE T (A INT WITH MASKING POLICY #UNKNOWN_POLICY);' }]],
  ['(tag)', /GET_DDL/, [{ ddl: "create or replace TRANSIENT TABLE T (A INT) WITH TAG (D.S.PII='a');" }]],
  ['(dynamic table)', /GET_DDL/, [{ ddl: 'create or replace transient dynamic table T(A) as select 1;' }]],
  ['(change tracking)', /^SHOW TABLES/, [{ name: 'orders', change_tracking: 'ON' }]],
])('a table is not replaced: %s', async (cause, pattern, answer) => {
  const from = await shop();
  await copy(from, snowflake, { tables: ['orders'] });
  await from.exec('ALTER TABLE orders ADD note text');
  forget();
  recorder.script = (sql) => (pattern.test(sql) ? answer : undefined);
  await expect(copy(from, snowflake, { tables: ['orders'] })).rejects.toThrow(cause);
  expect(sent(/ CLONE /)).toEqual([]);
});

withPostgres("another role's table is not replaced", async () => {
  const from = await shop();
  await copy(from, snowflake, { tables: ['orders'] });
  await from.exec('ALTER TABLE orders ADD note text');
  recorder.script = (sql) =>
    sql.includes('CURRENT_SESSION') ? [{ role: 'CLERK', warehouse: 'W', database: 'SHOP' }] : undefined;
  await expect(copy(from, snowflake, { tables: ['orders'] })).rejects.toThrow('belongs to the role LOADER');
});

withPostgres('a refresh passes masks and words in comments, but not a policy that hides rows', async () => {
  const from = await shop();
  const refresh = (clause: string) => {
    recorder.script = (sql) =>
      sql.includes('GET_DDL') ? [{ ddl: `create or replace TABLE T (A INT${clause};` }] : undefined;
    return copy(from, snowflake, { tables: ['orders'] });
  };
  await copy(from, snowflake, { tables: ['orders'] });
  await refresh(" WITH MASKING POLICY M COMMENT 'with row access policy')");
  await expect(refresh(') WITH ROW ACCESS POLICY #UNKNOWN_POLICY ON (A)')).rejects.toThrow('row access policy');
  await expect(copy(from, snowflake, { tables: ['orders'], load: { mode: 'upsert' } })).rejects.toThrow(
    'row access policy',
  );
});

withPostgres('the swap is made by a session that started after the rows were staged', async () => {
  await copy(await shop(), snowflake, { tables: ['orders'] });
  const { log } = recorder;
  const swapper = log.find(({ sql }) => sql.includes(' CLONE '))?.session;
  expect(log.findIndex(({ session }) => session === swapper)).toBeGreaterThan(
    log.findIndex(({ sql }) => sql.startsWith('COPY')),
  );
});

withPostgres('staged rows are checked by the session that loaded them', async () => {
  const from = await shop();
  await from.exec('ALTER TABLE lines ADD PRIMARY KEY (id); INSERT INTO lines VALUES (1)');
  await copy(from, snowflake);
  forget();
  await copy(from, snowflake, { load: { mode: 'upsert' } });
  const sessionsOf = (pattern: RegExp) =>
    new Map(
      recorder.log
        .filter(({ sql }) => pattern.test(sql))
        .map(({ sql, session }) => [/_dataportal_\w+/.exec(sql)?.[0], session]),
    );
  expect(sessionsOf(/^COPY/).size).toBe(2);
  expect(sessionsOf(/HAVING count/)).toEqual(sessionsOf(/^COPY/));
});

test('a run does not begin while another holds the lock', async () => {
  recorder.script = failOn(/^UPDATE/, serverError('000625', '57014', 'Locked'));
  const destination = await connections.openDestination(parseEndpoint(snowflake.url), new AbortController().signal);
  expect(await destination.begin(1000)).toBe(false);
  await destination.close();
});

withPostgres('a source reads its tables as of one moment, and says what that does not cover', async () => {
  await copy(await shop(), snowflake);
  forget();
  recorder.script = (sql) => (sql.includes('CURRENT_TIMESTAMP') ? [{ now: '2026-01-01 00:00:00.0' }] : undefined);
  await copy(snowflake, absentDatabase('postgres'), { shapes: { orders: { filter: '"id" > 0' } } });
  const reads = sent(/AS "_dataportal_0"/);
  expect(reads).toHaveLength(2);
  for (const sql of reads) expect(sql).toContain(" AT (TIMESTAMP => CAST('2026-01-01 00:00:00.0' AS TIMESTAMP_LTZ))");

  recorder.script = failOn(/"lines" AT/, serverError('000707', '02000', 'Time travel data is not available'));
  const { notes } = await copy(snowflake, absentDatabase('postgres'));
  expect(notes.map(({ message }) => message).join()).toContain('Time Travel does not cover "lines"');
});

test("a query's parameters are bound", async () => {
  const source = await connections.openSource(parseEndpoint(snowflake.url), new AbortController().signal);
  const values = { since: { type: 'date' as const, value: '2024-01-01' } };
  await source.snapshot({
    tables: [],
    queries: [{ name: 'q', sql: 'SELECT v:city FROM t WHERE d > :since;' }],
    values,
  });
  await source.close();
  expect(sent(/ q LIMIT 0$/)).toEqual(['SELECT * FROM (SELECT v:city FROM t WHERE d > CAST(? AS DATE) ) q LIMIT 0']);
});

const reader = { database: 'SHOP', user: 'BI' };
const publicKey = generateKeyPairSync('rsa', { modulusLength: 2048 })
  .publicKey.export({ type: 'spki', format: 'pem' })
  .toString();
const owner = () => openSession({ account: 'org-acct', user: 'ann', password: 'pw', database: 'shop' });

const sentTo = (account: string) => recorder.log.filter((each) => each.account === account).map(({ sql }) => sql);

test('a reader is a user of a reader account, never of the owner, and a reset ends the old one', async () => {
  const session = await owner();
  const account = await createWorkspace(session, reader, publicKey);
  const own = `ORG-${account.name}`;
  expect(sentTo('org-acct').filter((sql) => /^(GRANT|ALTER SHARE)| USER /.test(sql))).toEqual([
    'GRANT USAGE ON DATABASE "SHOP" TO SHARE "SHOP"',
    'GRANT USAGE ON SCHEMA "SHOP".PUBLIC TO SHARE "SHOP"',
    `ALTER SHARE "SHOP" ADD ACCOUNTS = ORG.${account.name}`,
  ]);
  expect(sentTo(own).filter((sql) => /^(GRANT|CREATE DATABASE)/.test(sql))).toEqual([
    'CREATE DATABASE "SHOP" FROM SHARE XY1."SHOP"',
    'GRANT IMPORTED PRIVILEGES ON DATABASE "SHOP" TO ROLE READER',
    'GRANT USAGE ON WAREHOUSE READER_WH TO ROLE READER',
    'GRANT ROLE READER TO USER "BI"',
  ]);
  forget();
  await resetReader(account, reader, publicKey);
  expect(sentTo(own).join('; ')).toMatch(
    /DISABLED = TRUE; DROP USER .*; CREATE USER .* RSA_PUBLIC_KEY = 'MII[\w+/=]+' .*; GRANT ROLE/,
  );
  recorder.script = failOn(/^DROP MANAGED/, serverError('002003', '02000', 'It does not exist.'));
  await removeWorkspace(session, account, reader);
  expect(sentTo('org-acct').slice(1)).toEqual(['DROP SHARE "SHOP"', 'DROP DATABASE "SHOP"']);
});

test('the share holds the shared tables and nothing else', async () => {
  const names = ['orders', 'KEPT', 'a.b', '_dataportal'];
  for (const name of [...names, 'private']) recorder.tables.set(name, { columns: [], rows: [] });
  const granted = ['KEPT', '"a.b"', '"private"'].map((name) => ({ granted_on: 'TABLE', name: `SHOP.PUBLIC.${name}` }));
  recorder.script = (sql) =>
    sql.startsWith('SHOW GRANTS') ? [{ granted_on: 'SCHEMA', name: 'SHOP.PUBLIC' }, ...granted] : undefined;
  await grantTables(
    await owner(),
    reader,
    names.map((name) => ({ name })),
  );
  expect(sent(/^(GRANT|REVOKE)/).map(anonymous)).toEqual([
    'REVOKE SELECT ON TABLE SHOP.PUBLIC."private" FROM SHARE "SHOP"',
    'GRANT SELECT ON TABLE "orders" TO SHARE "SHOP"',
  ]);
});

test.each([
  [/^CREATE MANAGED/, ['SHARE', 'DATABASE']],
  [/^CREATE USER/, ['MANAGED', 'SHARE', 'DATABASE']],
])('a workspace that fails at %s removes only what it made, and shows no password', async (pattern, dropped) => {
  recorder.script = (sql) => failOn(pattern, serverError('001003', '42000', `Refused: ${sql}`))(sql);
  const { message } = await failureOf(createWorkspace(await owner(), reader, publicKey));
  expect(message).toMatch(/Refused(?!.*Dp1[\da-f]{48})/);
  expect(sent(/^DROP/).map((sql) => sql.split(' ')[1])).toEqual(dropped);
});

/** What the manual has and Debian's sqlfluff does not know yet, and what stands in for it. */
const beyondGrammar: [RegExp, string][] = [
  [/, (?=[A-Z_]+ = )(?<=^ALTER SESSION.*)/g, '; ALTER SESSION SET '],
  [/ADD CONSTRAINT "(\w+)"/, 'ADD CONSTRAINT $1'],
  [/^SHOW \w+ KEYS/, 'SHOW TABLES'],
  [/^CREATE MANAGED ACCOUNT (\S+) .*/, 'CREATE SHARE $1'],
  [/SYSTEM\$/, 'SYSTEM_'],
  [/^ALTER SHARE (\S+) ADD ACCOUNTS = \w+\.\w+$/, 'CREATE SHARE $1'],
  [/CAST\(\?/, "CAST(''"],
  [/ AT \(TIMESTAMP => (.*?_LTZ\))\)/, ' JOIN t ON a = $1'],
  [/ DATA_RETENTION_TIME_IN_DAYS = 0$/, ''],
  [/ RSA_PUBLIC_KEY = '.*' TYPE = SERVICE$/, ''],
];

test.skipIf(missing('sqlfluff', 'postgres'))('all of the above is Snowflake SQL', { timeout: 300_000 }, async () => {
  const known = (sql: string) => beyondGrammar.reduce((text, [pattern, other]) => text.replace(pattern, other), sql);
  const shapes = new Map(
    everything.map((sql) => [anonymous(sql).replace(/VALUES.*|DATAPORTAL_\w+|'file:.*'/g, ''), known(sql)]),
  );
  const wrong = 'CREATE TABLE t CLONE';
  expect(shapes.size).toBeGreaterThan(60);
  expect(await unparsed('snowflake', [...shapes.values(), wrong])).toEqual([wrong]);
});
