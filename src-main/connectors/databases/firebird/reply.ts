/** Decodes the reply to a fetch, which is `op_fetch_response` of Firebird's wire protocol, versions 13 to 15. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { NULL_FIELD } from '../../../engine/rows/codec.ts';
import { type Decoder, Output } from './decoders.ts';
import { Const, type Quad, type Statement, type XdrReader } from './internals.ts';
import type { FbSession } from './session.ts';

const [TAB, NEWLINE] = [9, 10];
/** Before each row: the operation, a status, and 1 for the row that follows. */
const HEADER_BYTES = 12;

/** How one column is read. A long one comes as two: a short value, or else a blob. */
export interface Cell {
  decode: Decoder;
  spellBlob?: (bytes: Buffer) => string;
}

export class Reply {
  readonly out = new Output();
  /** The blobs that belong at places in the output. */
  readonly blobs: { at: number; id: Quad; spell: (bytes: Buffer) => string }[] = [];
  rows = 0;
  /** How much of the reply the rows so far took. */
  wireBytes = 0;
  isLast = false;
  private failure?: Error;
  private readonly nullBytes: number;

  private constructor(
    private readonly cells: Cell[],
    outputs: number,
  ) {
    this.nullBytes = Math.ceil(outputs / 32) * 4;
  }

  static async fetch(session: FbSession, statement: Statement, cells: Cell[], count: number): Promise<Reply> {
    const [reply, transaction] = [new Reply(cells, statement.output.length), await session.transaction()];
    const { fetched } = await session.wire.fetchRaw(statement, transaction, count, (data) => reply.take(data));
    if (reply.failure) throw reply.failure;
    return Object.assign(reply, { isLast: fetched });
  }

  /** Starts at the first row, each time that more has arrived, and stops before the header that ends the reply. */
  private take(data: XdrReader): void {
    const { buffer, pos: start } = data;
    for (data.pos += this.wireBytes; ; this.rows++) {
      if (this.rows > 0) {
        if (buffer.readInt32BE(data.pos) !== Const.op_fetch_response || buffer.readInt32BE(data.pos + 8) === 0) return;
        data.pos += HEADER_BYTES;
      }
      const [size, blobs] = [this.out.size, this.blobs.length];
      try {
        this.row(data);
      } catch (error) {
        [this.out.size, this.blobs.length] = [size, blobs];
        throw error;
      }
      this.wireBytes = data.pos - start;
    }
  }

  private row(data: XdrReader): void {
    const { out, cells } = this;
    const { buffer, pos: nulls } = data;
    data.pos += this.nullBytes;
    for (let at = 0, flag = 0; at < cells.length && data.pos <= buffer.length; at++) {
      const { decode, spellBlob } = cells[at] as Cell;
      out.reserve();
      if (!isSet(buffer, nulls, flag)) this.value(decode, data);
      else if (!spellBlob || isSet(buffer, nulls, flag + 1)) out.ascii(NULL_FIELD);
      else this.blobs.push({ at: out.size, id: data.readQuad(), spell: spellBlob });
      flag += spellBlob ? 2 : 1;
      out.byte(at + 1 < cells.length ? TAB : NEWLINE);
    }
    if (data.pos > buffer.length) throw new RangeError('The row has not arrived whole.');
  }

  /** The driver takes any error for a reply that is not whole yet, and would wait for ever. */
  private value(decode: Decoder, data: XdrReader): void {
    try {
      decode(data, this.out);
    } catch (error) {
      if (!(error instanceof DataPortalError) || data.pos > data.buffer.length) throw error;
      this.failure ??= error;
    }
  }
}

function isSet(buffer: Buffer, start: number, bit: number): boolean {
  return (((buffer[start + (bit >> 3)] as number) >> (bit & 7)) & 1) === 1;
}
