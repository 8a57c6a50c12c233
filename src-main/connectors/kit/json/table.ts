import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { counted, shown } from '../../../../src-shared/wording.ts';
import { BATCH_BYTES, batchOf, linesOf, NULL_FIELD, wholeRows } from '../../../engine/rows/codec.ts';
import type { Batch, ReadRequest } from '../../../engine/source.ts';
import { select } from '../tabular/select.ts';
import { fileColumn, fileTable } from '../tabular/source.ts';
import { JsonColumn, speller } from './column.ts';
import { membersOf, outsideStrings, unquoted } from './text.ts';

const MAX_COLUMNS = 2000;

/**
 * JSON records as a table. Its columns are known only after the last record, so the records wait in a file: a line for
 * each, with its values' JSON between tabs, which compact JSON never holds.
 */
export class JsonTable {
  readonly #name: string;
  readonly #file: FileHandle;
  readonly #positions = new Map<string, number>();
  readonly #columns: JsonColumn[] = [];
  #rows = 0;

  /** `expected` are columns that exist even when no record has them. */
  static async create(name: string, expected: string[]): Promise<JsonTable> {
    const path = join(tmpdir(), `dataportal-${randomUUID()}`);
    const file = await open(path, 'ax+', 0o600);
    // Without a name it goes with its handle, however the process ends.
    await unlink(path);
    return new JsonTable(name, file, expected);
  }

  private constructor(name: string, file: FileHandle, expected: string[]) {
    this.#name = name;
    this.#file = file;
    for (const column of expected) this.#positionOf(column);
  }

  get rows(): number {
    return this.#rows;
  }

  /** Each record is valid JSON. One that is no object fills the column `value`. */
  async add(records: string[]): Promise<void> {
    await this.#file.appendFile(batchOf(records.map((record) => this.#lineOf(record))).data).catch((cause: Error) => {
      throw new DataPortalError('failed', `The records cannot be kept in ${tmpdir()}: ${cause.message}.`, { cause });
    });
  }

  describe(): Table {
    if (this.#columns.length === 0) {
      const problem = `"${this.#name}" has no values, so its columns are unknown and nothing was changed`;
      throw new DataPortalError(
        'not-found',
        `${problem}. To load an empty result, name them in the setting "Columns".`,
      );
    }
    const columns = this.#columns.map((column) => fileColumn({ name: column.name, type: column.type() }));
    return { ...fileTable(this.#name, columns), estimatedRows: this.#rows };
  }

  read(request: ReadRequest): AsyncIterable<Batch> {
    const wanted = new Set([...request.columns, ...(request.conditions ?? []).map(({ column }) => column)]);
    const columns = this.describe().columns.filter(({ name }) => wanted.has(name));
    const readers = columns.map(({ name, type }) => ({ position: this.#positionOf(name), spell: speller(type) }));
    const rowOf = (line: string): string => {
      const values = line.split('\t');
      return readers.map(({ position, spell }) => (values[position] ? spell(values[position]) : NULL_FIELD)).join('\t');
    };
    async function* typed(lines: AsyncIterable<Batch>): AsyncGenerator<Batch> {
      for await (const batch of lines) yield batchOf(linesOf(batch).map(rowOf));
    }
    return select(typed(wholeRows(this.#chunks())), columns, request);
  }

  close(): Promise<void> {
    return this.#file.close();
  }

  async *#chunks(): AsyncGenerator<Buffer> {
    for (let position = 0; ;) {
      const { buffer, bytesRead } = await this.#file.read({ buffer: Buffer.allocUnsafe(BATCH_BYTES), position });
      if (bytesRead === 0) return;
      position += bytesRead;
      yield buffer.subarray(0, bytesRead);
    }
  }

  #positionOf(key: string): number {
    const known = this.#positions.get(key);
    if (known !== undefined) return known;
    if (this.#columns.length === MAX_COLUMNS) {
      const problem = `The records of "${this.#name}" have more than ${counted(MAX_COLUMNS, 'column')}`;
      throw new DataPortalError('failed', `${problem}. Check that they are records, and not a map of them.`);
    }
    this.#positions.set(key, this.#columns.length);
    return this.#columns.push(new JsonColumn(key || '_')) - 1;
  }

  #lineOf(record: string): string {
    const row = ++this.#rows;
    const values: string[] = [];
    for (const [key, json] of record.startsWith('{') ? membersOf(record) : [['value', record] as const]) {
      const position = this.#positionOf(key);
      if (values[position] !== undefined)
        throw new DataPortalError('value', `Record ${row} has ${shown(key)} twice, in "${this.#name}".`);
      if (json.startsWith('"') && json.includes('\\u') && /\p{Cs}/u.test(unquoted(json)))
        throw new DataPortalError(
          'value',
          `${shown(key)} of record ${row} in "${this.#name}" holds half of a character.`,
        );
      const isNested = json.startsWith('{') || json.startsWith('[');
      values[position] =
        json === 'null' ? '' : isNested ? outsideStrings(json, (text) => text.replace(/\s+/g, '')) : json;
      if (json !== 'null') this.#columns[position]?.add(json);
    }
    return values.join('\t');
  }
}
