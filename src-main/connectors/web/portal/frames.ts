/** A reply is a run of frames: a letter, the payload's length as four bytes, high first, and the payload. */
import { promisify } from 'node:util';
import { brotliCompress, brotliDecompress, constants } from 'node:zlib';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import type { Batch } from '../../../engine/source.ts';

export const FRAMES_TYPE = 'application/vnd.dataportal.frames';

const HEADER = 5;
const KB = 1024;
const MB = KB * KB;

/** A frame of rows holds at least one whole row, and PostgreSQL's rows reach a gigabyte. */
const kinds = {
  value: { letter: 'V', most: 64 * MB },
  rows: { letter: 'R', most: 1024 * MB },
  packed: { letter: 'Z', most: 64 * MB },
  log: { letter: 'L', most: 16 * KB },
  heartbeat: { letter: 'H', most: 0 },
  end: { letter: 'E', most: 0 },
  failure: { letter: 'F', most: 64 * KB },
};
type Kind = keyof typeof kinds;
const kindsByByte = new Map(Object.entries(kinds).map(([kind, { letter }]) => [letter.charCodeAt(0), kind as Kind]));

export type Frame =
  | { kind: 'value' | 'failure'; value: unknown }
  | { kind: 'rows'; batch: Batch }
  | { kind: 'log'; message: string }
  | { kind: 'end' };

/** The bytes are not frames, or a frame is past its limit. */
export class FrameError extends Error {}

/** Each frame has its memory to itself, so that it can be handed to another thread. */
function frame(kind: Kind, ...parts: Buffer[]): Buffer<ArrayBuffer> {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const { letter, most } = kinds[kind];
  if (length > most) throw new DataPortalError('failed', `A row or a reply is past the limit of ${most / MB} MB.`);
  const bytes = Buffer.allocUnsafeSlow(HEADER + length);
  bytes.write(letter);
  let at = bytes.writeUInt32BE(length, 1);
  for (const part of parts) at += part.copy(bytes, at);
  return bytes;
}

export const frames = {
  value: (value: unknown) => frame('value', Buffer.from(JSON.stringify(value))),
  rows({ data, rows }: Batch): Buffer<ArrayBuffer> {
    const count = Buffer.allocUnsafe(4);
    count.writeUInt32BE(rows);
    return frame('rows', count, data);
  },
  log: (message: string) => frame('log', Buffer.from(message.slice(0, 4000))),
  heartbeat: () => frame('heartbeat'),
  end: () => frame('end'),
  failure(error: unknown): Buffer<ArrayBuffer> {
    const { kind, message, remedies } = toFailure(error);
    return frame('failure', Buffer.from(JSON.stringify({ kind, message: message.slice(0, 4000), remedies })));
  },
};

/** The frame inside a compressed one, where that pays. The work is done in Node's thread pool. */
export async function packed(plain: Buffer<ArrayBuffer>): Promise<Buffer<ArrayBuffer>> {
  if (plain.length < KB || plain.length > kinds.packed.most) return plain;
  const params = { [constants.BROTLI_PARAM_QUALITY]: 1 };
  const small = await promisify(brotliCompress)(plain, { params, chunkSize: 256 * KB });
  return small.length + HEADER < plain.length ? frame('packed', small) : plain;
}

function headerOf(bytes: Buffer): { kind: Kind; size: number } {
  const kind = kindsByByte.get(bytes.readUInt8(0));
  if (!kind) throw new FrameError('a frame is of an unknown kind');
  const length = bytes.readUInt32BE(1);
  if (length > kinds[kind].most) throw new FrameError('a frame is past its size limit');
  return { kind, size: HEADER + length };
}

async function decode(kind: Kind, payload: Buffer): Promise<Frame | undefined> {
  switch (kind) {
    case 'value':
    case 'failure':
      return { kind, value: JSON.parse(payload.toString()) };
    case 'rows': {
      const batch = { rows: payload.readUInt32BE(), data: payload.subarray(4) };
      if (batch.data.length > 0 && batch.data.at(-1) !== 10) throw new FrameError('a row is incomplete');
      return { kind, batch };
    }
    case 'packed': {
      const plain = await promisify(brotliDecompress)(payload, { maxOutputLength: kinds.packed.most, chunkSize: MB });
      const inner = headerOf(plain);
      if (inner.kind === 'packed' || inner.size !== plain.length) throw new FrameError('a frame is damaged');
      return decode(inner.kind, plain.subarray(HEADER));
    }
    case 'log':
      return { kind, message: payload.toString() };
    case 'end':
      return { kind };
    case 'heartbeat':
      return undefined;
  }
}

/** The whole frames in a stream, but for heartbeats. Memory is taken as bytes arrive, not as lengths claim. */
export async function* readFrames(chunks: AsyncIterable<Buffer>): AsyncGenerator<Frame> {
  let pending: Buffer[] = [];
  let have = 0;
  let need = HEADER;
  for await (const chunk of chunks) {
    pending.push(chunk);
    if ((have += chunk.length) < need) continue;
    let bytes = pending.length === 1 ? chunk : Buffer.concat(pending, have);
    for (need = HEADER; bytes.length >= need; need = HEADER) {
      const { kind, size } = headerOf(bytes);
      if (bytes.length < (need = size)) break;
      const decoded = await decode(kind, bytes.subarray(HEADER, size)).catch((cause: unknown) => {
        throw cause instanceof FrameError ? cause : new FrameError('a frame is damaged', { cause });
      });
      bytes = bytes.subarray(size);
      if (decoded) yield decoded;
    }
    [pending, have] = [bytes.length > 0 ? [bytes] : [], bytes.length];
  }
}
