/**
 * Rewrites the server's row packets straight into the canonical encoding, with no string or object for a value.
 * https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_com_query_response_text_resultset_row.html
 */
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, BYTE_ESCAPES } from '../../../engine/rows/codec.ts';
import { plainBytes, wordsOf } from '../../../engine/rows/words.ts';
import type { Batch } from '../../../engine/source.ts';
import type { Packet } from './internals.ts';

const [TEXT, BINARY, INSTANT] = [0, 1, 2];
const [TAB, NEWLINE, BACKSLASH, NULL_MARK] = [9, 10, 92, 0xfb];

const HEX = Buffer.from('0123456789abcdef');

const viewed = (bytes: Buffer): { bytes: Buffer; words: DataView } => ({ bytes, words: wordsOf(bytes) });
const NOTHING = viewed(Buffer.alloc(0));

export class RowEncoder {
  private readonly kinds: Uint8Array;
  private out = NOTHING;
  /** The driver's buffer, which many packets share. */
  private input = NOTHING;
  private size = 0;
  private rows = 0;

  constructor(
    types: LogicalType[],
    private readonly emit: (batch: Batch) => void,
  ) {
    this.kinds = Uint8Array.from(types, ({ kind }) =>
      kind === 'binary' ? BINARY : kind === 'instant' ? INSTANT : TEXT,
    );
  }

  flush(): void {
    const batch = { data: this.out.bytes.subarray(0, this.size), rows: this.rows };
    [this.out, this.input, this.size, this.rows] = [NOTHING, NOTHING, 0, 0];
    if (batch.rows > 0) this.emit(batch);
  }

  add({ buffer, offset, end }: Packet): void {
    const { kinds } = this;
    const most = 2 * (end - offset) + 4 * kinds.length;
    if (this.size + most > this.out.bytes.length) {
      this.flush();
      this.out = viewed(Buffer.allocUnsafe(Math.max(BATCH_BYTES, most)));
    }
    if (buffer !== this.input.bytes) this.input = viewed(buffer);
    const { bytes: out, words: outWords } = this.out;
    const inputWords = this.input.words;
    let to = this.size;
    let at = offset;
    for (let column = 0; column < kinds.length; column++) {
      let length = buffer[at++] as number;
      if (length === NULL_MARK) {
        out[to++] = BACKSLASH;
        out[to++] = 78;
        out[to++] = TAB;
        continue;
      }
      if (length > NULL_MARK) {
        const width = length === 0xfc ? 2 : length === 0xfd ? 3 : 8;
        length = buffer.readUIntLE(at, Math.min(width, 6));
        at += width;
      }
      const stop = at + length;
      const kind = kinds[column];
      if (kind === BINARY) {
        out[to++] = BACKSLASH;
        out[to++] = BACKSLASH;
        out[to++] = 120;
        for (; at < stop; at++) {
          const byte = buffer[at] as number;
          out[to++] = HEX[byte >> 4] as number;
          out[to++] = HEX[byte & 15] as number;
        }
      } else {
        for (; at + 4 <= stop; at += 4, to += 4) {
          const word = inputWords.getInt32(at, true);
          if (plainBytes(word) < 4) break;
          outWords.setInt32(to, word, true);
        }
        for (; at < stop; at++) {
          const byte = buffer[at] as number;
          const escape = BYTE_ESCAPES[byte] as number;
          if (escape === 0) out[to++] = byte;
          else {
            out[to++] = BACKSLASH;
            out[to++] = escape;
          }
        }
        if (kind === INSTANT) {
          out[to++] = 43;
          out[to++] = 48;
          out[to++] = 48;
        }
      }
      out[to++] = TAB;
    }
    out[to - 1] = NEWLINE;
    this.size = to;
    this.rows++;
  }
}
