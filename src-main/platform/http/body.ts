import type { IncomingMessage } from 'node:http';
import { counted } from '../../../src-shared/wording.ts';
import { HttpError } from './status.ts';

/** All of a stream's bytes. Past `limit` it stops reading, and gives undefined. */
export async function readAtMost(
  stream: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  limit: number,
): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}

/** A request's whole body. Past `limit` bytes it stops reading and rejects with a 413, which can still be sent. */
export async function readBody(message: IncomingMessage, limit: number): Promise<Buffer> {
  const mayFit = Number(message.headers['content-length'] ?? 0) <= limit;
  const body = mayFit && (await readAtMost(message.iterator({ destroyOnReturn: false }), limit));
  if (body) return body;
  const text = `The body is larger than the limit of ${counted(limit, 'byte')}.`;
  throw new HttpError(413, 'usage', text, { Connection: 'close' });
}
