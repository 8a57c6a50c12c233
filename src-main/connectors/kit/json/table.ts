import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, batchOf, linesOf, wholeRows } from '../../../engine/rows/codec.ts';
import type { Batch, ReadRequest } from '../../../engine/source.ts';
import { select } from '../tabular/select.ts';
import { fileTable } from '../tabular/source.ts';
import { RecordColumns, withoutColumns } from './records.ts';

/**
 * JSON records as a table. Its columns are known only after the last record, so the records wait in a file: a line for
 * each, with its values' JSON between tabs, which compact JSON never holds.
 */
export class JsonTable {
  readonly #name: string;
  readonly #file: FileHandle;
  readonly #columns: RecordColumns;
  #rows = 0;

  /** `expected` lists the columns that exist even when no record has them. */
  static async create(name: string, expected?: string): Promise<JsonTable> {
    const path = join(tmpdir(), `dataportal-${randomUUID()}`);
    const file = await open(path, 'ax+', 0o600);
    // Without a name it goes with its handle, however the process ends.
    await unlink(path);
    return new JsonTable(name, file, expected);
  }

  private constructor(name: string, file: FileHandle, expected?: string) {
    this.#name = name;
    this.#file = file;
    this.#columns = new RecordColumns(name, expected);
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
    const columns = this.#columns.describe();
    if (columns.length === 0) throw withoutColumns(this.#name);
    return { ...fileTable(this.#name, columns), estimatedRows: this.#rows };
  }

  read(request: ReadRequest): AsyncIterable<Batch> {
    const wanted = new Set([...request.columns, ...(request.conditions ?? []).map(({ column }) => column)]);
    const columns = this.describe().columns.filter(({ name }) => wanted.has(name));
    const spell = this.#columns.rowSpeller(columns);
    const rowOf = (line: string): string => spell(line.split('\t'));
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

  #lineOf(record: string): string {
    const values = this.#columns.valuesOf(record, ++this.#rows);
    this.#columns.observe(values);
    return values.join('\t');
  }
}
