import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Batch } from '../../../engine/source.ts';
import { Catalog, type SchemaRow } from './catalog.ts';
import { openDatabase } from './connection.ts';
import { profile } from './profile.ts';
import { readRows } from './reader.ts';
import { Scanner } from './scanner.ts';
import { readSpans } from './spans.ts';

async function gathered(batches: AsyncIterable<Batch>) {
  const all = [];
  for await (const batch of batches) all.push(batch);
  return {
    text: Buffer.concat(all.map(({ data }) => data)).toString('latin1'),
    rows: all.reduce((sum, { rows }) => sum + rows, 0),
  };
}

const text = fc.oneof(
  {
    weight: 200,
    arbitrary: fc
      .string({ unit: fc.constantFrom('a', 'é', '😀', '\t', '\n', '\r', '\\', 'N', '\0') })
      .map((each) => Buffer.from(each)),
  },
  {
    weight: 1,
    arbitrary: fc.constantFrom(
      Buffer.from([0xfe]),
      Buffer.from([0x61, 0xff]),
      Buffer.from([0xff, 0xff, 0xff, 0xff, 0xff]),
      Buffer.alloc(5000, 'x'),
    ),
  },
);
const real = fc.oneof(
  fc.double({ noNaN: true }),
  fc.integer({ min: -1e13, max: 1e13 }).map((each) => each / 1e4),
);
const row = fc.tuple(
  fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
  fc.option(text),
  text,
  fc.option(real),
  fc.option(fc.uint8Array().map((each) => Buffer.from(each))),
);

test('spans give the same bytes as the plain reader, and reals read back as they were', async () => {
  const { signal } = new AbortController();
  await fc.assert(
    fc.asyncProperty(
      fc.uniqueArray(row, { selector: ([id]) => id, minLength: 1, maxLength: 400, size: 'max' }),
      async (rows) => {
        const db = openDatabase(':memory:', {});
        db.exec('CREATE TABLE t (id INTEGER PRIMARY KEY, a TEXT, b TEXT NOT NULL, r REAL, x BLOB)');
        const insert = db.prepare('INSERT INTO t VALUES (?, CAST(? AS TEXT), CAST(? AS TEXT), ?, ?)');
        for (const each of rows) insert.run(...each);
        const catalog = new Catalog(db);
        const table = catalog.describe(catalog.find('t') as SchemaRow);
        await profile(db, [{ table, from: 't' }], new Scanner(db, undefined, signal));

        const fast = await gathered(readSpans(db, table.columns, 't', signal));
        expect(fast).toEqual(await gathered(readRows(db, table.columns, 'FROM t', signal)));
        const reals = fast.text.split('\n', rows.length).map((line) => line.split('\t')[3]);
        expect(reals.map((each) => (each === '\\N' ? null : Number(each)))).toEqual(
          db.prepare('SELECT r FROM t').pluck().all(),
        );
        db.close();
      },
    ),
    { seed: 7, numRuns: 30 },
  );
});
