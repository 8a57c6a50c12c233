import { hash } from 'node:crypto';
import type { TableComparison } from '../../../src-shared/report.ts';
import { counted, shortened, shown } from '../../../src-shared/wording.ts';
import { type ColumnPlan, type TablePlan, loadedColumns } from '../plan/types.ts';
import { NULL_FIELD, decodeField, encodeField, exactLinesOf } from '../rows/codec.ts';
import type { Batch } from '../source.ts';
import { comparable } from '../values/comparable.ts';
import { plainJson } from '../values/json.ts';
import { plainNumber } from '../values/numbers.ts';
import { trimFraction } from '../values/times.ts';
import { hasClock, holds } from '../values/types.ts';
import { sameAtAGlance } from './glance.ts';

type Reader = () => AsyncIterable<Batch>;
export type Side = 'source' | 'destination';
type Compared = Pick<TablePlan, 'source' | 'columns'>;

const BUCKETS = 1 << 16;
/** The most rows of each side that are held to find the ones that differ. */
const HELD_ROWS = 20_000;
const NAMED_ROWS = 5;

function normaliser({ from, to }: ColumnPlan, side: Side): ((field: string) => string) | undefined {
  if (from.type.kind === 'text' && from.type.padded && to.type.kind === 'text') return comparable(from.type);
  if (hasClock(from.type) && ['text', 'variant'].includes(to.type.kind)) return trimFraction;
  // A JSON type may store a document in a form of its own.
  if (to.type.kind === 'json' && (to.native !== from.native || from.reparsed))
    return (field) => encodeField(plainJson(decodeField(field) ?? ''));
  const normalise = comparable(to.type);
  if (!normalise || to.type.kind !== 'float' || side === 'destination' || holds(to.type, from.type)) return normalise;
  // A number that the float would round must not pass for the rounded one.
  if (from.type.kind !== 'float') return plainNumber;
  return (field) =>
    Math.fround(Number(field)) === Number(field) ? normalise(field) : plainNumber(String(Number(field)));
}

/** Gives equal rows one spelling, whichever end they come from. */
export function rowSpelling(columns: ColumnPlan[], side: Side): (line: string) => string {
  const steps = columns.flatMap((column, at) => {
    const normalise = normaliser(column, side);
    return normalise ? [{ at, normalise }] : [];
  });
  return (line) => {
    // These two escapes are optional: some writers use them and others leave the characters as they are.
    const fields = /\\[bfv]/.test(line)
      ? line.split('\t').map((field) => encodeField(decodeField(field)))
      : line.split('\t');
    for (const { at, normalise } of steps) {
      const field = fields[at] ?? NULL_FIELD;
      if (field !== NULL_FIELD) fields[at] = normalise(field);
    }
    return fields.join('\t');
  };
}

function word(digest: string, at: number): number {
  return (
    digest.charCodeAt(at) |
    (digest.charCodeAt(at + 1) << 8) |
    (digest.charCodeAt(at + 2) << 16) |
    (digest.charCodeAt(at + 3) << 24)
  );
}

function digestOf(text: string): string {
  return hash('sha256', text, 'binary');
}

/** Compares two streams of rows in any order, in bounded memory. */
class Comparison {
  private readonly columns: ColumnPlan[];
  private readonly key: number[];

  constructor(
    plan: Compared,
    private readonly readers: Record<Side, Reader>,
  ) {
    this.columns = loadedColumns(plan);
    const key = plan.source.primaryKey?.columns.map((name) => this.columns.findIndex(({ from }) => from.name === name));
    this.key = key && !key.includes(-1) ? key : [];
  }

  /** For each bucket of rows: their number, and three sums over their hashes. */
  async sums(side: Side): Promise<{ rows: number; sums: Int32Array }> {
    const sums = new Int32Array(BUCKETS * 4);
    let rows = 0;
    await this.each(side, (row, digest) => {
      const at = this.bucketOf(row, digest) * 4;
      for (let lane = 0; lane < 4; lane++)
        sums[at + lane] = (sums[at + lane] ?? 0) + (lane === 0 ? 1 : word(digest, lane * 4));
      rows++;
    });
    return { rows, sums };
  }

