import { existsSync } from 'node:fs';
import type { DuckDBInstance } from '@duckdb/node-api';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { optionalPackage } from '../../kit/optional-package.ts';
import { DatabaseFile, type Embedded } from '../../kit/sql/database-file.ts';
import { chunksOf, pin } from '../../kit/tabular/files.ts';
import { INSTALL_COMMAND } from './package.ts';
import { DuckSession, translated } from './session.ts';

/** A query can reach nothing but the database: no other file, no network and no extension. */
const CONFINED = {
  enable_external_access: 'false',
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
  allow_community_extensions: 'false',
};
const SETUP = "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; SET lock_configuration = true";

/** DuckDB would show a CSV or Parquet file as a database in memory, and lose whatever is written to it. */
async function checkKind(path: string, signal: AbortSignal): Promise<void> {
  for await (const start of chunksOf(await pin(path), signal)) {
    if (start.toString('latin1', 8, 12) === 'DUCK') return;
    break;
  }
  throw new DataPortalError('failed', `${path} is not a DuckDB database.`);
}

async function open(path: string, writes: boolean, signal: AbortSignal): Promise<Embedded<DuckSession> | undefined> {
  const driver = await optionalPackage(() => import('@duckdb/node-api'), 'DuckDB needs its package', INSTALL_COMMAND);
  if (!writes || existsSync(path)) await checkKind(path, signal);
  let instance: DuckDBInstance;
  try {
    instance = await driver.DuckDBInstance.create(path, {
      ...CONFINED,
      access_mode: writes ? 'READ_WRITE' : 'READ_ONLY',
    });
  } catch (error) {
    if (/set lock on file|being used by another process/.test((error as Error).message)) return undefined;
    throw translated(error);
  }
  const first = await instance.connect();
  const catalog = (await first.runAndReadAll(`${SETUP}; SELECT current_database()`)).value(0, 0) as string;
  first.closeSync();
  return {
    name: catalog,
    connect: async () => new DuckSession(await instance.connect()),
    close: () => instance.closeSync(),
  };
}

export type DuckFile = DatabaseFile<DuckSession>;

export const duckFile = (path: string, signal: AbortSignal): DuckFile => new DatabaseFile(path, open, signal, ['.wal']);
