/** Full-text indexes that hold no rows: https://www.sqlite.org/fts5.html#external_content_and_contentless_tables */
import type { Database } from 'better-sqlite3';
import { z } from 'zod';
import { doubleQuoted } from '../../../kit/sql/dialect.ts';
import type { Catalog } from '../catalog.ts';
import { dialect } from '../dialect.ts';

export const MOST_INDEX_MEGABYTES = 100;

/** The endings of the tables in which FTS4 and FTS5 keep an index. */
const STORAGE = ['config', 'content', 'data', 'docsize', 'idx', 'segdir', 'segments', 'stat'];

/** Each table's rows by its ending. A value is NULL, or a letter for its type and then its text or base64. */
const storageSchema = z.record(z.string(), z.array(z.array(z.string().nullable())));

type Value = null | bigint | number | string | Buffer;

function spelt(value: Value): string | null {
  if (value === null) return null;
  return Buffer.isBuffer(value) ? `x${value.toString('base64')}` : `${(typeof value).charAt(0)}${value}`;
}

function parsed(value: string | null): Value {
  if (value === null) return null;
  const text = value.slice(1);
  if (value.startsWith('x')) return Buffer.from(text, 'base64');
  return value.startsWith('b') ? BigInt(text) : value.startsWith('n') ? Number(text) : text;
}

/** The storage of an index as text. Undefined if it is too large. */
export function readIndex(db: Database, catalog: Catalog, name: string): string | undefined {
  const storage: z.infer<typeof storageSchema> = {};
  let size = 0;
  for (const ending of STORAGE.filter((each) => catalog.find(`${name}_${each}`)?.kind === 'shadow')) {
    const select = db.prepare<[], Value[]>(`SELECT * FROM ${dialect.table({ name: `${name}_${ending}` })}`);
    const rows: (string | null)[][] = (storage[ending] = []);
    for (const row of select.raw().safeIntegers().iterate()) {
      rows.push(row.map(spelt));
      size += rows.at(-1)?.join().length ?? 0;
      if (size > MOST_INDEX_MEGABYTES * 2 ** 20) return undefined;
    }
  }
  return JSON.stringify(storage);
}

export function writeIndex(db: Database, name: string, state: string): void {
  const storage = storageSchema.parse(JSON.parse(state));
  for (const ending of STORAGE.filter((each) => Object.hasOwn(storage, each))) {
    const [table, rows = []] = [dialect.table({ name: `${name}_${ending}` }), storage[ending]];
    db.exec(`DELETE FROM ${table}`);
    if (!rows[0]) continue;
    const insert = db.prepare(`INSERT INTO ${table} VALUES (${rows[0].map(() => '?').join()})`);
    for (const row of rows) insert.run(row.map(parsed));
  }
}

/** Indexes the rows that its content table has now. */
export function rebuildIndex(db: Database, name: string): void {
  db.exec(`INSERT INTO ${dialect.table({ name })} (${doubleQuoted(name)}) VALUES ('rebuild')`);
}
