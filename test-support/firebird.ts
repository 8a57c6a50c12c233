import { randomBytes } from 'node:crypto';
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findProgram } from '../scripts/programs.js';
import { freePort, runProgram } from './programs.ts';
import { supervised, untilReady } from './servers.ts';

const PASSWORD = 'test-server-secret';
const USUAL = 'PAGE_SIZE 16384 DEFAULT CHARACTER SET UTF8';

/** Debian keeps Firebird's parts in /usr/lib/<architecture>/firebird/<version>. */
function installation(): string {
  const bases = readdirSync('/usr/lib').map((folder) => join('/usr/lib', folder, 'firebird'));
  const base = bases.find((folder) => existsSync(folder)) ?? '';
  return join(base, readdirSync(base).sort().at(-1) ?? '');
}

/** isql's list output has a line for each value, after the column's name in 32 bytes, and an empty line between rows. */
function rowsOf(output: string): string[] {
  const value = (line: string) => Buffer.from(line).subarray(32).toString().trimEnd().replace('<null>', 'NULL');
  const rows = output.split(/\n{2,}/).map((row) => row.split('\n').filter(Boolean));
  return rows.filter((lines) => lines.length > 0).map((lines) => lines.map(value).join('|'));
}

export type FirebirdServer = Awaited<ReturnType<typeof startFirebird>>;
export type FirebirdDatabase = ReturnType<FirebirdServer['absentDatabase']>;

/** Starts a throwaway Firebird on a free loopback port. It can use no file outside its own folder. */
export async function startFirebird() {
  const [folder, port] = [mkdtempSync(join(tmpdir(), 'dataportal-firebird-')), await freePort()];
  const [data, security] = [join(folder, 'data'), join(folder, 'security.fdb')];
  mkdirSync(data);
  for (const part of ['plugins', 'firebird.msg', 'plugins.conf'])
    symlinkSync(join(installation(), part), join(folder, part));
  // The server takes its character sets only from plain files.
  cpSync(join(installation(), 'intl'), join(folder, 'intl'), { recursive: true, dereference: true });
  writeFileSync(join(folder, 'databases.conf'), `security = ${security}\n`);
  // Opening a database sets up its whole cache, which a test's few rows do not need. A benchmark keeps the default.
  const cache = process.env.VITEST ? 'DefaultDbCachePages = 256\n' : '';
  writeFileSync(
    join(folder, 'firebird.conf'),
    `RemoteBindAddress = 127.0.0.1\nRemoteServicePort = ${port}\nSecurityDatabase = ${security}\nDatabaseAccess = Restrict ${data}\n${cache}`,
  );
  const env = { FIREBIRD: folder, FIREBIRD_LOCK: folder, FIREBIRD_TMP: folder };
  const input = `CREATE DATABASE 'security'; CREATE USER SYSDBA PASSWORD '${PASSWORD}'; COMMIT;`;
  await runProgram('isql-fb', ['-q', '-b', '-user', 'SYSDBA'], { env, input });
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const server = supervised(folder, 'KILL', ['env', ...variables, findProgram('firebird') ?? 'firebird']);

  const login = ['-q', '-ch', 'UTF8', '-user', 'SYSDBA', '-password', PASSWORD];
  const absentDatabase = () => {
    const name = `test_${randomBytes(5).toString('hex')}.fdb`;
    const [address, path] = [`127.0.0.1/${port}:${name}`, join(data, name)];
    const query = async (sql: string) =>
      rowsOf(await runProgram('isql-fb', ['-b', ...login, address], { input: `SET LIST ON;\n${sql};\nCOMMIT;\n` }));
    return {
      name,
      path,
      url: `firebird://SYSDBA:${PASSWORD}@127.0.0.1:${port}/${name}`,
      /** The arguments that lead isql to the database. */
      isql: [...login, address],
      /** Runs statements through isql up to the first error, and commits. Gives rows as `a|b|NULL`, right-trimmed. */
      query,
      exists: () => existsSync(path),
      create: (options = USUAL) =>
        runProgram('isql-fb', ['-b', ...login], { input: `CREATE DATABASE '${address}' ${options};` }),
      /** Every table, bookkeeping and staging included, in order. */
      tables: () =>
        query(
          'SELECT RDB$RELATION_NAME FROM RDB$RELATIONS WHERE RDB$SYSTEM_FLAG = 0 AND RDB$VIEW_BLR IS NULL ORDER BY 1',
        ),
    };
  };

  // Copying an empty database takes a fraction of the time of making one. This one is made without the server, so it is closed.
  const template = join(data, 'template.fdb');
  await runProgram('isql-fb', ['-b', ...login], { env, input: `CREATE DATABASE '${template}' ${USUAL};` });
  await untilReady(server, 'Firebird', () => runProgram('isql-fb', ['-b', ...login, `127.0.0.1/${port}:security`]));
  return {
    absentDatabase,
    /** Runs statements in the database that holds the users. */
    administer: (sql: string) =>
      runProgram('isql-fb', ['-b', ...login, `127.0.0.1/${port}:security`], { input: `${sql};\nCOMMIT;\n` }),
    /** A new database, after some SQL. */
    async createDatabase(sql?: string, options?: string) {
      const database = absentDatabase();
      if (options === undefined) copyFileSync(template, database.path);
      else await database.create(options);
      if (sql) await database.query(sql);
      return database;
    },
    stop: async () => void (await server.stop()),
  };
}
