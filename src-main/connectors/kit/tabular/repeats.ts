import type BetterSqlite3 from 'better-sqlite3';
import { sqliteDriver } from '../../../platform/sqlite-driver.ts';

/** The rows of a run that are left out because another stands for them. Rows are counted from 0 in each file. */
export interface Repeated {
  has(file: number, row: number): boolean;
  /** The files in which a row replaces another of the same file. */
  within: Set<number>;
}

const queries = {
  // Of the rows that have one key, all but that with the latest date. One without a date wins only as the last.
  outdated: `SELECT file, row, winner = file FROM
    (SELECT file, row, first_value(file) OVER ranking AS winner, row_number() OVER ranking AS place FROM
      (SELECT *, lead(file) OVER (PARTITION BY key ORDER BY file, row) IS NULL AS isLast FROM rows
        WHERE key IN (SELECT key FROM rows GROUP BY key HAVING count(*) > 1))
      WINDOW ranking AS (PARTITION BY key ORDER BY date IS NULL AND isLast DESC, date DESC, file DESC, row DESC))
    WHERE place > 1`,
  // Of the rows that have one key, all but the last.
  replaced: `SELECT file, row, next = file FROM
    (SELECT file, row, lead(file) OVER (PARTITION BY key ORDER BY file, row) AS next FROM rows
      WHERE key IN (SELECT key FROM rows GROUP BY key HAVING count(*) > 1))
    WHERE next IS NOT NULL`,
  // A row that an earlier file has too. A file with a row three times, after one with it twice, adds it once.
  seen: `SELECT file, row, 0 FROM
    (SELECT file, row, row_number() OVER (PARTITION BY key, nth ORDER BY file) AS place FROM
      (SELECT *, row_number() OVER (PARTITION BY key, file ORDER BY row) AS nth FROM rows))
    WHERE place > 1`,
};

/** A temporary database in an open transaction, for work that must not grow in memory. */
export function scratchDatabase(schema: string): BetterSqlite3.Database {
  // An empty name makes a file that SQLite removes however the process ends.
  const db = new (sqliteDriver())('');
  return db.exec(`PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; ${schema}; BEGIN`);
}

/** The keys of consecutive rows. A null one is compared with none. */
export interface Keys {
  keys: (string | null)[];
  dates?: (string | undefined)[];
}

/**
 * Finds equal keys among any number of rows. They go into a temporary database, so that memory stays bounded. `earlier`
 * are the keys of rows that came before the first file.
 */
export async function findRepeats(
  which: keyof typeof queries,
  files: AsyncIterable<Keys>[],
  earlier: string[] = [],
): Promise<Repeated> {
  const db = scratchDatabase('CREATE TABLE rows (key TEXT, file INT, row INT, date TEXT)');
  try {
    const insert = db.prepare('INSERT INTO rows SELECT value, ?, ? + key, NULL FROM json_each(?) WHERE value NOTNULL');
    const insertDated = db.prepare(
      'INSERT INTO rows SELECT value ->> 0, ?, ? + key, value ->> 1 FROM json_each(?) WHERE value ->> 0 NOTNULL',
    );
    insert.run(-1, 0, JSON.stringify(earlier));
    const bits: Uint8Array[] = [];
    for (const [file, parts] of files.entries()) {
      let rows = 0;
      for await (const { keys, dates } of parts) {
        if (dates) insertDated.run(file, rows, JSON.stringify(keys.map((key, at) => [key, dates[at]])));
        else insert.run(file, rows, JSON.stringify(keys));
        rows += keys.length;
      }
      bits.push(new Uint8Array(Math.ceil(rows / 8)));
    }
    const within = new Set<number>();
    for (const [file, row, sameFile] of db.prepare<[], [number, number, number]>(queries[which]).raw().iterate()) {
      bits[file]![row >> 3]! |= 1 << (row & 7);
      if (sameFile) within.add(file);
    }
    return { has: (file, row) => (bits[file]![row >> 3]! & (1 << (row & 7))) !== 0, within };
  } finally {
    db.close();
  }
}
