import { Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Column, LogicalType } from '../../../src-shared/schema.ts';
import { batchOf, keepRows, linesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { digestsOf } from './buckets.ts';
import { findDifferences } from './differences.ts';
import { narrowDown } from './narrow.ts';
import { type Matching, type Side, rowSpelling } from './spelling.ts';
import { Spool } from './spool.ts';

const types: LogicalType[] = [
  { kind: 'decimal' },
  { kind: 'text' },
  { kind: 'instant', precision: 6 },
  { kind: 'float', bytes: 8 },
];
const columns = types.map((type, at) => {
  const column: Column = { name: `c${at}`, type, native: type.kind, nullable: true };
  return { from: column, to: column };
});
const spell = rowSpelling(columns, 'source');

function batches(lines: string[], size: number): AsyncIterable<Batch> {
  return Readable.from(
    Array.from({ length: Math.ceil(lines.length / size) }, (_, at) => batchOf(lines.slice(at * size, (at + 1) * size))),
  );
}

/** Each end's rows that the comparison reports, in one spelling. */
async function reported(matching: Matching, sides: Record<Side, AsyncIterable<Batch>>, memory: number) {
  const [spool, found] = [new Spool(memory), { source: [] as string[], destination: [] as string[] }];
  const report = (source?: string, destination?: string) => {
    if (source !== undefined) found.source.push(spell(source));
    if (destination !== undefined) found.destination.push(spell(destination));
  };
  await findDifferences(matching, sides, { spool, memory, report, signal: new AbortController().signal });
  await spool.close();
  return { source: found.source.sort(), destination: found.destination.sort() };
}

function without(lines: string[], others: string[]): string[] {
  const left = others.map(spell);
  return lines
    .map(spell)
    .filter((line) => !left.includes(line) || !left.splice(left.indexOf(line), 1))
    .sort();
}

const values = fc.tuple(
  fc.constantFrom('', '1.0', '1', 'é', 'a\\tb', '\\b', '\b', '\\N'),
  fc.constantFrom(
    '2024-01-01 10:00:10+00',
    '2024-01-01 10:00:10.000',
    '2024-01-01 10:00:10.50+00',
    '2024-01-01 10:00:10.5',
    '\\N',
  ),
  fc.constantFrom('1', '1.0', '10', '1e+20', '1e20', '1.0e2', '1.0e20', '0.1', '\\N'),
);
const spelling = fc.constantFrom('', '.0', '.00');
const pair = fc.record({
  ours: fc.option(values),
  theirs: fc.option(fc.option(values, { freq: 2, nil: 'same' as const })),
  spelling,
  place: fc.nat(),
});

test('finds just the rows that differ, in any order, batches and memory, with or without digests', async () => {
  const settings = fc.record({
    isKeyed: fc.boolean(),
    isShuffled: fc.boolean(),
    isFar: fc.boolean(),
    memory: fc.constantFrom(300, 1e6),
    sizes: fc.tuple(fc.integer({ min: 1, max: 30 }), fc.integer({ min: 1, max: 30 })),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(pair, { maxLength: 150, size: 'max' }),
      settings,
      async (pairs, { isKeyed, isShuffled, isFar, memory, sizes }) => {
        const rows = pairs.map((each, at) => ({ ...each, id: isKeyed ? at * 10 : at % 3 }));
        const source = rows.flatMap(({ id, ours }) => (ours ? [id, ...ours].join('\t') : []));
        const destination = rows
          .toSorted((a, b) => (isShuffled ? a.place - b.place : 0))
          .flatMap(({ id, ours, theirs, spelling: ending }) => {
            const copy = theirs === 'same' ? ours : theirs;
            return copy ? [`${id}${ending}`, ...copy].join('\t') : [];
          });
        const matching = { columns, key: isKeyed ? [0] : [] };
        const [readSource, readCopy] = [() => batches(source, sizes[0]), () => batches(destination, sizes[1])];
        const request = { table: { name: 't' }, columns: columns.map(({ from }) => from.name) };
        const sides = isFar
          ? ((await narrowDown({ matching, request, readCopy, estimatedRows: 1 }, digestsOf(readSource))).batches ?? {
              source: batches([], 1),
              destination: batches([], 1),
            })
          : { source: readSource(), destination: readCopy() };
        expect(await reported(matching, sides, memory)).toEqual({
          source: without(source, destination),
          destination: without(destination, source),
        });
      },
    ),
    { seed: 19, numRuns: 150 },
  );
});

test('gets back in step after a long run of rows that one side lacks', async () => {
  const rows = Array.from({ length: 20_000 }, (_, id) => `${id}\tx\t\\N\t1`);
  const spool = new Spool();
  const pile = spool.pile.bind(spool);
  const piles: { rows: number }[] = [];
  spool.pile = () => piles[piles.push(pile()) - 1] as ReturnType<typeof pile>;
  let extra = 0;
  const surroundings = { spool, memory: 100_000, report: () => extra++, signal: new AbortController().signal };
  await findDifferences(
    { columns, key: [0] },
    { source: batches(rows.slice(3000), 100), destination: batches(rows, 100) },
    surroundings,
  );
  expect(extra).toBe(3000);
  expect(piles.reduce((sum, each) => sum + each.rows, 0)).toBeLessThan(4000);
});

test('keeps some rows of a batch byte for byte', () => {
  const row = fc
    .uint8Array({ maxLength: 5 })
    .map((bytes) => Buffer.from(bytes).toString('latin1').replaceAll('\n', ''));
  fc.assert(
    fc.property(fc.array(fc.tuple(row, fc.boolean())), (rows) => {
      const kept = keepRows(
        batchOf(
          rows.map(([line]) => line),
          'latin1',
        ),
        (at) => Boolean(rows[at]?.[1]),
      );
      const expected = rows.flatMap(([line, passes]) => (passes ? [line] : []));
      expect([linesOf(kept, 'latin1'), kept.rows]).toEqual([expected, expected.length]);
    }),
    { seed: 19 },
  );
});
