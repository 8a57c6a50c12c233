import { isUtf8 } from 'node:buffer';
import { createReadStream, createWriteStream } from 'node:fs';
import { rename } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { counted } from '../../../../src-shared/wording.ts';
import { BATCH_BYTES, decodeField, decodeRows, encodeRows, type Value, wholeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { Refusal } from '../../portal/index.ts';
import type { Extracted, Row } from './api.ts';

export async function writeRows(file: string, batches: AsyncIterable<Batch>): Promise<void> {
  async function* bytes(): AsyncGenerator<Buffer> {
    for await (const { data } of batches) yield data;
  }
  await pipeline(bytes, createWriteStream(file, { mode: 0o600 }));
}

/**
 * The rows of a file that a script may have rewritten, spelt canonically again. A byte order mark, Windows line ends,
 * empty lines and a last line without its end are all taken as an editor leaves them.
 */
export async function* readRows(file: string, width: number): AsyncGenerator<Batch> {
  const fault = (problem: string): Refusal =>
    new Refusal('failed', `The agent's script left a file that cannot be loaded: ${problem}.`);
  const decoder = new TextDecoder();
  let number = 0;
  for await (const { data } of wholeRows(createReadStream(file, { highWaterMark: BATCH_BYTES }))) {
    if (!isUtf8(data)) throw fault('it is not UTF-8');
    const lines = decoder.decode(data, { stream: true }).split(/\r?\n/);
    if (lines.at(-1) === '') lines.pop();
    const rows = lines.flatMap((line): Value[][] => {
      const cells = line.split('\t');
      number++;
      if (cells.length === width) return [cells.map(decodeField)];
      if (line === '') return [];
      throw fault(`line ${number} has ${counted(cells.length, 'value')}, and there are ${counted(width, 'column')}`);
    });
    if (rows.length > 0) yield encodeRows(rows);
  }
}

export async function editRows(
  file: string,
  columns: string[],
  edit: Parameters<Extracted['editRows']>[0],
): Promise<void> {
  const known = new Set(columns);
  function valuesOf(row: Row | undefined): Value[] {
    // A forgotten `return` must not drop every row.
    if (!row) throw new Refusal('failed', "In the agent's script, editRows must answer with the row, or with null.");
    const other = Object.keys(row).find((name) => !known.has(name)) ?? columns.find((name) => row[name] === undefined);
    if (other === undefined) return columns.map((name) => (row[name] === null ? null : String(row[name])));
    throw new Refusal('failed', `In the agent's script, editRows cannot add or remove the column "${other}".`);
  }
  async function* edited(): AsyncGenerator<Batch> {
    for await (const batch of readRows(file, columns.length)) {
      const rows: Value[][] = [];
      for (const values of decodeRows(batch)) {
        const row = await edit(Object.fromEntries(columns.map((name, at) => [name, values[at] ?? null])));
        if (row !== null) rows.push(valuesOf(row));
      }
      yield encodeRows(rows);
    }
  }
  await writeRows(`${file}.edited`, edited());
  await rename(`${file}.edited`, file);
}
