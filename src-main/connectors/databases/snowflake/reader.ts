/** The server spells every value, since the driver passes numbers through a double and keeps only milliseconds. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, type Value, batchOf, encodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { ByKind } from '../../kit/sql/type-table.ts';

const [DAY, CLOCK] = ['YYYY-MM-DD', 'HH24:MI:SS.FF9'];

function textSql({ name, type, native }: Column): string {
  const column = doubleQuoted(name);
  if (/^GEO/i.test(native)) return `ST_ASEWKT(${column})`;
  const texts: ByKind<string> = {
    // Without a format, a float is printed with ten digits. TME gives seventeen.
    float: `IFF(ABS(${column}) < CAST('inf' AS FLOAT), TO_VARCHAR(${column}, 'TME'), TO_VARCHAR(${column}))`,
    binary: `HEX_ENCODE(${column}, 0)`,
    date: `TO_VARCHAR(${column}, '${DAY}')`,
    time: `TO_VARCHAR(${column}, '${CLOCK}')`,
    timestamp: `TO_VARCHAR(${column}, '${DAY} ${CLOCK}')`,
    instant: `TO_VARCHAR(CONVERT_TIMEZONE('UTC', ${column}), '${DAY} ${CLOCK}')`,
    // The cast takes the element types off a vector, a map or a structured value, which TO_JSON refuses.
    json: `TO_JSON(CAST(${column} AS ${/^(ARRAY|OBJECT)/i.exec(native)?.[0] ?? 'VARIANT'}))`,
  };
  return texts[type.kind] ?? `TO_VARCHAR(${column})`;
}

export function selectList(columns: Column[]): string {
  // Names of their own keep the texts from standing in for the columns in a filter.
  return columns.map((column, at) => `${textSql(column)} AS "_dataportal_${at}"`).join(', ');
}

const specialFloats: Record<string, string> = { nan: 'NaN', inf: 'Infinity', '-inf': '-Infinity' };

function floatOf(text: string): string {
  const float = Number(text);
  if (Number.isFinite(float)) return Object.is(float, -0) ? '-0' : String(float);
  const special = specialFloats[text.toLowerCase()];
  if (special) return special;
  throw new DataPortalError('value', `Snowflake printed a FLOAT as "${text}", which is no double.`);
}

const withoutZeros = (text: string): string => text.replace(/\.?0{0,9}$/, '');

const SPELLINGS: ByKind<(text: string) => string> = {
  boolean: (text) => text.charAt(0),
  float: floatOf,
  binary: (text) => `\\x${text}`,
  time: withoutZeros,
  timestamp: withoutZeros,
  instant: (text) => `${withoutZeros(text)}+00`,
};

function spelling({ type }: Column): (text: string) => string {
  return type.kind === 'decimal' && type.precision === undefined ? plainNumber : (SPELLINGS[type.kind] ?? String);
}

/** `rows` answer a `selectList`. Fewer than `expected` of them are an error. */
export async function* batchesOf(
  columns: Column[],
  rows: AsyncIterable<Value[]>,
  expected: number,
): AsyncGenerator<Batch> {
  const spellings = columns.map(spelling);
  let [lines, size, count] = [[] as string[], 0, 0];
  for await (const row of rows) {
    const line = spellings
      .map((spell, at) => {
        const text = row[at] ?? null;
        return encodeField(text === null ? null : spell(text));
      })
      .join('\t');
    lines.push(line);
    count++;
    if ((size += line.length + 1) < BATCH_BYTES) continue;
    yield batchOf(lines);
    [lines, size] = [[], 0];
  }
  if (count !== expected) throw new DataPortalError('interrupted', `Snowflake sent ${count} of ${expected} rows.`);
  if (lines.length > 0) yield batchOf(lines);
}
