import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { clients, loginOf, type ServerVendor, type Vendor } from './clients.ts';
import { scratchFolder } from './scratch.ts';

export interface TestDatabase {
  vendor: Vendor;
  name: string;
  /** What `--from` and `--to` take: a URL with an administrator's login, or a SQLite file's path. */
  url: string;
  /** Runs statements, or a whole dump, through the vendor's own client. Rejects at the first error. */
  exec(sql: string | Buffer): Promise<void>;
  /** Like `exec`, giving one string a row: columns joined by `|`, a null written NULL. */
  query(sql: string): Promise<string[]>;
  exists(): Promise<boolean>;
  drop(): Promise<void>;
}

/** Each names a server by a URL with an administrator's login. The run's set-up fills in those that are unset. */
export const serverVariables = { postgres: 'DATAPORTAL_TEST_POSTGRES', mysql: 'DATAPORTAL_TEST_MYSQL' };

const catalogs = {
  postgres: {
    list: 'SELECT datname FROM pg_database',
    drop: (name: string) => `DROP DATABASE IF EXISTS ${name} WITH (FORCE)`,
  },
  mysql: {
    list: 'SHOW DATABASES',
    drop: (name: string) => `SET foreign_key_checks = 0; DROP DATABASE IF EXISTS ${name}`,
  },
};

/** Starts the name of every database of this run, and of no other's. */
function runPrefix(): string {
  return `test_${basename(process.env.DATAPORTAL_TEST_RUN ?? '')
    .slice(-6)
    .toLowerCase()}_`;
}

function sharedServer(vendor: ServerVendor): string {
  const url = process.env[serverVariables[vendor]];
  if (!url) throw new Error(`There is no ${vendor} server. Guard the test with skipIf(missing('${vendor}')).`);
  return url;
}

/** Kept open, because a login takes as long as making a database. */
let sharedPostgres: pg.Pool | undefined;

/** The databases on the shared PostgreSQL server that this process has named, and not yet dropped. */
const named: string[] = [];

function administrator(): pg.Pool {
  return (sharedPostgres ??= new pg.Pool({ connectionString: sharedServer('postgres'), allowExitOnIdle: true }));
}

const postgresVersions = new Map<string | undefined, number>();

async function createInPostgres(name: string, server?: string): Promise<void> {
  const query = async (text: string) =>
    server
      ? clients.postgres(server, text)
      : (await administrator().query<string[]>({ text, rowMode: 'array' })).rows.flat();
  const version = postgresVersions.get(server) ?? Number((await query('SHOW server_version_num'))[0]);
  postgresVersions.set(server, version);
  // From version 15 on, the default is to write the whole template through the log, which takes three times as long.
  await query(`CREATE DATABASE ${name} ${version >= 150_000 ? 'STRATEGY file_copy' : ''}`);
}

/** The driver logs in several times as quickly as the client program starts. */
async function createInMySql(name: string, server = sharedServer('mysql')): Promise<void> {
  const connection = await mysql.createConnection(loginOf(server));
  await connection.query(`CREATE DATABASE ${name}`).finally(() => connection.end());
}

/** An empty PostgreSQL database takes 7 MB, and a run makes thousands. So each test file drops its own. */
export async function dropNamedDatabases(): Promise<void> {
  for (const name of named.splice(0)) await administrator().query(catalogs.postgres.drop(name));
}

/** A database that does not exist yet, on the run's shared server unless another's URL is given. */
export function absentDatabase(vendor: Vendor, server?: string): TestDatabase {
  const name = runPrefix() + randomBytes(5).toString('hex');
  const at = (url: string) => ({
    vendor,
    name,
    url,
    exec: async (sql: string | Buffer) => void (await clients[vendor](url, sql)),
    query: (sql: string) => clients[vendor](url, sql),
  });
  if (vendor === 'sqlite') {
    const folder = scratchFolder();
    const path = join(folder, `${name}.db`);
    return {
      ...at(path),
      exists: () => Promise.resolve(existsSync(path)),
      drop: () => Promise.resolve(rmSync(folder, { recursive: true })),
    };
  }
  const admin = server ?? sharedServer(vendor);
  if (vendor === 'postgres' && !server) named.push(name);
  return {
    ...at(Object.assign(new URL(admin), { pathname: name }).href),
    exists: async () => (await clients[vendor](admin, catalogs[vendor].list)).includes(name),
    drop: async () => void (await clients[vendor](admin, catalogs[vendor].drop(name))),
  };
}

/** A new, empty database of the caller's own. It may go when the test file ends. */
export async function createDatabase(vendor: Vendor, server?: string): Promise<TestDatabase> {
  const database = absentDatabase(vendor, server);
  // SQLite writes a file's header only with its first change.
  if (vendor === 'sqlite') await database.exec('VACUUM');
  else if (vendor === 'postgres') await createInPostgres(database.name, server);
  else await createInMySql(database.name, server);
  return database;
}

/** Clears this run's databases from a server that outlives it. */
export async function dropRunDatabases(vendor: ServerVendor): Promise<void> {
  const { list, drop } = catalogs[vendor];
  const names = (await clients[vendor](sharedServer(vendor), list)).filter((name) => name.startsWith(runPrefix()));
  await clients[vendor](sharedServer(vendor), names.map((name) => `${drop(name)};`).join('\n'));
}
