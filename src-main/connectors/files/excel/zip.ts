// Writes a ZIP archive (PKWARE's APPNOTE, 4.3). Unlike the libraries, it takes an entry that is deflated already.
import { type FileHandle, open } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { crc32, createDeflateRaw } from 'node:zlib';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { ZLIB_OPTIONS } from '../../kit/files/format.ts';
import { atPath } from '../../kit/tabular/files.ts';

/** Sizes and offsets have 32 bits. */
const MOST_BYTES = 2 ** 32 - 2;
const [LOCAL_HEADER, CENTRAL_HEADER, DIRECTORY_END] = [0x04034b50, 0x02014b50, 0x06054b50];
const [VERSION, FIRST_DAY] = [20, 0x21];
export const DEFLATED = 8;

/** Of an entry's content before it was deflated. */
export interface Content {
  checksum: number;
  size: number;
}

interface Entry extends Content {
  name: string;
  offset: number;
  packedSize: number;
}

/** Little-endian fields, each with its number of bytes. */
function fieldsOf(...fields: [bytes: 2 | 4, value: number][]): Buffer {
  const buffer = Buffer.alloc(fields.reduce((sum, [bytes]) => sum + bytes, 0));
  fields.reduce((at, [bytes, value]) => buffer.writeUIntLE(value, at, bytes), 0);
  return buffer;
}

/** What an entry's two headers have in common. Names are ASCII. */
const description = ({ name, checksum, packedSize, size }: Entry): Buffer =>
  fieldsOf(
    [2, VERSION],
    [2, 0],
    [2, DEFLATED],
    [2, 0],
    [2, FIRST_DAY],
    [4, checksum],
    [4, packedSize],
    [4, size],
    [2, name.length],
    [2, 0],
  );

const localHeader = (entry: Entry): Buffer =>
  Buffer.concat([fieldsOf([4, LOCAL_HEADER]), description(entry), Buffer.from(entry.name)]);

const centralHeader = (entry: Entry): Buffer =>
  Buffer.concat([
    fieldsOf([4, CENTRAL_HEADER], [2, VERSION]),
    description(entry),
    fieldsOf([2, 0], [2, 0], [2, 0], [4, 0], [4, entry.offset]),
    Buffer.from(entry.name),
  ]);

function checkSize(bytes: number): void {
  if (bytes <= MOST_BYTES) return;
  throw new DataPortalError('failed', 'A workbook, and each sheet when unpacked, can have 4 GB. Write CSV or Parquet.');
}

export class ZipWriter {
  readonly #entries: Entry[] = [];
  #offset = 0;

  private constructor(private readonly file: FileHandle) {}

  /** Writes an archive through to the disk. */
  static async write(path: string, fill: (zip: ZipWriter) => Promise<void>): Promise<void> {
    const file = await atPath(path, open(path, 'w'));
    const zip = new ZipWriter(file);
    try {
      await atPath(
        path,
        fill(zip).then(() => zip.#finish()),
      );
    } finally {
      await file.close();
    }
  }

  async add(name: string, texts: AsyncIterable<string> | string[]): Promise<Content> {
    const content = { checksum: 0, size: 0 };
    async function* counted(): AsyncGenerator<Buffer> {
      for await (const text of texts) {
        const bytes = Buffer.from(text);
        content.checksum = crc32(bytes, content.checksum);
        checkSize((content.size += bytes.length));
        yield bytes;
      }
    }
    await pipeline(counted, createDeflateRaw(ZLIB_OPTIONS), (packed) => this.addPacked(name, packed, content));
    return content;
  }

  /** `content` need be complete only once the bytes have ended. */
  async addPacked(name: string, packed: AsyncIterable<unknown>, content: Content): Promise<void> {
    const entry = { name, offset: this.#offset, packedSize: 0, checksum: 0, size: 0 };
    await this.#append(localHeader(entry));
    const start = this.#offset;
    for await (const chunk of packed) await this.#append(chunk as Buffer);
    Object.assign(entry, content, { packedSize: this.#offset - start });
    await this.file.write(localHeader(entry), 0, undefined, entry.offset);
    this.#entries.push(entry);
  }

  async #append(bytes: Buffer): Promise<void> {
    checkSize((this.#offset += bytes.length));
    await this.file.writeFile(bytes);
  }

  async #finish(): Promise<void> {
    const [start, count] = [this.#offset, this.#entries.length];
    await this.#append(Buffer.concat(this.#entries.map(centralHeader)));
    await this.#append(
      fieldsOf([4, DIRECTORY_END], [4, 0], [2, count], [2, count], [4, this.#offset - start], [4, start], [2, 0]),
    );
    await this.file.sync();
  }
}
