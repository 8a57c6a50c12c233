import { describe, expect, test } from 'vitest';
import { createDatabase, missing } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { copy, databaseWith, failureOf, tablesOf, vendors } from '../../../../test-support/transfers.ts';
import { copied, differences, refused } from '../../kit/conformance/harness.ts';

const documents = () =>
  databaseWith(
    'postgres',
    `CREATE TABLE doc (id int PRIMARY KEY, body oid UNIQUE, kind oid DEFAULT 25);
     INSERT INTO doc VALUES (1, lo_from_bytea(0, 'hello')), (2, NULL), (3, lo_from_bytea(0, ''))`,
  );
const CONTENTS = "SELECT convert_from(lo_get(body), 'UTF8'), kind FROM doc ORDER BY id";
const COUNT = 'SELECT count(*) FROM pg_largeobject_metadata';

describe.skipIf(missing(...vendors))('large objects', () => {
  test.each(['sqlite', 'mysql'] as const)('reach %s as their contents, from a table or a query', async (vendor) => {
    const from = await documents();
    const to = await copied(from, vendor);
    expect(await to.query('SELECT hex(body), kind FROM doc WHERE id = 1')).toEqual(['68656C6C6F|25']);
    await copied(from, to, { query: 'SELECT body FROM doc WHERE id = 1' });
    expect(await to.query('SELECT hex(body) FROM query')).toEqual(['68656C6C6F']);
  });

  test('are made anew in PostgreSQL in every mode, and the replaced ones are freed', async () => {
    const from = await documents();
    const to = await withLogin(await createDatabase('postgres'), 'GRANT CREATE ON SCHEMA public TO {login}');
    await to.exec("SELECT lo_from_bytea(0, 'not ours')");
    for (const [at, mode] of (['snapshot', 'snapshot', 'upsert', 'replace-rows'] as const).entries()) {
      await from.exec(`SELECT lo_put(body, 0, '${at}') FROM doc WHERE id = 1`);
      if (at > 0) expect(await differences(from, to)).toHaveLength(1);
      await copy(from, to, { load: { mode } });
      expect(await to.query(`${CONTENTS}; ${COUNT}`)).toEqual([`${at}ello|25`, 'NULL|25', '|25', '3']);
    }
    await copied(from, to);
    await from.exec('DROP TABLE doc; CREATE TABLE other (n int)');
    await copy(from, to);
    expect([await to.query(COUNT), await tablesOf(to)]).toEqual([['1'], ['_dataportal', 'other']]);
  });

  test('stay while another table refers to them', async () => {
    const from = await documents();
    const to = await copied(from, 'postgres');
    await to.exec('CREATE TABLE kept AS SELECT ARRAY[body] AS bodies FROM doc WHERE id = 1');
    await copy(from, to);
    expect(await to.query(`SELECT lo_get(bodies[1]) FROM kept; ${COUNT}`)).toEqual(['\\x68656c6c6f', '3']);
  });

  test('are not left behind by a run that fails', async () => {
    const from = await documents();
    const to = await copied(from, 'postgres');
    await failureOf(copy(from, to, { load: { mode: 'append' } }));
    expect((await failureOf(copy(from, to, { load: { mode: 'upsert', key: ['body'] } }))).message).toMatch(
      /cannot be the key/,
    );
    expect(await to.query(`${CONTENTS}; ${COUNT}`)).toEqual(['hello|25', 'NULL|25', '|25', '2']);
  });

  test('can be more than the server has lock slots for, and in a domain', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE DOMAIN blob AS oid; CREATE TABLE doc (body blob NOT NULL DEFAULT lo_create(0));
       INSERT INTO doc SELECT lo_from_bytea(0, 'x') FROM generate_series(1, 1200)`,
    );
    const to = await copied(from, 'postgres');
    await copy(from, to);
    expect(await to.query(`INSERT INTO doc DEFAULT VALUES; ${COUNT}`)).toEqual(['1201']);
  });

  test('stop the run if one is missing, or the login may not read it', async () => {
    const from = await documents();
    const reader = await withLogin(from, 'GRANT SELECT ON doc TO {login}');
    expect(await refused(reader, 'sqlite')).toMatch(/"doc".*permission denied for large object/);
    await from.exec('SELECT lo_unlink(body) FROM doc WHERE id = 3');
    expect(await refused(from, 'sqlite')).toMatch(/"doc".*large object \d+ does not exist/);
  });
});
