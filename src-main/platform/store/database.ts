import type { Knex } from 'knex';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { FORMAT, migrationSource } from './migrations.ts';

/** A transaction that holds the write lock from its start, so that what it reads stays true in every process. */
export function write<T>(db: Knex, work: (transaction: Knex) => Promise<T>): Promise<T> {
  return db.transaction(async (transaction) => {
    await transaction('meta').insert({ name: 'format', value: '0' }).onConflict('name').merge(['name']);
    return work(transaction);
  });
}

export async function readMeta(db: Knex, name: string): Promise<string | undefined> {
  return (await db<{ name: string; value: string }>('meta').where({ name }).first())?.value;
}

/** knex inserts several rows into SQLite as one compound SELECT, which takes at most 500. */
export async function insertAll(db: Knex, table: string, rows: object[]): Promise<void> {
  for (let start = 0; start < rows.length; start += 400) await db(table).insert(rows.slice(start, start + 400));
}

/** `kind` is what was looked for, such as "definition". */
export function notFound(kind: string, name: string): DataPortalError {
  return new DataPortalError('not-found', `There is no ${kind} named "${name}".`);
}

export function damaged(place: string): DataPortalError {
  return new DataPortalError(
    'failed',
    `The store ${place} is damaged, or is not DataPortal's. It was left as it is. Restore it from a backup, or move it away to start afresh.`,
  );
}

/** The format of a store that has these tables: 0 for a new one. Only reads, and throws unless this version may write. */
export async function readFormat(db: Knex, tables: string[], place: string): Promise<number> {
  if (tables.length === 0) return 0;
  const format = tables.includes('meta') ? Number((await readMeta(db, 'format')) ?? 0) : NaN;
  if (Number.isNaN(format)) throw damaged(place);
  if (format > FORMAT)
    throw new DataPortalError(
      'failed',
      `The store ${place} was written by a newer DataPortal (format ${format}; this one reads up to ${FORMAT}). It was left as it is. Update DataPortal.`,
    );
  return format;
}

/** Takes a store to this version's format, in one transaction. */
export async function upgrade(db: Knex, format: number): Promise<void> {
  if (format === FORMAT) return;
  await db.raw('create table if not exists meta (name text primary key, value text not null)');
  await write(db, async (transaction) => {
    await transaction.migrate.latest({ migrationSource, tableName: 'migrations' });
    await transaction('meta')
      .where({ name: 'format' })
      .update({ value: String(FORMAT) });
  });
}
