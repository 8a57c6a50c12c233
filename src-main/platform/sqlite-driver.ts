import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import type BetterSqlite3 from 'better-sqlite3';
import { DataPortalError, toFailure } from '../../src-shared/errors.ts';

const require = createRequire(import.meta.url);
const TOOLS = 'Python, make and a C++ compiler';

let driver: typeof BetterSqlite3 | undefined;

function adviceFor(error: unknown, name: string): string {
  const needed = /version .(GLIBC(?:XX)?_[\d.]+). not found/.exec(toFailure(error).message)?.[1];
  if (needed === undefined)
    return `The SQLite driver is not installed. Use Node 22 or later, or install ${TOOLS} and install DataPortal again.`;
  const folder = dirname(require.resolve(`${name}/package.json`));
  return `This system is too old for the prebuilt SQLite driver: it lacks ${needed}. Use one with glibc 2.34 or later, such as Debian 12, Ubuntu 22.04 or RHEL 9, or install ${TOOLS} and run "npm run build-release" in ${folder}.`;
}

/** better-sqlite3 13 is prebuilt for N-API 10 (Node 22 and Electron) and crashes below it, where 12 serves. */
export function sqliteDriver(): typeof BetterSqlite3 {
  if (driver) return driver;
  const name = Number(process.versions.napi) >= 10 ? 'better-sqlite3' : 'better-sqlite3-node20';
  try {
    const Database = require(name) as typeof BetterSqlite3;
    // The native part loads only with the first database.
    new Database(':memory:').close();
    return (driver = Database);
  } catch (cause) {
    throw new DataPortalError('failed', adviceFor(cause, name), { cause });
  }
}
