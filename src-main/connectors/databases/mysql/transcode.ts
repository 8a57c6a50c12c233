import type { Column } from '../../../../src-shared/schema.ts';
import { labelsOf } from './types.ts';

const [PLAIN, BINARY, BOOLEAN, INSTANT, ENUM] = [0, 1, 2, 3, 4];
const [TAB, NEWLINE, BACKSLASH] = [9, 10, 92];

/** Well below any server's max_allowed_packet. A long value goes in pieces, so that it is never in memory twice. */
const PIECE_BYTES = 512 * 1024;
/** No boolean or instant is longer. */
const SHORT_BYTES = 64;

const NIBBLES = new Uint8Array(256);
for (const digit of '0123456789abcdefABCDEF') NIBBLES[digit.charCodeAt(0)] = parseInt(digit, 16);

/** An ENUM can hold the empty string although that is none of its labels. Storing it raises one warning. */
export function warnsOfEmpty({ native }: Column): boolean {
  return /^enum\b/i.test(native) && !labelsOf(native).includes('');
}

function kindOf(column: Column): number {
  const kinds: Record<string, number> = { binary: BINARY, boolean: BOOLEAN, instant: INSTANT };
  return kinds[column.type.kind] ?? (warnsOfEmpty(column) ? ENUM : PLAIN);
}

/** Rewrites canonical rows for LOAD DATA, which wants raw bytes, 1 and 0, no offsets, and has no `\f` or `\v`. */
export class Transcoder {
  /** The warnings that the rows so far will raise by right. */
  expectedWarnings = 0;
  private readonly kinds: Uint8Array;
  /** Where the last piece ended, which may be inside a value. */
  private place = { at: 0, column: 0, isInside: false };

  constructor(columns: Column[]) {
    this.kinds = Uint8Array.from(columns, kindOf);
  }

  *convert(data: Buffer): Generator<Buffer> {
    if (this.kinds.every((kind) => kind === PLAIN) && !data.includes('\\f') && !data.includes('\\v')) {
      for (let at = 0; at < data.length; at += PIECE_BYTES) yield data.subarray(at, at + PIECE_BYTES);
      return;
    }
    for (this.place.at = 0; this.place.at < data.length;) {
      const piece = this.nextPiece(data);
      // An empty packet would end the file.
      if (piece.length > 0) yield piece;
    }
  }

  private nextPiece(data: Buffer): Buffer {
    const { kinds } = this;
    let { at, column, isInside } = this.place;
    const limit = Math.min(data.length, at + PIECE_BYTES);
    const out = Buffer.allocUnsafe(limit - at + SHORT_BYTES + 2);
    let to = 0;
    while (at < limit) {
      const isNull = !isInside && data[at] === BACKSLASH && data[at + 1] === 78;
      const kind = isNull ? PLAIN : kinds[column];
      const start = to;
      let byte = data[at] as number;
      if (kind === BINARY) {
        for (at += isInside ? 0 : 3; (byte = data[at] as number) > NEWLINE && at < limit; at += 2) {
          const value = ((NIBBLES[byte] as number) << 4) | (NIBBLES[data[at + 1] as number] as number);
          if (value === TAB || value === NEWLINE || value === BACKSLASH) out[to++] = BACKSLASH;
          out[to++] = value === TAB ? 116 : value === NEWLINE ? 110 : value;
        }
      } else {
        const stop = kind === BOOLEAN || kind === INSTANT ? Math.min(data.length, limit + SHORT_BYTES) : limit;
        for (; byte !== TAB && byte !== NEWLINE && at < stop; byte = data[++at] as number) {
          out[to++] = byte;
          if (byte !== BACKSLASH) continue;
          const letter = data[++at] as number;
          if (letter === 102 || letter === 118) out[to - 1] = letter === 102 ? 12 : 11;
          else out[to++] = letter;
        }
        if (kind === BOOLEAN) out[start] = out[start] === 116 ? 49 : 48;
        else if (kind === INSTANT && out[to - 3] === 43 && out[to - 2] === 48 && out[to - 1] === 48) to -= 3;
        else if (kind === ENUM && to === start) this.expectedWarnings++;
      }
      isInside = byte !== TAB && byte !== NEWLINE;
      if (isInside) break;
      out[to++] = byte;
      at++;
      column = byte === NEWLINE ? 0 : column + 1;
    }
    this.place = { at, column, isInside };
    return out.subarray(0, to);
  }
}
