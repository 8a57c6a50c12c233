/** An .xlsx file is a ZIP archive of XML parts that name each other by relationships (ECMA-376, part 2). */
import { posix } from 'node:path';
import { type Readable, pipeline } from 'node:stream';
import { crc32, createInflateRaw } from 'node:zlib';
import { Parser } from 'htmlparser2';
import { type Entry, type ZipFile, openPromise } from 'yauzl';
import { MOST_BYTES } from './book.ts';
import { unescaped } from './texts.ts';
import { type Content, DEFLATED } from './zip.ts';

const CHUNK_BYTES = 120 * 1024;
const MOST_DEPTH = 64;
/** Of XML in which no element ends. A cell holds 32,767 characters. */
const LONGEST_STRETCH = 2 ** 24;

export type Attributes = Record<string, string | undefined>;

/** Elements go by their names without a prefix. `text` is what an element holds after its last child. */
export interface Handlers {
  open?(name: string, attributes: Attributes): void;
  close?(name: string, text: string): void;
  /** After such an element, `take` may read more of them by itself. It gives the place in `xml` where it stopped. */
  shortcut?: { element: string; take(xml: string, at: number): number };
}

export interface Relationship {
  id: string;
  /** The last word of its type, such as `worksheet`. */
  kind: string;
  part: string;
}

const local = (name: string): string => name.slice(name.indexOf(':') + 1);

/** Whatever is amiss in the archive is thrown as a plain error. */
export class WorkbookParts {
  private readonly entries = new Map<string, Entry>();

  private constructor(
    private readonly zip: ZipFile,
    private readonly signal: AbortSignal,
  ) {}

  static async open(path: string, signal: AbortSignal): Promise<WorkbookParts> {
    const parts = new WorkbookParts(await openPromise(path, { autoClose: false }), signal);
    try {
      for await (const entry of parts.zip.eachEntry()) parts.entries.set(entry.fileName.toLowerCase(), entry);
      return parts;
    } catch (error) {
      parts.close();
      throw error;
    }
  }

  static async use<T>(path: string, signal: AbortSignal, work: (parts: WorkbookParts) => Promise<T>): Promise<T> {
    const parts = await WorkbookParts.open(path, signal);
    return work(parts).finally(() => parts.close());
  }

  close(): void {
    this.zip.close();
  }

  content(part: string): Content {
    const { crc32: checksum, uncompressedSize: size } = this.entry(part);
    return { checksum, size };
  }

  /** A part's bytes as they lie in the archive. */
  packed(part: string): Promise<Readable> {
    return this.zip.openReadStreamPromise(this.entry(part), { decodeFileData: false });
  }

  async *chunks(part: string): AsyncGenerator<Buffer> {
    const entry = this.entry(part);
    const isDeflated = entry.compressionMethod === DEFLATED && !entry.isEncrypted();
    // The library would unpack in pieces so small that waiting for them takes longer than the work.
    const unpacked = isDeflated
      ? pipeline(await this.packed(part), createInflateRaw({ chunkSize: CHUNK_BYTES }), () => undefined)
      : await this.zip.openReadStreamPromise(entry);
    let [checksum, size] = [0, 0];
    for await (const chunk of unpacked as AsyncIterable<Buffer>) {
      this.signal.throwIfAborted();
      if ((size += chunk.length) > entry.uncompressedSize) break;
      checksum = crc32(chunk, checksum);
      yield chunk;
    }
    if (checksum !== entry.crc32 || size !== entry.uncompressedSize) throw new Error(`${part} is not whole.`);
  }

  /** The workbook's own part, and what it says. */
  async outline(): Promise<{ main: string; sheets: { name: string; id?: string }[]; from1904: boolean }> {
    const main = (await this.relationships()).find(({ kind }) => kind === 'officeDocument')?.part ?? '';
    if (this.bytes(main) > MOST_BYTES) throw new Error(`${main} is too large.`);
    const sheets: { name: string; id?: string }[] = [];
    let from1904 = false;
    await this.read(main, {
      open(name, attributes) {
        if (name === 'workbookPr') from1904 ||= /^(1|true)$/.test(attributes.date1904 ?? '');
        if (name !== 'sheet') return;
        const [, id] = Object.entries(attributes).find(([key]) => key.endsWith(':id')) ?? [];
        sheets.push({ name: unescaped(attributes.name ?? ''), id });
      },
    });
    if (sheets.length === 0) throw new Error('It has no sheets.');
    return { main, sheets, from1904 };
  }

  /** When unpacked. A part is held to the size that the archive gives for it. */
  bytes(part?: string): number {
    const entries = part === undefined ? [...this.entries.values()] : [this.entry(part)];
    return entries.reduce((sum, { uncompressedSize }) => sum + uncompressedSize, 0);
  }

  async read(part: string, handlers: Handlers): Promise<void> {
    const { shortcut } = handlers;
    let [text, depth, stretch] = ['', 0, 0];
    /** How much the parser has been given, and how much of it when the shortcut's element last ended. */
    let [given, endedAt] = [0, -1];
    const parser: Parser = new Parser(
      {
        onopentag(name, attributes) {
          if (++depth > MOST_DEPTH) throw new Error(`${part} is nested too deeply.`);
          text = '';
          handlers.open?.(local(name), attributes);
        },
        ontext(more) {
          text += more;
        },
        onclosetag(name) {
          handlers.close?.(local(name), text);
          text = '';
          depth--;
          stretch = 0;
          if (name === shortcut?.element) endedAt = parser.endIndex + 1;
        },
      },
      { xmlMode: true },
    );
    const [decoder, endTag] = [new TextDecoder('utf-8', { fatal: true }), `</${shortcut?.element}>`];
    for await (const chunk of this.chunks(part)) {
      if ((stretch += chunk.length) > LONGEST_STRETCH) throw new Error(`${part} has an element that is too long.`);
      const xml = decoder.decode(chunk, { stream: true });
      for (let at = 0; at < xml.length;) {
        const found = shortcut ? xml.indexOf(endTag, at) : -1;
        const end = found < 0 ? xml.length : found + endTag.length;
        given += end - at;
        parser.write(xml.slice(at, end));
        // The tag may have been no tag, but part of a comment.
        at = shortcut && endedAt === given ? shortcut.take(xml, end) : end;
      }
    }
    if (depth > 0) throw new Error(`${part} is not whole.`);
  }

  /** Those of a part, or of the archive itself. */
  async relationships(of = ''): Promise<Relationship[]> {
    const found: Relationship[] = [];
    const folder = posix.dirname(`/${of}`);
    await this.read(posix.join(folder, '_rels', `${posix.basename(of)}.rels`).slice(1), {
      open(name, { Id: id = '', Type = '', Target = '' }) {
        if (name === 'Relationship')
          found.push({ id, kind: posix.basename(Type), part: posix.resolve(folder, Target).slice(1) });
      },
    });
    return found;
  }

  private entry(part: string): Entry {
    const entry = this.entries.get(part.toLowerCase());
    if (!entry) throw new Error(`${part} is missing.`);
    return entry;
  }
}
