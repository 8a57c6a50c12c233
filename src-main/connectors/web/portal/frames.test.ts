import { Readable } from 'node:stream';
import { brotliCompressSync, constants } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { encodeRows } from '../../../engine/rows/codec.ts';
import { type Frame, FrameError, frames, packed, readFrames } from './frames.ts';

async function read(...chunks: Buffer[]) {
  const found: Frame[] = [];
  for await (const frame of readFrames(Readable.from(chunks))) found.push(frame);
  return found;
}

function raw(letter: string, payload: Buffer | string, length = payload.length) {
  const header = Buffer.alloc(5, letter);
  header.writeUInt32BE(length, 1);
  return Buffer.concat([header, Buffer.from(payload)]);
}

const cell = fc.option(fc.tuple(fc.string({ unit: 'binary' }), fc.nat(300)).map(([text, times]) => text.repeat(times)));
const batches = fc.array(fc.array(fc.tuple(cell, cell), { maxLength: 4 }).map(encodeRows), { maxLength: 4 });

test('rows survive any splitting, compressed or not, and a cut stream yields only whole frames and no end', async () => {
  await fc.assert(
    fc.asyncProperty(batches, fc.boolean(), fc.array(fc.nat()), async (sent, compress, cuts) => {
      const rows = await Promise.all(
        sent.map((batch) => frames.rows(batch)).map(async (frame) => (compress ? packed(frame) : frame)),
      );
      const bytes = Buffer.concat([frames.heartbeat(), ...rows, frames.end()]);
      const places = [0, ...cuts.map((at) => at % bytes.length).sort((a, b) => a - b)];
      const chunks = places.map((at, index) => bytes.subarray(at, places[index + 1]));
      const text = (found: Frame[]) =>
        found.map((f) => (f.kind === 'rows' ? `${f.batch.rows} ${String(f.batch.data)}` : f.kind));
      const expected = [...sent.map(({ rows, data }) => `${rows} ${String(data)}`), 'end'];
      expect(text(await read(...chunks))).toEqual(expected);
      const short = text(await read(...chunks.slice(0, -1)));
      expect(short).toEqual(expected.slice(0, Math.min(short.length, sent.length)));
    }),
    { seed: 1, numRuns: 150 },
  );
});

const bomb = brotliCompressSync(Buffer.alloc(65 << 20), { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } });

test.each([
  ['a web page', Buffer.from('<html>'), 'unknown kind'],
  ['a length past the limit, before its bytes', raw('V', '', 2 ** 31), 'size limit'],
  ['half a row', raw('R', '\0\0\0\x01a\tb'), 'incomplete'],
  ['text that is not JSON', raw('V', '{'), 'damaged'],
  ['a frame that unpacks past the limit', raw('Z', bomb), 'damaged'],
  ['compression within compression', raw('Z', brotliCompressSync(raw('Z', 'x'))), 'damaged'],
])('%s is refused', async (_, bytes, message) => {
  await expect(read(bytes)).rejects.toThrow(FrameError);
  await expect(read(bytes)).rejects.toThrow(message);
});
