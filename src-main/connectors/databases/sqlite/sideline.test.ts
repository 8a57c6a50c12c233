import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, dirname } from 'node:path';
import { expect, test } from 'vitest';
import { absentDatabase, missing, type TestDatabase } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf, numbers } from '../../../../test-support/transfers.ts';
import { LARGE_ROWS } from '../../kit/sql/staging.ts';

const SOURCE = `
  CREATE TABLE side (id serial PRIMARY KEY, name text UNIQUE, at timestamp, price numeric(8, 2));
  INSERT INTO side SELECT n, E'é\\t' || n, '2024-01-01'::date + n * interval '0.5 s', nullif(n % 9, 0) / 4.0 FROM ${numbers('postgres', LARGE_ROWS)};
  CREATE TABLE second (code text PRIMARY KEY, n int); INSERT INTO second SELECT md5(name), nullif(id, 7) FROM side;
  CREATE TABLE wide (side int REFERENCES side, a int, b int, c int, d int, e int, f int);
  INSERT INTO wide SELECT id, 1 FROM side; ANALYZE`;

const contentOf = (database: TestDatabase) =>
  database.query(`PRAGMA integrity_check; SELECT * FROM sqlite_sequence; SELECT sql FROM sqlite_schema ORDER BY name;
    SELECT hex(sha3_query('SELECT * FROM side; SELECT rowid, * FROM second; SELECT rowid, * FROM wide'))`);

test.skipIf(missing('postgres', 'sqlite') || availableParallelism() < 2)(
  'tables that another thread loads arrive, and fail, as they do on one stream',
  async () => {
    const from = await databaseWith('postgres', SOURCE);
    const [aside, plain] = [absentDatabase('sqlite'), absentDatabase('sqlite')];
    const stages: string[] = [];
    const result = await copy(
      from,
      aside,
      {},
      {
        onProgress: (event) => event.type === 'table' && stages.push(`${event.table} ${event.stage}`),
      },
    );
    for (const table of ['side', 'second'])
      expect(stages.indexOf(`${table} loading`)).toBeLessThan(stages.indexOf('wide indexing'));
    const reference = await copy(from, plain, { streams: 1 });
    expect([result.tables, result.notes]).toEqual([reference.tables, reference.notes]);
    const content = await contentOf(plain);
    expect(await contentOf(aside)).toEqual(content);

    await copy(from, aside);
    const shapes = { side: { columns: { price: { nullable: false } } } };
    expect(await failureOf(copy(from, aside, { shapes }))).toMatchObject({ kind: 'value', tables: ['side'] });
    const later = { second: { columns: { n: { nullable: false } } } };
    expect(await failureOf(copy(from, aside, { shapes: later }))).toMatchObject({ kind: 'value', tables: ['second'] });
    await aside.exec('CREATE UNIQUE INDEX mine ON side (at)');
    await from.exec("UPDATE side SET at = '2000-01-01' WHERE id < 3");
    expect((await failureOf(copy(from, aside))).message).toMatch(/"mine".*cannot be kept/);
    await aside.exec('DROP INDEX mine');
    expect(await contentOf(aside)).toEqual(content);
    expect(readdirSync(dirname(aside.url))).toEqual([basename(aside.url)]);
  },
);
