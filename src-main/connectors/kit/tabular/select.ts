// What SQL does for a database, for sources that have none.
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { Destination, RowSelection } from '../../../engine/destination.ts';
import { type Value, batchOf, decodeField, linesOf, rowCount } from '../../../engine/rows/codec.ts';
import type { Batch, Condition, ReadRequest } from '../../../engine/source.ts';
import { comparable } from '../../../engine/values/comparable.ts';
import { parseDigits, subtract } from '../../../engine/values/numbers.ts';
import { familyOf } from '../../../engine/values/types.ts';

/** Negative if `a` is less than `b`. Text goes by its characters' codes. */
function comparator(type: LogicalType): (a: string, b: string) => number {
  const spell = comparable(type) ?? String;
  const numeric = familyOf(type) === 'number';
  return (a, b) => {
    const [x, y] = [spell(a), spell(b)];
    const [p, q] = numeric ? [parseDigits(x), parseDigits(y)] : [];
    if (x === y) return 0;
    return (p && q ? subtract(p, q).negative : x < y) ? -1 : 1;
  };
}

const orders = { '=': [0], '<>': [-1, 1], '<': [-1], '<=': [-1, 0], '>': [1], '>=': [0, 1] };

function tester({ operator, value = '', orNull = false }: Condition, type: LogicalType): (cell: Value) => boolean {
  if (operator === 'IS NULL') return (cell) => cell === null;
  if (operator === 'IS NOT NULL') return (cell) => cell !== null || orNull;
  const compare = comparator(type);
  return (cell) => (cell === null ? orNull : orders[operator].includes(compare(cell, value)));
}

type Columns = Pick<Column, 'name' | 'type'>[];

function positionIn(all: Columns, name: string): number {
  const position = all.findIndex((column) => column.name === name);
  if (position < 0) throw new DataPortalError('not-found', `The source has no column "${name}".`);
  return position;
}

/** Tells whether a row's encoded cells meet all the conditions. */
export function matcher(all: Columns, conditions: Condition[]): (cells: string[]) => boolean {
  const tests = conditions.map((condition) => {
    const position = positionIn(all, condition.column);
    return { position, test: tester(condition, all[position]!.type) };
  });
  return (cells) => tests.every(({ position, test }) => test(decodeField(cells[position] ?? '')));
}

/** Applies a request's columns, conditions and limit to rows that have all of a table's columns. */
export async function* select(
  batches: AsyncIterable<Batch> | Iterable<Batch>,
  all: Columns,
  { columns, conditions = [], limit = Infinity }: Omit<ReadRequest, 'table'>,
): AsyncGenerator<Batch> {
  const positions = columns.map((name) => positionIn(all, name));
  const matches = matcher(all, conditions);
  const whole =
    conditions.length === 0 && positions.length === all.length && positions.every((each, at) => each === at);
  let left = limit;
  for await (let batch of batches) {
    if (!whole || batch.rows > left) {
      const rows = linesOf(batch).map((line) => line.split('\t'));
      const chosen = rows.filter(matches).slice(0, left);
      batch = batchOf(chosen.map((cells) => positions.map((position) => cells[position]).join('\t')));
    }
    if (batch.rows > 0) yield { data: batch.data, rows: batch.rows };
    if ((left -= batch.rows) <= 0) return;
  }
}

const ROWS_PER_BATCH = 1000;

/** Sorts rows in memory, as a spreadsheet does: NULL is least, and the letter case of text does not count. */
export async function* sorted(
  batches: AsyncIterable<Batch>,
  all: Columns,
  order: { column: string; descending: boolean }[],
): AsyncGenerator<Batch> {
  const keys = order.map(({ column, descending }) => {
    const position = positionIn(all, column);
    const { type } = all[position]!;
    const compare =
      type.kind === 'text' ? new Intl.Collator('en', { sensitivity: 'accent' }).compare : comparator(type);
    return { position, compare, sign: descending ? -1 : 1 };
  });
  const rows: { line: string; values: Value[] }[] = [];
  for await (const batch of batches)
    for (const line of linesOf(batch)) {
      const cells = line.split('\t');
      rows.push({ line, values: keys.map(({ position }) => decodeField(cells[position] ?? '')) });
    }
  rows.sort((a, b) => {
    for (const [at, { compare, sign }] of keys.entries()) {
      const [x = null, y = null] = [a.values[at], b.values[at]];
      const difference = x === null || y === null ? Number(y === null) - Number(x === null) : compare(x, y);
      if (difference !== 0) return sign * difference;
    }
    return 0;
  });
  for (let at = 0; at < rows.length; at += ROWS_PER_BATCH)
    yield batchOf(rows.slice(at, at + ROWS_PER_BATCH).map(({ line }) => line));
}

/** Counts a destination's rows where nothing else can count them. */
export async function countByReading(selections: RowSelection[], read: Destination['readRows']): Promise<number[]> {
  const counts: number[] = [];
  for (const selection of selections) {
    const names = selection.table.columns.map(({ name }) => name);
    counts.push(await rowCount(read(selection, names)));
  }
  return counts;
}
