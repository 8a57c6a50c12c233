/**
 * Reads COPY TO off the socket. The server sends one message for each row, and an object for each would cost more
 * than the rest of a transfer, so the driver's parser is set aside while they last.
 * https://www.postgresql.org/docs/current/protocol-flow.html#PROTOCOL-COPY
 */
import { Readable } from 'node:stream';
import type { Connection, Submittable } from 'pg';
import { BATCH_BYTES } from '../../../engine/rows/codec.ts';
import { type Diversion, divertReply } from './internals.ts';

export type CopyFormat = 'text' | 'binary';

const [COPY_DATA, COPY_DONE, ERROR] = [...Buffer.from('dcE')];
const HEADER_BYTES = 5;

/** A stream of batches. */
export class CopyOut extends Readable implements Submittable {
  private diversion?: Diversion;
  private out = Buffer.alloc(0);
  private size = 0;
  private rows = 0;
  /** The start of a header that the last chunk ended in. */
  private head?: Buffer;
  /** What is still to come of the current message, and whether that is a row. */
  private left = 0;
  private isRow = false;

  constructor(
    private readonly select: string,
    private readonly format: CopyFormat,
  ) {
    super({ objectMode: true, highWaterMark: 2 });
  }

  submit(connection: Connection): void {
    this.diversion = divertReply(connection, `COPY (${this.select}) TO STDOUT (FORMAT ${this.format})`, (chunk) =>
      this.parse(this.head ? Buffer.concat([this.head, chunk]) : chunk),
    );
  }

  override _read(): void {
    this.diversion?.socket.resume();
  }

  handleError(error: Error): void {
    this.destroy(error);
  }

  handleCommandComplete(): void {
    // The binary format ends in a message that is no row.
    if (this.format === 'binary') this.rows--;
    this.flush();
  }

  handleReadyForQuery(): void {
    this.push(null);
  }

  private flush(): void {
    if (this.size > 0 && !this.push({ data: this.out.subarray(0, this.size), rows: this.rows }))
      this.diversion?.socket.pause();
    [this.out, this.size, this.rows] = [Buffer.alloc(0), 0, 0];
  }

  private parse(chunk: Buffer): void {
    this.head = undefined;
    // Headers are squeezed out in place, so that a chunk's rows are copied in one piece.
    let [at, kept] = [0, 0];
    const keep = (): void => void ([this.size, kept] = [this.size + chunk.copy(this.out, this.size, 0, kept), 0]);
    while (at < chunk.length) {
      if (this.left === 0) {
        const code = chunk[at];
        if (code === COPY_DONE || code === ERROR) {
          keep();
          const { diversion } = this;
          this.diversion = undefined;
          return diversion?.end(chunk.subarray(at));
        }
        if (at + HEADER_BYTES > chunk.length) {
          this.head = chunk.subarray(at);
          break;
        }
        this.left = chunk.readUInt32BE(at + 1) - 4;
        this.isRow = code === COPY_DATA;
        at += HEADER_BYTES;
        if (this.isRow && this.size + kept + this.left > this.out.length) {
          keep();
          this.flush();
          this.out = Buffer.allocUnsafe(Math.max(BATCH_BYTES, this.left));
        }
        if (this.isRow) this.rows++;
      }
      const length = Math.min(this.left, chunk.length - at);
      if (this.isRow) {
        chunk.copyWithin(kept, at, at + length);
        kept += length;
      }
      this.left -= length;
      at += length;
    }
    keep();
  }
}
