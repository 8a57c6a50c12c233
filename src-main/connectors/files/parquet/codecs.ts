import { brotliDecompressSync, gunzipSync, gzipSync } from 'node:zlib';
import type { CompressionCodec, Compressors } from 'hyparquet';
import { snappyCompressor, snappyUncompressor } from 'hysnappy';
import { ZLIB_OPTIONS } from '../../kit/files/format.ts';
import type { Settings } from './index.ts';

type Decompress = (input: Uint8Array, length: number) => Uint8Array;

/** A page of NULLs alone has no bytes to unpack. */
const orEmpty =
  (decompress: Decompress): Decompress =>
  (input, length) =>
    length === 0 ? new Uint8Array() : decompress(input, length);

/** The library's readers look at a page's whole `buffer`, which Node's small buffers share with others. */
const ownCopy = (bytes: Buffer): Uint8Array => new Uint8Array(bytes);

/** Those for a file with these codecs. None unpacks more than a page says that it has. */
export async function decompressorsFor(codecs: Set<CompressionCodec>): Promise<Compressors> {
  const usual: Compressors = {
    SNAPPY: orEmpty(snappyUncompressor()),
    GZIP: orEmpty((input, length) => ownCopy(gunzipSync(input, { maxOutputLength: length }))),
    BROTLI: orEmpty((input, length) => ownCopy(brotliDecompressSync(input, { maxOutputLength: length }))),
  };
  if ([...codecs].every((codec) => codec === 'UNCOMPRESSED' || codec in usual)) return usual;
  const { decompressLz4, decompressLz4Raw, decompressZstd } = await import('hyparquet-compressors');
  const zstd: Decompress = (input, length) => decompressZstd(input, new Uint8Array(length));
  return { ...usual, ZSTD: orEmpty(zstd), LZ4: orEmpty(decompressLz4), LZ4_RAW: orEmpty(decompressLz4Raw) };
}

export interface Compression {
  codec: CompressionCodec;
  /** The result shares no memory with the page. */
  compress(page: Uint8Array): Uint8Array;
}

export function compressionFor(name: Settings['compression']): Compression {
  if (name === 'snappy') return { codec: 'SNAPPY', compress: snappyCompressor() };
  if (name === 'gzip') return { codec: 'GZIP', compress: (page) => ownCopy(gzipSync(page, ZLIB_OPTIONS)) };
  return { codec: 'UNCOMPRESSED', compress: (page) => new Uint8Array(page) };
}
