/** Reads a table in ranges of its primary key, in whose order InnoDB stores the rows. */
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch, Slice } from '../../../engine/source.ts';
import { nameSequence } from '../../kit/sql/dialect.ts';
import { columnNamed } from '../../kit/sql/reading.ts';
import type { Reader } from '../../kit/sql/snapshot.ts';
import { dialect, quoted } from './dialect.ts';

/** Types whose constants compare as their index sorts. */
const PLAIN = /^((tiny|small|medium|big)?int|decimal|(var)?(char|binary)|date|timestamp|uuid)/i;
/** Integers that fill less of their span than this are too scattered to be cut by arithmetic. */
const DENSE = 0.25;

/** Selects columns with a `FROM …`. */
type Read = (columns: Column[], rest: string) => AsyncIterable<Batch>;

/** The leading columns of the primary key by which the table can be cut. */
function sliceKey(table: Table): Column[] {
  const { columns = [], sql = '' } = table.primaryKey ?? {};
  // A key on a column's first characters, or in descending order, does not give the rows in the order of its values.
  const key = /\(\d+\)| DESC\b/.test(sql) ? [] : columns.map((name) => columnNamed(table, name));
  const end = key.findIndex(({ native, encoding }) => !PLAIN.test(native) || encoding !== undefined);
  return end < 0 ? key : key.slice(0, end);
}

/** `(a, b) < (1, 2)`, spelt so that the server reads a range of the index. */
function isBefore([column, ...more]: Column[], [value = '', ...rest]: string[]): string {
  const [name, constant] = [quoted((column as Column).name), dialect.literal(value, (column as Column).type)];
  return more.length === 0
    ? `${name} < ${constant}`
    : `(${name} < ${constant} OR (${name} = ${constant} AND ${isBefore(more, rest)}))`;
}

async function firstRow(batches: AsyncIterable<Batch>): Promise<string[] | undefined> {
  const rows: unknown[] = [];
  for await (const batch of batches) rows.push(...decodeRows(batch));
  return rows[0] as string[] | undefined;
}

/** One table's slices. Each ends where a test stops being true, and has only rows that failed the tests before it. */
class KeySlices {
  private readonly key: Column[];
  private readonly ends: Promise<string>[] = [];
  private span?: Promise<[bigint, bigint] | undefined>;

  constructor(
    private readonly table: Table,
    private readonly count: number,
    private readonly read: Read,
  ) {
    this.key = sliceKey(table);
  }

  async conditionOf({ index, count, last = index }: Slice): Promise<string> {
    const isOpenEnded = last === count - 1;
    const known = isOpenEnded ? index : last + 1;
    for (let at = this.ends.length; at < known; at++) this.ends.push(this.findEnd(at));
    const ends = await Promise.all(this.ends.slice(0, known));
    // The server tests each row against the whole condition. Of integers, the two nearest ends say it all.
    const isDense = (await this.span) !== undefined;
    const passed = ends.slice(isDense ? Math.max(index - 1, 0) : 0, index);
    const within = ends.slice(isDense ? last : index);
    return [...passed.map((test) => `NOT (${test})`), isOpenEnded ? 'true' : `(${within.join(' OR ')})`].join(' AND ');
  }

  /** Dense integers are cut by arithmetic. Other keys are counted off from the end before, just ahead of the read. */
  private async findEnd(at: number): Promise<string> {
    const { table, key, count, read } = this;
    const before = this.ends[at - 1];
    const [least, most] = (await (this.span ??= this.denseSpan())) ?? [];
    if (least !== undefined && most !== undefined)
      return isBefore(key.slice(0, 1), [String(least + ((most - least + 1n) * BigInt(at + 1)) / BigInt(count))]);
    const step = Math.ceil((table.estimatedRows ?? 0) / count);
    const order = nameSequence(dialect, table.primaryKey?.columns ?? []);
    const rest = `FROM ${dialect.table(table)} WHERE NOT (${(await before) ?? 'false'}) ORDER BY ${order} LIMIT 1 OFFSET ${step}`;
    const values = await firstRow(read(key, rest));
    return values ? isBefore(key, values) : 'true';
  }

  private async denseSpan(): Promise<[bigint, bigint] | undefined> {
    const [{ table, count, read }, [first]] = [this, this.key];
    if (first?.type.kind !== 'integer') return undefined;
    const [name, from] = [quoted(first.name), dialect.table(table)];
    const ends = `FROM (SELECT min(${name}) AS least_value, max(${name}) AS most_value FROM ${from}) ends`;
    const columns = ['least_value', 'most_value'].map((title) => ({ ...first, name: title }));
    const [least, most] = (await firstRow(read(columns, ends))) ?? [];
    if (!least || !most) return undefined;
    const size = Number(BigInt(most) - BigInt(least) + 1n);
    return size >= count && size * DENSE <= (table.estimatedRows ?? 0) ? [BigInt(least), BigInt(most)] : undefined;
  }
}

/** `isInnoDb` tells the tables whose rows all readers see alike. */
export function keySlices(isInnoDb: (table: Table) => boolean, read: Read): Reader['slices'] {
  const known = new Map<string, KeySlices>();
  return {
    fit: (table) => isInnoDb(table) && sliceKey(table).length > 0,
    conditionOf(table, slice) {
      const { count } = slice;
      const id = `${count} ${table.name}`;
      const slices = known.get(id) ?? new KeySlices(table, count, read);
      known.set(id, slices);
      return slices.conditionOf(slice);
    },
  };
}
