// Finds the columns whose values can all be read as numbers, but are codes, lists or text.
import { shown } from '../../../../src-shared/wording.ts';
import { decodeField, linesOf } from '../../../engine/rows/codec.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';
import type { Decision } from './columns.ts';
import type { Block } from './grid.ts';
import type { NumberTally } from './numbers.ts';
import type { Observer } from './observer.ts';
import type { Reading } from './profile.ts';
import { scratchDatabase } from './repeats.ts';

interface NumberColumn {
  position: number;
  reading: Reading;
  tally: NumberTally;
}

/** For each column that has them: two spellings of one number. */
async function findMerging(columns: NumberColumn[], blocks: AsyncIterable<Block>): Promise<Map<number, string[]>> {
  const found = new Map<number, string[]>();
  const db = scratchDatabase(
    'CREATE TABLE seen (position INT, value TEXT, text TEXT, PRIMARY KEY (position, value)) WITHOUT ROWID',
  );
  try {
    const first = db
      .prepare<[number, string, string], string>(
        'INSERT INTO seen VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET text = text RETURNING text',
      )
      .pluck();
    for await (const block of blocks) {
      const rows = linesOf(block).map((line) => line.split('\t'));
      for (const { position, reading } of columns.filter((column) => !found.has(column.position))) {
        for (const field of new Set(rows.map((cells) => cells[position]!))) {
          const text = decodeField(field)?.trim() ?? '';
          const value = reading.read(text);
          const other =
            value === undefined ? text : first.get(position, plainNumber(value).replace(/^-0$/, '0'), text)!;
          if (other !== text && !found.has(position)) found.set(position, [other, text]);
        }
      }
      if (found.size === columns.length) break;
    }
    return found;
  } finally {
    db.close();
  }
}

/**
 * By position: why a column of numbers should stay text. `decisions` has no entry for a column whose type is given.
 * The table's `blocks` are read only where two spellings may have one value.
 */
export async function findCodes(
  decisions: (Decision | undefined)[],
  { profiles, marked }: Observer,
  blocks: () => AsyncIterable<Block>,
): Promise<Map<number, string>> {
  const reasons = new Map<number, string>();
  const all = decisions.flatMap((decision, position): NumberColumn[] =>
    decision?.numbers ? [{ position, reading: decision.numbers, tally: decision.numbers.tally as NumberTally }] : [],
  );
  const remaining = (): NumberColumn[] => all.filter(({ position }) => !reasons.has(position));

  const hasUnmarked = ({ position }: NumberColumn): boolean =>
    profiles[position]!.values - profiles[position]!.unplain > marked[position]!;
  for (const column of all.filter(({ position }) => marked[position]! > 0)) {
    const { unplain } = profiles[column.position]!;
    if (hasUnmarked(column)) reasons.set(column.position, 'some of its numbers are marked as text, and others are not');
    else if (unplain === 0 && all.some(hasUnmarked))
      reasons.set(column.position, 'its numbers are marked as text, unlike those of other columns');
  }

  const unsure = remaining().filter(({ tally }) => tally.mayMerge);
  for (const [position, spellings] of unsure.length > 0 ? await findMerging(unsure, blocks()) : [])
    reasons.set(position, `${spellings.map(shown).join(' and ')} would become one number`);

  const fractions = (mark: string): NumberColumn[] =>
    remaining().filter(({ reading, tally }) => reading.conventions.decimalMark === mark && tally.scale > 0);
  if (fractions('point').length > 0) {
    for (const { position } of fractions('comma').filter(({ tally }) => !tally.isGrouped))
      reasons.set(position, 'it has commas where other columns have decimal points, and may hold lists');
  }
  return reasons;
}
