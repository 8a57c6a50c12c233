import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { clients } from '../../../../test-support/clients.ts';
import {
  type TestDatabase,
  type Vendor,
  absentDatabase,
  createCli,
  createDatabase,
  freePort,
  missing,
  samplePath,
} from '../../../../test-support/index.ts';
import { succeed } from '../../../../test-support/portal.ts';
import { serve } from '../../../../test-support/service.ts';
import { copy, databaseWith, vendors } from '../../../../test-support/transfers.ts';
import type { Kind, TableSpec } from './kinds.ts';
import { readTable, spellings, standard } from './spellings.ts';

type Sample = Pick<TestDatabase, 'vendor' | 'url' | 'query'>;

/** Each gives `table|column|type|1 if NOT NULL`, and `table|column|parent|column|on delete|on update`. */
const catalogs: Record<Vendor, { columns: string; foreignKeys: string }> = {
  postgres: {
    columns: `SELECT table_name, column_name, data_type, (is_nullable = 'NO')::int FROM information_schema.columns
      WHERE table_schema = 'public' AND table_name NOT IN (SELECT viewname FROM pg_views WHERE schemaname = 'public') ORDER BY ordinal_position`,
    foreignKeys: `SELECT c.table_name, c.column_name, p.table_name, p.column_name, delete_rule, update_rule FROM information_schema.referential_constraints r
      JOIN information_schema.key_column_usage c USING (constraint_name)
      JOIN information_schema.key_column_usage p ON p.constraint_name = unique_constraint_name AND p.ordinal_position = c.position_in_unique_constraint`,
  },
  mysql: {
    columns: `SELECT table_name, column_name, data_type, is_nullable = 'NO' FROM information_schema.columns WHERE table_schema = database()
      AND table_name NOT IN (SELECT table_name FROM information_schema.views WHERE table_schema = database()) ORDER BY ordinal_position`,
    foreignKeys: `SELECT c.table_name, column_name, c.referenced_table_name, referenced_column_name, delete_rule, update_rule
      FROM information_schema.referential_constraints r JOIN information_schema.key_column_usage c USING (constraint_name)
      WHERE r.constraint_schema = database() AND c.table_schema = database() AND referenced_column_name IS NOT NULL`,
  },
  sqlite: {
    columns: `SELECT m.name, c.name, c.type, "notnull" FROM sqlite_schema m, pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name <> 'sqlite_sequence'`,
    foreignKeys: `SELECT m.name, "from", "table", "to", on_delete, on_update FROM sqlite_schema m, pragma_foreign_key_list(m.name) WHERE m.type = 'table'`,
  },
};

const kinds: [RegExp, Kind][] = [
  [/blob|bytea|geometry/i, 'binary'],
  [/char|text|enum|set/i, 'text'],
  [/real/i, 'float32'],
  [/date|time/i, 'timestamp'],
  [/./, 'decimal'],
];

async function columnsOf({ vendor, query }: Sample) {
  const lines = (await query(catalogs[vendor].columns)).filter((line) => !line.startsWith('_dataportal'));
  return lines.map((line) => line.split('|') as [string, string, string, string]);
}

/** Every value, NOT NULL and key of a database, read as the types of the original say. */
async function contents(database: Sample, original: Sample) {
  const { vendor } = database;
  const tables = new Map<string, TableSpec>();
  for (const [table, name, type] of await columnsOf(original)) {
    if (!tables.has(table)) tables.set(table, { name: table, columns: [], rows: [] });
    tables.get(table)?.columns.push({ name, kind: kinds.find(([pattern]) => pattern.test(type))![1] });
  }
  const values: Record<string, string> = {};
  for (const table of tables.values()) {
    const rows = (await readTable(vendor, standard(vendor, database), table)).map((row) => JSON.stringify(row));
    values[table.name] = `${rows.length} rows, ${createHash('sha256').update(rows.sort().join()).digest('hex')}`;
  }
  // SQLite lists no index for an INTEGER PRIMARY KEY.
  const rowids = `SELECT m.name, 1, c.name FROM sqlite_schema m, pragma_table_info(m.name) c WHERE m.type = 'table' AND pk
    AND NOT EXISTS (SELECT 1 FROM pragma_index_list(m.name) WHERE origin = 'pk')`;
  const indexes = await database.query(`${spellings[vendor].indexes}; ${vendor === 'sqlite' ? rowids : ''}`);
  return {
    values,
    columns: (await columnsOf(database)).map(([table, name, , required]) => `${table}.${name} ${required}`).sort(),
    // MySQL has one meaning for both.
    foreignKeys: (await database.query(catalogs[vendor].foreignKeys))
      .map((key) => key.replaceAll('RESTRICT', 'NO ACTION'))
      .sort(),
    indexes: indexes.filter((index) => !index.startsWith('_dataportal')),
  };
}

