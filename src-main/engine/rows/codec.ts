/**
 * The canonical row encoding is PostgreSQL's COPY text format in UTF-8: a tab between values, a newline after each
 * row, `\N` for NULL, and a backslash before `\`, and in `\t \n \r \b \f \v`. Each logical type is spelt so:
 *
 * | type                     | spelling                                                    |
 * | ------------------------ | ----------------------------------------------------------- |
 * | boolean                  | `t`, `f`                                                    |
 * | integer, decimal, float  | `-12.50`; a float also `1.5e-7`; `NaN`, `Infinity`          |
 * | binary                   | `\x00ff`                                                    |
 * | date, time, duration     | `2024-03-10`, `02:30:00.123456`, `-838:59:59`               |
 * | timestamp, instant       | `2024-03-10 02:30:00.123456`; an instant in UTC, with `+00` |
 * | variant                  | `i`, `r`, `t` or `b`, then an integer, float, text or binary |
 *
 * A source gives text that is not UTF-8 as its bytes. A destination that can hold such text gets `\B` and those in hex.
 */
import { isUtf8 } from 'node:buffer';
import type { Batch } from '../source.ts';

export const BATCH_BYTES = 256 * 1024;
export const NULL_FIELD = '\\N';

export type Value = string | null;

const escapes: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };
const unescapes: Record<string, string> = { t: '\t', n: '\n', r: '\r', b: '\b', f: '\f', v: '\v' };

/** For each byte, the letter that follows a backslash in its place, or 0. */
export const BYTE_ESCAPES = Uint8Array.from(
  { length: 256 },
  (_, byte) => escapes[String.fromCharCode(byte)]?.charCodeAt(1) ?? 0,
);

export function encodeField(value: Value): string {
  if (value === null) return NULL_FIELD;
  return /[\\\t\n\r]/.test(value) ? value.replace(/[\\\t\n\r]/g, (char) => escapes[char] ?? char) : value;
}

export function decodeField(field: string): Value {
  if (!field.includes('\\')) return field;
  return field === NULL_FIELD ? null : field.replace(/\\([^])/g, (_, char: string) => unescapes[char] ?? char);
}

/** A batch's rows, still encoded and without their newlines. */
export function linesOf(batch: Batch, encoding: BufferEncoding = 'utf8'): string[] {
  const lines = batch.data.toString(encoding).split('\n');
  lines.pop();
  return lines;
}

export const BYTES_MARK = '\\B';

/** The field for text that is not UTF-8. */
export function bytesField(bytes: Buffer): string {
  return BYTES_MARK + bytes.toString('hex');
}

/** Like `linesOf`, but text that is not UTF-8 is spelt as `bytesField` does, rather than lost. */
export function exactLinesOf(batch: Batch): string[] {
  if (isUtf8(batch.data)) return linesOf(batch);
  const exact = (field: string): string => {
    const bytes = Buffer.from(field, 'latin1');
    return isUtf8(bytes) ? bytes.toString() : bytesField(Buffer.from(decodeField(field) ?? '', 'latin1'));
  };
  return linesOf(batch, 'latin1').map((line) => line.split('\t').map(exact).join('\t'));
}

/** The same rows in valid UTF-8, as `exactLinesOf` spells them. */
export function exactBatch(batch: Batch): Batch {
  return isUtf8(batch.data) ? batch : batchOf(exactLinesOf(batch));
}

export function batchOf(lines: string[], encoding: BufferEncoding = 'utf8'): Batch {
  return { data: Buffer.from(lines.length > 0 ? `${lines.join('\n')}\n` : '', encoding), rows: lines.length };
}

/** The rows of a batch that pass a test, byte for byte. The test gets each row's number, in order. */
export function keepRows(batch: Batch, passes: (row: number) => boolean): Batch {
  const { data } = batch;
  const kept: Buffer[] = [];
  let [rows, keptFrom] = [0, 0];
  for (let row = 0, start = 0; row < batch.rows; row++) {
    const end = data.indexOf(10, start) + 1;
    if (passes(row)) rows++;
    else {
      if (start > keptFrom) kept.push(data.subarray(keptFrom, start));
      keptFrom = end;
    }
    start = end;
  }
  return rows === batch.rows ? batch : { data: Buffer.concat([...kept, data.subarray(keptFrom)]), rows };
}

/** The rows that pass the test which `testFor` makes for their batch. No batch that it gives is empty. */
export async function* filterRows(
  batches: AsyncIterable<Batch>,
  testFor: (batch: Batch) => (row: number) => boolean,
): AsyncGenerator<Batch> {
  for await (const batch of batches) {
    const kept = keepRows(batch, testFor(batch));
    if (kept.rows > 0) yield kept;
  }
}

export async function rowCount(batches: AsyncIterable<Batch>): Promise<number> {
  let rows = 0;
  for await (const batch of batches) rows += batch.rows;
  return rows;
}

export function decodeRows(batch: Batch): Value[][] {
  return linesOf(batch).map((line) => line.split('\t').map(decodeField));
}

export function encodeRows(rows: Value[][]): Batch {
  return batchOf(rows.map((row) => row.map(encodeField).join('\t')));
}

/** Regroups arbitrary chunks of encoded rows into batches of whole rows. */
export async function* wholeRows(chunks: AsyncIterable<Buffer>): AsyncGenerator<Batch> {
  let pending: Buffer[] = [];
  let bytes = 0;
  let rows = 0;
  for await (const chunk of chunks) {
    let end = 0;
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, end)) [end, rows] = [at + 1, rows + 1];
    if (end > 0 && bytes + end >= BATCH_BYTES) {
      const batch = { data: Buffer.concat([...pending, chunk.subarray(0, end)]), rows };
      [pending, bytes, rows] = [[chunk.subarray(end)], chunk.length - end, 0];
      yield batch;
    } else {
      pending.push(chunk);
      bytes += chunk.length;
    }
  }
  if (bytes > 0) yield { data: Buffer.concat(pending), rows };
}
