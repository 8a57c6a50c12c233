import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createDatabase, missing } from '../../../../test-support/index.ts';
import { vendors } from '../../../../test-support/transfers.ts';
import { momentBetween, valueOf } from '../../../../test-support/values.ts';
import { copied, routes } from './harness.ts';
import type { ColumnSpec, Kind, TableSpec } from './kinds.ts';
import { expectedRows, quoted, readTable, spellings, standard, tableSql } from './spellings.ts';

const values: Record<Kind, fc.Arbitrary<string>> = {
  boolean: fc.constantFrom('0', '1'),
  int16: valueOf({ kind: 'integer', bytes: 2 }),
  int32: valueOf({ kind: 'integer', bytes: 4 }),
  int64: valueOf({ kind: 'integer', bytes: 8 }),
  uint64: valueOf({ kind: 'integer', bytes: 8, unsigned: true }),
  decimal: valueOf({ kind: 'decimal', precision: 10, scale: 2 }),
  wideDecimal: valueOf({ kind: 'decimal', precision: 38, scale: 18 }),
  float32: valueOf({ kind: 'float', bytes: 4 }),
  float64: valueOf({ kind: 'float', bytes: 8 }),
  varchar: valueOf({ kind: 'text', length: 20 }),
  text: valueOf({ kind: 'text' }),
  binary: valueOf({ kind: 'binary' }).map((value) => value.slice(2)),
  date: valueOf({ kind: 'date' }),
  time: valueOf({ kind: 'time', precision: 6 }),
  duration: valueOf({ kind: 'duration', precision: 6 }),
  timestamp: valueOf({ kind: 'timestamp', precision: 6 }),
  instant: momentBetween('1970-01-01T00:00:01', '2038-01-19T03:14:07', 6),
  uuid: valueOf({ kind: 'uuid' }),
  json: valueOf({ kind: 'json' }),
};

/** A name that all three vendors take. It ends in a number, which keeps it apart from its neighbours. */
const stem = fc.string({ unit: fc.constantFrom(...'aZé中 _-.\'"`$%?:;(\\'), maxLength: 8 });

const column = fc
  .record({
    stem,
    kind: fc.constantFrom(...(Object.keys(values) as Kind[])),
    isRequired: fc.boolean(),
    isIndexed: fc.boolean(),
  })
  .chain((each) => {
    const cell = each.isRequired ? values[each.kind] : fc.option(values[each.kind]);
    return fc.array(cell, { minLength: 30, maxLength: 30 }).map((cells) => ({ ...each, cells }));
  });

const schema = fc.array(
  fc.record({
    stem,
    count: fc.integer({ min: 0, max: 30 }),
    columns: fc.array(column, { minLength: 1, maxLength: 10 }),
  }),
  { minLength: 3, maxLength: 5 },
);

const seed = Number(process.env.DATAPORTAL_TEST_SEED ?? 1);

describe.skipIf(missing(...vendors))('random schemas and values', () => {
  test.each(routes)('go %s → %s and back', async (source, destination) => {
    const property = fc.asyncProperty(schema, async (drafts) => {
      const indexes: string[] = [];
      const tables = drafts.map(({ stem, count, columns }, place): TableSpec => {
        const name = `${stem}${place}`;
        const specs = columns.map((each, at): ColumnSpec => {
          const spec = { name: `${each.stem}${at}`, kind: each.kind, rest: each.isRequired ? 'NOT NULL' : 'NULL' };
          if (each.isIndexed && !/text|binary|json|duration/.test(each.kind))
            indexes.push(`CREATE INDEX i${indexes.length} ON ${quoted(name)} (${quoted(spec.name)}, id);`);
          return spec;
        });
        const parent = quoted(`${drafts[0]?.stem}0`);
        return {
          name,
          columns: [{ name: 'id', kind: 'int32', rest: 'PRIMARY KEY' }, ...specs],
          constraints:
            place > 0 && count <= (drafts[0]?.count ?? 0) ? [`FOREIGN KEY (id) REFERENCES ${parent} (id)`] : [],
          rows: Array.from({ length: count }, (_, row) => [
            String(row),
            ...columns.map(({ cells }) => cells[row] ?? null),
          ]),
        };
      });
      const from = await createDatabase(source);
      await standard(source, from).query([...tables.map((table) => tableSql(source, table)), ...indexes].join('\n'));
      const plainIndexes = async (database: typeof from) =>
        (await database.query(spellings[database.vendor].indexes)).filter((line) => line.endsWith(',id')).sort();

      const there = await copied(from, destination);
      for (const to of [there, await copied(there, source)]) {
        for (const table of tables)
          expect(await readTable(to.vendor, standard(to.vendor, to), table)).toEqual(expectedRows(table));
        expect(await plainIndexes(to)).toEqual(await plainIndexes(from));
        expect(to.notes.filter((note) => /Foreign key|Primary key|renamed/.test(note))).toEqual([]);
      }
    });
    const offset = routes.findIndex(([from, to]) => from === source && to === destination);
    await fc.assert(property, { seed: seed * 10 + offset, numRuns: 3, endOnFailure: true });
  });
});
