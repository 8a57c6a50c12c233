import { connections, parseEndpoint } from '../src-main/connectors/endpoints.ts';
import type { RunOptions } from '../src-main/engine/engine.ts';
import { createEngine } from '../src-main/engine/index.ts';
import type { Endpoint } from '../src-shared/endpoint.ts';
import { DataPortalError } from '../src-shared/errors.ts';
import type { Transfer } from '../src-shared/transfer.ts';
import { clients, type Vendor } from './clients.ts';
import { createDatabase, serverVariables, type TestDatabase } from './databases.ts';

export const engine = createEngine(connections);

export const vendors: Vendor[] = ['postgres', 'mysql', 'sqlite'];

/** Each vendor to each other one. */
export const routes = vendors.flatMap((from) => vendors.flatMap((to) => (from === to ? [] : [{ from, to }])));

export type TransferOptions = Omit<Transfer, 'from' | 'to'>;

export interface End {
  /** What `--from` and `--to` take, or the endpoint itself. */
  url: string | Endpoint;
}

export function transferOf(from: End, to: End, options: TransferOptions = {}): Transfer {
  const endpoint = ({ url }: End) => (typeof url === 'string' ? parseEndpoint(url) : url);
  return { from: endpoint(from), to: endpoint(to), ...options };
}

/** Runs a transfer in this process. */
export function copy(from: End, to: End, options?: TransferOptions, run?: RunOptions) {
  return engine.transfer(transferOf(from, to, options), run);
}

/** The error that some work must end with. */
export async function failureOf(work: Promise<unknown>): Promise<DataPortalError> {
  const outcome = await work.catch((error: unknown) => error);
  if (outcome instanceof DataPortalError) return outcome;
  throw new Error(
    `Expected a DataPortalError, but got ${outcome instanceof Error ? outcome.stack : JSON.stringify(outcome)}`,
  );
}

/** A new database, after some SQL. `{timestamp}` stands for the vendor's type for a wall-clock reading. */
export async function databaseWith(vendor: Vendor, sql: string, server?: string): Promise<TestDatabase> {
  const database = await createDatabase(vendor, server);
  const timestamp = { postgres: 'timestamp', mysql: 'datetime(6)', sqlite: 'datetime' }[vendor];
  await database.exec(sql.replaceAll('{timestamp}', timestamp));
  return database;
}

/** Whether the run's shared server is MySQL itself, which only `DATAPORTAL_TEST_MYSQL` can make it. */
export async function isMySqlItself(): Promise<boolean> {
  const url = process.env[serverVariables.mysql];
  return url !== undefined && !(await clients.mysql(url, 'SELECT version()')).join().includes('MariaDB');
}

/** A FROM clause's source of the numbers 1 to `count`, as `n`. */
export function numbers(vendor: Vendor, count: number): string {
  return vendor === 'mysql'
    ? `(SELECT n + 0 AS n FROM JSON_TABLE(concat('[0', repeat(',0', ${count - 1}), ']'), '$[*]' COLUMNS (n FOR ORDINALITY)) list) numbers`
    : vendor === 'postgres'
      ? `generate_series(1, ${count}) n`
      : `(SELECT value AS n FROM generate_series(1, ${count}))`;
}

/** Every table, bookkeeping and staging included, in order. */
export async function tablesOf(database: TestDatabase): Promise<string[]> {
  const queries = {
    postgres: "SELECT tablename FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')",
    mysql:
      "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type = 'BASE TABLE'",
    sqlite: "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
  };
  return (await database.query(queries[database.vendor])).sort();
}
