import type { DuckDBBlobValue, DuckDBConnection } from '@duckdb/node-api';
import pLimit from 'p-limit';
import { cancelled, DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { roundsOf, sendInTurn } from '../../kit/sql/rounds.ts';
import { Refusal, RolledBack, type SqlSession } from '../../kit/sql/vendor.ts';
import { loadingSql, readingSql } from './rows.ts';

/** Each INSERT is planned anew, so it takes several batches. */
const INSERT_BYTES = 16 * BATCH_BYTES;

/** By how a message starts. Those that are listed refuse a statement for what it is, or for its rows. */
const REFUSALS: [RegExp, ErrorKind][] = [
  [/^(Conversion|Out of Range|Invalid Input) Error|^Constraint Error: NOT NULL/, 'value'],
  [/^(Constraint|Dependency) Error|constraint violation/i, 'constraint'],
  [/^Catalog Error: .* does not exist/, 'not-found'],
  [/^Permission Error/, 'privilege'],
  [/^(Parser|Binder|Catalog|Not implemented) Error/, 'failed'],
];

export function translated(cause: unknown, As: typeof DataPortalError = Refusal): DataPortalError {
  if (cause instanceof DataPortalError) return cause;
  // What follows a blank line quotes the statement.
  const [text = ''] = (cause as Error).message.replace(/^Failed to [\w ]+: (?=[\w ]+ Error)/, '').split('\n\n');
  const [, kind] = REFUSALS.find(([pattern]) => pattern.test(text)) ?? [];
  const message = `DuckDB: ${text.replace(/\s+/g, ' ').replace(/[.! ]*$/, '.')}`;
  return kind ? new As(kind, message, { cause }) : new DataPortalError('failed', message, { cause });
}

export type Parameters = (string | null)[];

export class DuckSession implements SqlSession {
  closed = false;
  ended?: Promise<void>;
  readonly #inTurn = pLimit(1);
  #transaction?: 'reading' | 'writing';

  constructor(private readonly connection: DuckDBConnection) {}

  rows(sql: string, values?: Parameters): Promise<unknown[][]> {
    return this.#within('reading', async () => (await this.connection.runAndReadAll(sql, values)).getRowsJS());
  }

  async run(sql: string): Promise<void> {
    await this.#within('writing', () => this.connection.run(sql));
  }

  commit(): Promise<void> {
    return this.#call(() => this.#end('COMMIT'));
  }

  rollback(): Promise<void> {
    return this.#call(() => this.#end('ROLLBACK'));
  }

  load(table: string, columns: Column[], batches: AsyncIterable<Batch> | Batch[]): Promise<number> {
    const sql = loadingSql(table, columns);
    const insert = async (data: Buffer): Promise<number> => {
      const statement = await this.connection.prepare(sql);
      statement.bindBlob(1, data.subarray(0, -1));
      return (await statement.run().finally(() => statement.destroySync())).rowsChanged;
    };
    const rounds = roundsOf(batches, INSERT_BYTES, ({ data }) => data);
    return sendInTurn(rounds, (round) => this.#within('writing', () => insert(Buffer.concat(round))));
  }

  async *read(columns: Column[], rest: string, values?: Parameters): AsyncGenerator<Batch> {
    const result = await this.#within('reading', () => this.connection.stream(readingSql(columns, rest), values));
    try {
      for (let chunk; (chunk = await this.#call(() => result.fetchChunk())) && chunk.rowCount > 0;) {
        const lines: Uint8Array[] = [];
        let bytes = 0;
        for (const [at, line] of (chunk.getColumnValues(0) as DuckDBBlobValue[]).entries()) {
          lines.push(line.bytes);
          if ((bytes += line.bytes.length) < BATCH_BYTES && at < chunk.rowCount - 1) continue;
          yield { rows: lines.length, data: Buffer.concat(lines.splice(0)) };
          bytes = 0;
        }
        chunk.reset();
      }
    } finally {
      // An open result blocks the connection, also when its reader has stopped early.
      if (!this.closed) result.closeSync();
    }
  }

  close(): void {
    if (this.closed) return;
    this.closed = true;
    this.connection.interrupt();
    this.ended = this.#inTurn(() => this.connection.closeSync());
  }

  #within<Result>(use: 'reading' | 'writing', work: () => Promise<Result>): Promise<Result> {
    return this.#call(async () => {
      if (!this.#transaction) await this.connection.run('BEGIN');
      this.#transaction ??= 'reading';
      const result = await work();
      if (use === 'writing') this.#transaction = use;
      return result;
    });
  }

  /** DuckDB has no savepoints, so any error ends the transaction. */
  #call<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#inTurn(async () => {
      try {
        if (this.closed) throw cancelled();
        return await work();
      } catch (error) {
        if (this.closed) throw cancelled();
        const undoesOthers = this.#transaction === 'writing';
        await this.#end('ROLLBACK').catch(() => undefined);
        throw translated(error, undoesOthers ? RolledBack : Refusal);
      }
    });
  }

  async #end(how: 'COMMIT' | 'ROLLBACK'): Promise<void> {
    const wasOpen = this.#transaction !== undefined;
    this.#transaction = undefined;
    if (wasOpen) await this.connection.run(how);
  }
}
