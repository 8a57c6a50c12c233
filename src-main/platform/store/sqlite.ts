import { closeSync, openSync, statSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import type { Knex } from 'knex';
import { DataPortalError, isKind, toFailure } from '../../../src-shared/errors.ts';
import { prepareHome, storeFile } from '../home.ts';
import { sqliteDriver } from '../sqlite-driver.ts';
import { damaged, readFormat, upgrade } from './database.ts';
import { sqlitePool } from './internals.ts';

const BUSY_MS = 5000;

function explain(cause: unknown, file: string): DataPortalError {
  if (cause instanceof DataPortalError) return cause;
  const code = String((cause as { code?: unknown }).code);
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) return damaged(file);
  if (code.startsWith('SQLITE_BUSY'))
    return new DataPortalError('locked', `Another program keeps the store ${file} locked. Try again.`, { cause });
  return new DataPortalError('failed', `The store ${file} cannot be used: ${toFailure(cause).message}.`, { cause });
}

/** Only reads, and throws unless this version may write to the file. */
async function checkedFormat(db: Knex, file: string): Promise<number> {
  const format = await readFormat(db, await sqliteTables(db), file);
  const [check] = await db.raw<{ quick_check: string }[]>('pragma quick_check(1)');
  if (check?.quick_check !== 'ok') throw damaged(file);
  return format;
}

/** In the order of their creation, so each comes after those that it refers to. */
export function sqliteTables(db: Knex): Promise<string[]> {
  return db('sqlite_master').where({ type: 'table' }).orderBy('rowid').pluck<string[]>('name');
}

/** SQLite does not wait for its lock when it changes the journal mode, and two processes may start together. */
async function useWriteAheadLog(db: Knex): Promise<void> {
  for (const deadline = Date.now() + BUSY_MS; ; await setTimeout(20)) {
    try {
      await db.raw('pragma journal_mode = wal');
      return;
    } catch (error) {
      if (!isKind(error, 'locked') || Date.now() > deadline) throw error;
    }
  }
}

/** Opens the folder's SQLite file, creating or upgrading it as needed. Several processes may do so at once. */
export async function openSqlite(home: string): Promise<Knex> {
  const file = storeFile(home);
  let db: Knex | undefined;
  try {
    prepareHome(home);
    // Closing any descriptor of a file drops the process's locks on it, so an existing store is never opened here.
    if (!statSync(file, { throwIfNoEntry: false })) closeSync(openSync(file, 'a', 0o600));
    // knex would retry a file that cannot be opened for a minute, and log each attempt.
    new (sqliteDriver())(file).close();
    db = sqlitePool(file, (error) => explain(error, file));
    await db.raw(`pragma busy_timeout = ${BUSY_MS}`);
    const format = await checkedFormat(db, file);
    await useWriteAheadLog(db);
    for (const pragma of ['synchronous = normal', 'foreign_keys = on', 'secure_delete = on'])
      await db.raw(`pragma ${pragma}`);
    await upgrade(db, format);
    return db;
  } catch (error) {
    await db?.destroy();
    throw explain(error, file);
  }
}
