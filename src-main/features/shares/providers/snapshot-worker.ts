import { randomUUID } from 'node:crypto';
import { renameSync, rmSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { openDatabase } from '../../../connectors/databases/sqlite/connection.ts';
import { doubleQuoted } from '../../../connectors/kit/sql/dialect.ts';

export interface SnapshotTask {
  from: string;
  to: string;
  tables: string[];
}

const { from, to, tables } = workerData as SnapshotTask;
const draft = `${to}.${randomUUID()}`;
const source = openDatabase(from, { readonly: true, timeout: 60_000 });
try {
  // Unlike a copy of the file, this leaves out free pages, which still hold what was once dropped.
  source.prepare('VACUUM INTO ?').run(draft);
  const copy = openDatabase(draft, {});
  try {
    const all = copy.prepare<[], string>(
      "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'",
    );
    const drops = all
      .pluck()
      .all()
      .filter((name) => !tables.includes(name))
      .map((name) => `DROP TABLE ${doubleQuoted(name)};`);
    // The commit also makes the whole file durable.
    copy.exec(`PRAGMA foreign_keys = OFF; PRAGMA secure_delete = ON; BEGIN; ${drops.join('')} COMMIT`);
  } finally {
    copy.close();
  }
  renameSync(draft, to);
} finally {
  source.close();
  rmSync(draft, { force: true });
}
