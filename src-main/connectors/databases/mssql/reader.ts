/** The driver passes decimals through a double and cuts times to milliseconds, so the server spells those as text. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, NULL_FIELD, batchOf, encodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { nativeSpeller, type Speller } from '../../kit/sql/spellers.ts';
import type { ByKind } from '../../kit/sql/type-table.ts';
import { quoted } from './dialect.ts';
import { SHORT_BYTES, baseName, declaredLength } from './types.ts';

/** Without a style, a conversion would cut a time to its minutes and a float to six digits. */
function variantSql(column: string): string {
  const when = (types: string[], sql: string): string =>
    `WHEN CAST(SQL_VARIANT_PROPERTY(${column}, 'BaseType') AS sysname) IN ('${types.join("', '")}') THEN ${sql}`;
  return `CASE ${[
    when(
      ['datetime', 'smalldatetime', 'datetime2', 'datetimeoffset', 'date', 'time'],
      `CONVERT(nvarchar(max), ${column}, 121)`,
    ),
    when(['float', 'real'], `CONVERT(nvarchar(30), CAST(${column} AS float), 3)`),
    when(['money', 'smallmoney'], `CAST(CAST(${column} AS decimal(19,4)) AS nvarchar(30))`),
    when(['binary', 'varbinary'], `CONVERT(nvarchar(max), CAST(${column} AS varbinary(8000)), 1)`),
  ].join(' ')} ELSE CAST(${column} AS nvarchar(max)) END`;
}

function selected({ name, type, native }: Column, keepsOffsets: boolean): string {
  const [column, base] = [quoted(name), baseName(native)];
  if (base === 'sql_variant') return variantSql(column);
  const length = declaredLength(native) ?? Infinity;
  // The server knows its code pages better than the driver does.
  const text = `CAST(${column} AS nvarchar(${length * 2 <= SHORT_BYTES ? length : 'max'}))`;
  const utc = `CONVERT(nvarchar(27), CAST(SWITCHOFFSET(${column}, '+00:00') AS datetime2), 121) + N'+00'`;
  const selections: ByKind<string> = {
    decimal: `CAST(${base.endsWith('money') ? `CAST(${column} AS decimal(19,4))` : column} AS nvarchar(42))`,
    date: `CONVERT(nvarchar(10), ${column}, 23)`,
    time: `CAST(${column} AS nvarchar(16))`,
    timestamp: `CONVERT(nvarchar(27), ${column}, 121)`,
    instant: keepsOffsets ? `CAST(${column} AS nvarchar(34))` : utc,
    binary: base.endsWith('binary') ? column : `CAST(${column} AS varbinary(max))`,
    text,
    json: text,
  };
  return selections[type.kind] ?? column;
}

/** `keepsOffsets` spells instants with their own offsets, for a destination that stores them. */
export function selectList(columns: Column[], keepsOffsets = false): string {
  return columns.map((column) => selected(column, keepsOffsets)).join(', ');
}

/** Half a surrogate pair, which nvarchar takes and UTF-8 has no spelling for. */
const LONE_SURROGATE = /\p{Surrogate}/u;

/** Other vendors may refuse more digits than the type has, even zeros. */
const spellTime: Speller = (value) => (value as string).replace(/(?:\.0+|(\.\d*[1-9])0*) ?(?=$|[+-])| (?=[+-])/, '$1');

function speller({ name, type }: Column): Speller {
  if (['time', 'timestamp', 'instant'].includes(type.kind)) return spellTime;
  if (type.kind !== 'text' && type.kind !== 'json') return nativeSpeller(type) ?? String;
  return (value) => {
    if (!LONE_SURROGATE.test(value as string)) return encodeField(value as string);
    const message = `A value of column "${name}" holds half of a Unicode character. Mend it, or leave the column out.`;
    throw new DataPortalError('failed', message);
  };
}

/** Turns the driver's rows into batches. */
export class Batcher {
  private readonly spellers: Speller[];
  private lines: string[] = [];
  private size = 0;

  constructor(columns: Column[]) {
    this.spellers = columns.map(speller);
  }

  /** Gives a batch when one is full. */
  add(cells: { value: unknown }[]): Batch | undefined {
    const line = cells.map(({ value }, at) => (value === null ? NULL_FIELD : this.spellers[at]?.(value))).join('\t');
    this.lines.push(line);
    return (this.size += line.length + 1) >= BATCH_BYTES ? this.finish() : undefined;
  }

  finish(): Batch {
    const batch = batchOf(this.lines);
    [this.lines, this.size] = [[], 0];
    return batch;
  }
}