  /** Sentences about the rows in some buckets that only one side has. */
  async differences(buckets: Set<number>): Promise<string[]> {
    const surplus = new Map<string, { count: number; fields: string[] }>();
    for (const side of ['source', 'destination'] as const) {
      await this.each(side, (row, digest) => {
        if (!buckets.has(this.bucketOf(row, digest))) return;
        const entry = surplus.get(digest) ?? { count: 0, fields: row.split('\t').map(remembered) };
        entry.count += side === 'source' ? 1 : -1;
        if (entry.count === 0) surplus.delete(digest);
        else surplus.set(digest, entry);
      });
    }
    const byName = new Map<string, { ours?: string[]; theirs?: string[] }>();
    for (const { count, fields } of surplus.values()) {
      const name = this.nameOf(fields);
      byName.set(name, { ...byName.get(name), [count > 0 ? 'ours' : 'theirs']: fields });
    }
    return [...byName]
      .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }))
      .slice(0, NAMED_ROWS)
      .map(([name, { ours, theirs }]) => {
        if (!theirs) return `The row ${name} is missing from the destination.`;
        if (!ours) return `The row ${name} is only in the destination.`;
        const changed = this.columns.flatMap(({ from }, at) =>
          ours[at] === theirs[at]
            ? []
            : [`"${from.name}" is ${valueAt(ours, at)} in the source and ${valueAt(theirs, at)} in the destination`],
        );
        return `In the row ${name}, ${changed.slice(0, 3).join('; ')}.`;
      });
  }

  private nameOf(fields: string[]): string {
    if (this.key.length === 0)
      return `(${fields
        .filter((_, at) => !this.columns[at]?.from.implicit)
        .slice(0, 8)
        .map((_, at) => valueAt(fields, at))
        .join(', ')})`;
    return `with ${this.key.map((at) => `${this.columns[at]?.from.name} = ${valueAt(fields, at)}`).join(', ')}`;
  }

  /** Two versions of one row fall in one bucket, as long as it has a key. */
  private bucketOf(row: string, digest: string): number {
    if (this.key.length === 0) return word(digest, 0) & (BUCKETS - 1);
    const fields = row.split('\t', Math.max(...this.key) + 1);
    let mixed = 0;
    for (const at of this.key) {
      const field = fields[at] ?? '';
      for (let position = 0; position < field.length; position++)
        mixed = Math.imul(mixed + field.charCodeAt(position), 0x9e3779b1);
    }
    return mixed >>> 16;
  }

  private async each(side: Side, visit: (row: string, digest: string) => void): Promise<void> {
    const spell = rowSpelling(this.columns, side);
    for await (const batch of this.readers[side]()) {
      for (const line of exactLinesOf(batch)) {
        const row = spell(line);
        visit(row, digestOf(row));
      }
    }
  }
}

/** A field cut short, and copied so that it does not keep its whole batch in memory. */
function remembered(field: string): string {
  return Buffer.from(field.length > 200 ? shortened(field, 200) + digestOf(field) : field).toString();
}

function valueAt(fields: string[], at: number): string {
  return shown(decodeField(fields[at] ?? NULL_FIELD));
}

/** Both readers give the plan's loaded columns, spelt for the destination's types. */
export async function compareRows(
  plan: Compared,
  source: Reader,
  destination: Reader,
): Promise<Omit<TableComparison, 'source' | 'destination'>> {
  const rows = await sameAtAGlance(loadedColumns(plan), source, destination);
  if (rows !== undefined) return { sourceRows: rows, destinationRows: rows, differences: [] };

  const comparison = new Comparison(plan, { source, destination });
  const [ours, theirs] = await Promise.all([comparison.sums('source'), comparison.sums('destination')]);
  const buckets = new Set<number>();
  const isSame = Buffer.from(ours.sums.buffer).equals(Buffer.from(theirs.sums.buffer));
  for (let at = 0, held = 0; !isSame && at < BUCKETS * 4 && held < HELD_ROWS; at++) {
    const bucket = at >> 2;
    if (ours.sums[at] === theirs.sums[at] || buckets.has(bucket)) continue;
    buckets.add(bucket);
    held += Math.max(ours.sums[bucket * 4] ?? 0, theirs.sums[bucket * 4] ?? 0);
  }
  const differences = isSame ? [] : await comparison.differences(buckets);
  if (ours.rows !== theirs.rows)
    differences.unshift(`The source has ${counted(ours.rows, 'row')} and the destination ${theirs.rows}.`);
  if (!isSame && differences.length === 0) differences.push('The rows differ, and changed between two reads.');
  return { sourceRows: ours.rows, destinationRows: theirs.rows, differences };
}
