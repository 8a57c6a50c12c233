/**
 * The odbc package makes a double of every decimal, and cuts a value short in silence at the size that the driver
 * declares for it, or at a NUL. So each column is selected in a form that arrives whole, or with its length.
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { BATCH_BYTES, NULL_FIELD, batchOf, encodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import type { Misfit } from '../../../engine/values/convert.ts';
import { formatDigits, isNonFinite, parseDigits, shortestFloat32 } from '../../../engine/values/numbers.ts';

export interface Field {
  /** The value, and whatever else `spell` needs. */
  sql: string[];
  /** The value is fetched in parts, which most drivers allow only after the last column that is not. */
  isLast?: boolean;
  /** Is not called for NULL. */
  spell(value: unknown, extra: unknown): string | Misfit;
}

function spellBytes(value: unknown): string {
  return `\\x${Buffer.from(value as ArrayBuffer).toString('hex')}`;
}

export function spellFloat(bytes: number): Field['spell'] {
  return (value) => {
    if (Number.isNaN(Number(value)) && String(value) !== 'NaN') return { cause: 'is not a number' };
    return bytes === 4 ? shortestFloat32(String(value)) : String(Number(value));
  };
}

/** Systems write `.5`, `0,5` and `5E-1`. Trailing zeros stay. */
export function spellNumber(value: unknown): string | Misfit {
  const text = String(value).trim().replace(',', '.');
  if (isNonFinite(text) || /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text)) return text;
  const digits = parseDigits(text);
  return digits ? formatDigits(digits) : { cause: 'is not a number' };
}

/** Text that came with its length, in characters or in bytes. */
export function spellWhole(value: unknown, length: unknown): string | Misfit {
  const text = String(value);
  const isWhole = Number(length ?? 0) <= text.length || Number(length) === Buffer.byteLength(text);
  return isWhole
    ? text
    : { cause: 'is only the start of the value, which is longer than its driver says or holds a NUL' };
}

/** Bytes, raw or in hex, that may have come with their number. */
export function spellWholeBytes(value: unknown, length: unknown): string | Misfit {
  const text = typeof value === 'string' ? `\\x${value.toLowerCase()}` : spellBytes(value);
  const isWhole = length === undefined || text.length === 2 + 2 * Number(length);
  return isWhole && !/[^\da-f]/.test(text.slice(2)) ? text : { cause: 'is not the bytes that the source holds' };
}

/** What is selected, in order: each as a field's number, and the number within its `sql`. */
function layoutOf(fields: Field[]): [field: number, part: number][] {
  const rank = ([field, part]: [number, number]): number => Number(part === 0 && fields[field]?.isLast === true);
  return fields
    .flatMap(({ sql }, field) => sql.map((_, part): [number, number] => [field, part]))
    .sort((a, b) => rank(a) - rank(b));
}

export function selectList(fields: Field[]): string {
  return layoutOf(fields)
    .map(([field, part]) => fields[field]?.sql[part])
    .join(', ');
}

export async function* batchesOf(
  blocks: AsyncIterable<unknown[][]>,
  fields: Field[],
  about: { table: string; columns: Column[]; limit?: number },
): AsyncGenerator<Batch> {
  const { table, columns, limit = Infinity } = about;
  let [lines, length, count] = [[] as string[], 0, 0];
  const places = fields.map((): number[] => []);
  for (const [at, [field, part]] of layoutOf(fields).entries()) places[field]![part] = at;
  for await (const rows of blocks) {
    for (const row of rows.slice(0, limit - count)) {
      count++;
      const values = fields.map((field, column) => {
        const [at = 0, extraAt] = places[column]!;
        const [value, extra] = [row[at] as string | number | null, extraAt === undefined ? undefined : row[extraAt]];
        if (value === null) return NULL_FIELD;
        const text = field.spell(value, extra);
        if (typeof text === 'string') return encodeField(text);
        const message = `Table "${table}", column "${columns[column]?.name}", row ${count}: ${shown(String(value))} ${text.cause}. Convert the column in a query, or ignore it.`;
        throw new DataPortalError('value', message, { tables: [table] });
      });
      length += lines[lines.push(values.join('\t')) - 1]!.length + 1;
      if (length < BATCH_BYTES) continue;
      yield batchOf(lines);
      [lines, length] = [[], 0];
    }
    if (count >= limit) break;
  }
  if (lines.length > 0) yield batchOf(lines);
}