type Contents = Awaited<ReturnType<typeof contents>>;

async function expectCopy(to: Sample, original: Sample, { indexes, ...rest }: Contents, lost: string[] = []) {
  const { indexes: found, ...others } = await contents(to, original);
  expect(others).toEqual(rest);
  expect(indexes.filter((index) => !found.includes(index)).sort()).toEqual(lost);
}

const rowsIn = ({ values }: Contents) => Object.values(values).reduce((sum, each) => sum + parseInt(each), 0);
const text = (name: string) => readFileSync(samplePath(name), 'utf8');

describe.skipIf(missing(...vendors, 'samples'))('the public sample databases', () => {
  test('Chinook goes Portal → PostgreSQL → MariaDB → SQLite', async () => {
    const url = samplePath('chinook/Chinook_Sqlite.sqlite');
    const original: Sample = { vendor: 'sqlite', url, query: (sql) => clients.sqlite(url, sql) };
    const expected = await contents(original, original);
    expect([rowsIn(expected), expected.foreignKeys.length]).toEqual([15_607, 11]);

    const port = await freePort();
    const { cli } = await serve(createCli(), ['--portal-http', String(port)]);
    await succeed(cli, ['publish', 'Chinook', '--from', url, '--public']);
    let from = `portal://127.0.0.1:${port}/Chinook`;
    for (const to of vendors.map((vendor) => absentDatabase(vendor))) {
      await succeed(createCli(), ['transfer', '--from', from, '--to', to.url]);
      await expectCopy(to, original, expected);
      from = to.url;
    }
  });

  describe('Sakila', () => {
    let original: TestDatabase, expected: Contents;
    beforeAll(async () => {
      original = await createDatabase('mysql');
      const dump = text('sakila-mysql/sakila-mv-schema.sql') + text('sakila-mysql/sakila-mv-data.sql');
      await original.exec(
        dump.replace(/^(DROP SCHEMA|CREATE SCHEMA|USE) .*$/gm, '').replace(/\bsakila\.(?=[a-z_]+ )/g, ''),
      );
      expected = await contents(original, original);
      expect([rowsIn(expected), expected.foreignKeys.length]).toEqual([47_273, 22]);
    });

    test.each(vendors)('reaches %s', async (vendor) => {
      const to = absentDatabase(vendor);
      const { notes, translated = [] } = await copy(original, to);
      const lost = ['address|0|location', 'film_text|0|title,description'].filter((index) =>
        expected.indexes.includes(index),
      );
      await expectCopy(to, original, expected, vendor === 'mysql' ? [] : lost);
      expect(notes.filter(({ message }) => message.includes('ON UPDATE'))).toEqual([]);
      expect(translated.filter((label) => label.startsWith('view'))).toHaveLength(
        { postgres: 7, mysql: 0, sqlite: 6 }[vendor],
      );
    });
  });

  test.each(vendors)('Northwind reaches %s', async (vendor) => {
    const [original, to] = [
      await databaseWith('postgres', text('northwind-postgres/northwind.sql')),
      absentDatabase(vendor),
    ];
    const expected = await contents(original, original);
    expect([rowsIn(expected), expected.foreignKeys.length]).toEqual([3362, 13]);
    expect((await copy(original, to)).notes).toEqual([]);
    await expectCopy(to, original, expected);
  });
});
