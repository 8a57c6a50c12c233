// Knows a file by its rows, so that a copy of a loaded file, or one that has grown, adds no row twice.
import { createHash } from 'node:crypto';
import { sliceBlock } from '../../kit/tabular/grid.ts';
import type { KnownFile } from './archive.ts';
import type { Fitted } from './fit.ts';
import { type Content, type Memory, fileId } from './memory.ts';

/** What browsers and file managers add to the name of a second copy. */
const COPY_TAG = /(?: ?\(\d+\)|(?: -)? copy(?: \d+)?)+(?=(\.\w+)?(\.gz)?$)/i;

const originalName = (name: string): string => name.replace(COPY_TAG, '');

/** Rows of a file, counted from 0 through all its sheets. `end` is not among them. */
export interface Span {
  start: number;
  end: number;
}

/** For each span: the digest of its rows, as the file spells them. */
async function digestsOf(tables: Fitted[], spans: Span[]): Promise<string[]> {
  const hashes = spans.map(() => createHash('sha256'));
  let at = 0;
  for (const { table } of tables) {
    for await (const block of table.blocks()) {
      spans.forEach(({ start, end }, index) => {
        const [from, to] = [Math.max(0, start - at), Math.min(block.rows, end - at)];
        if (from < to) hashes[index]!.update(sliceBlock(block, from, to).data);
      });
      at += block.rows;
    }
  }
  return hashes.map((hash) => hash.digest('base64url').slice(0, 22));
}

export interface Likeness {
  content: Content;
  /** The name of another file that has the very same rows. */
  copyOf?: string;
  /** Its rows that an earlier version of the file brought, at its start or at its end. */
  known?: Span;
}

/** Compares files with those that were loaded, and with those before them in the run. */
export class Copies {
  /** By digest, and the latest by original name. */
  readonly #byDigest = new Map<string, Content>();
  readonly #byName = new Map<string, Content>();

  constructor(private readonly memory: Memory) {
    for (const content of memory.contents) this.add(content);
  }

  add(content: Content): void {
    this.#byDigest.set(content.digest, content);
    this.#byName.set(originalName(content.name), content);
  }

  async compare({ name, hash }: KnownFile, tables: Fitted[]): Promise<Likeness> {
    const rows = tables.reduce((sum, { table }) => sum + table.rows, 0);
    const earlier = this.#byName.get(originalName(name));
    const ends = earlier && earlier.rows < rows ? [0, rows - earlier.rows] : [];
    const parts = ends.map((start) => ({ start, end: start + earlier!.rows }));
    const [digest = '', ...digests] = await digestsOf(tables, [{ start: 0, end: rows }, ...parts]);
    const content = { name, rows, digest };
    if (rows === 0) return { content };
    const same = this.#byDigest.get(digest)?.name ?? this.#nameByBytes(name, hash);
    if (same === name) return { content, known: { start: 0, end: rows } };
    return { content, copyOf: same, known: parts.find((_, index) => digests[index] === earlier?.digest) };
  }

  /** Some loaded files have no record of their rows, such as those of which rows were skipped. */
  #nameByBytes(name: string, hash: string): string | undefined {
    const { loaded, archives } = this.memory;
    if (loaded.has(fileId(originalName(name), hash))) return originalName(name);
    return [...archives].find(([, archived]) => archived.hash === hash)?.[0];
  }
}
