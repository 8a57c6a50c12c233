import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import {
  type TestServer,
  type Vendor,
  absentDatabase,
  createDatabase,
  missing,
  startServer,
} from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, vendors } from '../../../../test-support/transfers.ts';
import { type Case, cases } from './cases.ts';
import { edgesTable } from './fixture.ts';
import { copied, routes } from './harness.ts';
import { expectedRows, readTable, standard, tableSql } from './spellings.ts';

/** Whatever a server's settings are, the tests' own SQL is read and answered in the usual way. */
const USUAL: Record<Vendor, string> = {
  postgres: "SET standard_conforming_strings = on; SET extra_float_digits = 1; SET IntervalStyle = 'postgres';",
  mysql: "SET sql_mode = 'STRICT_TRANS_TABLES', sql_select_limit = 1000, sql_safe_updates = 0, autocommit = 1;",
  sqlite: '',
};

async function check({ route: [source, destination], sql, gives = {}, fails }: Case, from?: string, to?: string) {
  const [original, duplicate] = [
    await databaseWith(source, USUAL[source] + sql, from),
    absentDatabase(destination, to),
  ];
  if (fails) {
    const { message, remedies } = await failureOf(copy(original, duplicate));
    expect(message).toMatch(new RegExp(`^Table "t", column "${fails}", row \\d \\(id = \\d\\): `));
    expect(remedies).toContainEqual(expect.objectContaining({ option: 'onMisfit', value: 'null', column: fails }));
    expect(await duplicate.exists()).toBe(false);
  } else await copied(original, duplicate);
  for (const [query, rows] of Object.entries(gives))
    expect(await duplicate.query(USUAL[destination] + query)).toEqual(rows);
}

describe.skipIf(missing(...vendors))('with default settings', () => {
  test.each(cases)('$name', (each) => check(each));
});

describe.skipIf(missing(...vendors))('with odd time zones and server settings', () => {
  const servers: Partial<Record<Vendor, TestServer>> = {};
  const at = (vendor: Vendor) => servers[vendor]?.url;

  beforeAll(async () => {
    vi.stubEnv('TZ', 'America/St_Johns');
    const postgres = {
      TimeZone: 'Asia/Kathmandu',
      DateStyle: 'German, DMY',
      IntervalStyle: 'sql_standard',
      extra_float_digits: '-3',
      bytea_output: 'escape',
      standard_conforming_strings: 'off',
      client_encoding: 'LATIN1',
      default_transaction_isolation: 'serializable',
    };
    const mysql = {
      default_time_zone: '-09:30',
      sql_mode: 'ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH,EMPTY_STRING_IS_NULL',
      local_infile: 'OFF',
      lower_case_table_names: '1',
      explicit_defaults_for_timestamp: 'OFF',
      character_set_server: 'latin1',
      innodb_default_row_format: 'compact',
      autocommit: 'OFF',
    };
    [servers.postgres, servers.mysql] = await Promise.all([
      startServer('postgres', { settings: postgres }),
      startServer('mysql', { settings: mysql }),
    ]);
  });
  afterAll(async () => {
    vi.unstubAllEnvs();
    await Promise.all(Object.values(servers).map((server) => server.stop()));
  });

  // Such a server cannot have two tables whose names differ in letter case alone.
  test.each(cases.filter(({ name }) => name !== 'names-differ-in-case'))('$name', (each) =>
    check(each, ...each.route.map(at)),
  );

  test.each(routes)('every edge value goes %s → %s', async (source, destination) => {
    const table = edgesTable(() => true);
    const from = await createDatabase(source, at(source));
    const utf8 = source === 'mysql' ? 'ALTER DATABASE CHARACTER SET utf8mb4;' : '';
    await standard(source, from).query(
      `${source === 'mysql' ? 'SET autocommit = 1;' : USUAL[source]} ${utf8} ${tableSql(source, table)}`,
    );
    const to = await copied(from, absentDatabase(destination, at(destination)));
    const reader = {
      ...to,
      query: (sql: string) => to.query(destination === 'mysql' ? sql : USUAL[destination] + sql),
    };
    expect(await readTable(destination, standard(destination, reader), table)).toEqual(expectedRows(table));
  });

  test('names that differ in letter case alone stay apart on a server that folds them', async () => {
    const from = await databaseWith(
      'postgres',
      `CREATE TABLE "Item" (id int PRIMARY KEY); CREATE TABLE item (id int PRIMARY KEY, other int REFERENCES "Item");
       INSERT INTO "Item" VALUES (1); INSERT INTO item VALUES (2, 1)`,
    );
    const to = await copied(from, absentDatabase('mysql', at('mysql')));
    expect((await copy(from, to)).dropped).toEqual([]);
    expect(await to.query('SELECT * FROM item, item_2')).toEqual(['1|2|1']);
    await expect(to.exec('INSERT INTO item_2 VALUES (3, 9)')).rejects.toThrow(/foreign key/);
  });
});
