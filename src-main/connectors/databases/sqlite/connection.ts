import { isUtf8 } from 'node:buffer';
import { statSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Database, Options } from 'better-sqlite3';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { ordering } from '../../../engine/values/comparable.ts';
import { plainMoment, trimFraction } from '../../../engine/values/times.ts';
import { sqliteDriver } from '../../../platform/sqlite-driver.ts';
import { fingerprintOf } from '../../kit/sql/staging.ts';
import { setAside } from './large-blobs.ts';

/** By the start of the result code: https://www.sqlite.org/rescode.html */
const causes: [string, ErrorKind, string?][] = [
  ['NOTADB', 'failed', 'is not a SQLite database'],
  ['CORRUPT', 'failed', 'is damaged'],
  ['CANTOPEN', 'not-found', 'cannot be opened. Check that its folder exists, and its permissions'],
  ['READONLY', 'privilege', 'cannot be written: it or its folder is read-only'],
  ['FULL', 'failed', 'cannot grow: the disk is full'],
  ['IOERR', 'failed', 'cannot be read or written: the disk failed or is full'],
  ['BUSY', 'locked', 'is locked by another program'],
  ['CONSTRAINT_NOTNULL', 'value'],
  ['CONSTRAINT_DATATYPE', 'value'],
  ['MISMATCH', 'value'],
  ['CONSTRAINT', 'constraint'],
];

export function resultCode(error: unknown): string {
  const { code } = (error instanceof DataPortalError ? (error.cause ?? {}) : error) as { code?: unknown };
  return typeof code === 'string' && code.startsWith('SQLITE_') ? code.slice('SQLITE_'.length) : '';
}

export function translate(error: unknown, path: string): unknown {
  const code = resultCode(error);
  if (error instanceof DataPortalError || code === '') return error;
  const [, kind = 'failed', text] = causes.find(([start]) => code.startsWith(start)) ?? [];
  const message = text ? `The file ${path} ${text}.` : `SQLite says: ${(error as Error).message}.`;
  return new DataPortalError(kind, message, { cause: error });
}

/** Runs the driver's calls, which block, as a promise that rejects with our errors. */
export async function guarded<Result>(path: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    throw translate(error, path);
  }
}

/** Runs work, and gives SQLite's message if it cannot make sense of a statement. */
export function refusalOf(work: () => unknown): string | undefined {
  try {
    work();
    return undefined;
  } catch (error) {
    if (!resultCode(error).startsWith('ERROR')) throw error;
    return (error as Error).message;
  }
}

/** The first column of a query's first row. */
export function scalar<Value>(db: Database, sql: string, ...values: unknown[]): Value | undefined {
  return db
    .prepare<unknown[], Value>(sql)
    .pluck()
    .get(...values);
}

/** Undefined if there is no such file. */
export function fileFingerprint(path: string): string | undefined {
  const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
  if (stats?.isDirectory()) throw new DataPortalError('usage', `${path} is a folder, not a SQLite database.`);
  return stats && fingerprintOf(String(stats.dev), String(stats.ino), hostname());
}

export function openDatabase(path: string, options: Options): Database {
  const db = new (sqliteDriver())(path, options);
  const pure = { deterministic: true, directOnly: true };
  // SQLite's own text for a real does not always read back as the same number.
  db.function('dp_real', pure, (value: number) =>
    Number.isInteger(value) && Math.abs(value) < 1e21 ? `${Object.is(value, -0) ? '-' : ''}${value}.0` : String(value),
  );
  db.function('dp_moment', pure, (value: unknown) => (typeof value === 'string' ? plainMoment(value) : value));
  db.function('dp_trim_fraction', pure, (value: unknown) => (typeof value === 'string' ? trimFraction(value) : null));
  const order = ordering({ kind: 'decimal' });
  db.function('dp_compare', pure, (a: string | null, b: string) => (a === null ? null : (order(a, b) ?? null)));
  db.function('dp_is_utf8', pure, (bytes: Buffer) => Number(isUtf8(bytes)));
  db.function('dp_in_time', { directOnly: true, varargs: true }, (deadline: number) => {
    if (Date.now() >= deadline) throw new DataPortalError('failed', 'The time is up.');
    return 1;
  });
  db.function('dp_set_aside', { directOnly: true }, setAside);
  return db;
}
