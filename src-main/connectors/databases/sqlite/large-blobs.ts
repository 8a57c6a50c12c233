/** A large blob goes to and from hex piece by piece. As one string, in SQL or here, it would be copied many times. */
import { BATCH_BYTES } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';

const PIECE_BYTES = 64 * 1024;
const HEX_START = '\\\\x';
const [TAB, NEWLINE] = [9, 10];

/** Stands for a blob in a line, with a number after it. No value is spelt so. */
const MARK = '\\L';

/** The blobs of the line that SQLite built last. It is taken before any other statement steps. */
const aside = new Map<number, Buffer>();
let count = 0;

export function unlessLarge(column: string, spelt: string): string {
  return `CASE WHEN octet_length(${column}) > ${BATCH_BYTES} THEN dp_set_aside(${column}) ELSE ${spelt} END`;
}

export function setAside(blob: Buffer): string {
  aside.set(++count, blob);
  return MARK + count;
}

export function forgetLargeBlobs(): void {
  aside.clear();
}

export function fieldsOf(line: Buffer): Buffer[] {
  const fields: Buffer[] = [];
  const end = line.length - Number(line.at(-1) === NEWLINE);
  for (let at = 0; at <= end; at += (fields.at(-1) as Buffer).length + 1) {
    const tab = line.indexOf(TAB, at);
    fields.push(line.subarray(at, tab < 0 ? end : tab));
  }
  return fields;
}

/** The line as a batch of its own, if blobs were set aside from it. */
export function withLargeBlobs(line: string | Buffer): Batch | undefined {
  if (aside.size === 0) return undefined;
  const fields = fieldsOf(Buffer.from(line)).map((field) => {
    const isMark = field.toString('latin1', 0, MARK.length) === MARK;
    return { field, blob: isMark ? aside.get(Number(field.toString('latin1', MARK.length))) : undefined };
  });
  forgetLargeBlobs();
  const data = Buffer.allocUnsafe(
    fields.reduce((sum, { field, blob }) => sum + (blob ? HEX_START.length + 2 * blob.length : field.length) + 1, 0),
  );
  let to = 0;
  for (const { field, blob } of fields) {
    to += blob ? data.write(HEX_START, to) : field.copy(data, to);
    for (let at = 0; blob && at < blob.length; at += PIECE_BYTES)
      to += data.write(blob.toString('hex', at, at + PIECE_BYTES), to, 'latin1');
    data[to++] = TAB;
  }
  data[to - 1] = NEWLINE;
  return { data, rows: 1 };
}

/** The bytes of a binary field. */
export function decodeBlob(field: Buffer): Buffer {
  const blob = Buffer.allocUnsafe((field.length - HEX_START.length) / 2);
  for (let at = HEX_START.length, to = 0; at < field.length; at += PIECE_BYTES) {
    to += blob.write(field.toString('latin1', at, at + PIECE_BYTES), to, 'hex');
  }
  return blob;
}
