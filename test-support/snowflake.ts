import { randomUUID } from 'node:crypto';
import { afterAll } from 'vitest';
import { connect } from '../src-main/connectors/databases/snowflake/connect.ts';
import type { Settings } from '../src-main/connectors/databases/snowflake/index.ts';
import { parseEndpoint, resolveEndpoint } from '../src-main/connectors/endpoints.ts';
import type { Endpoint } from '../src-shared/endpoint.ts';

/** The URL of a Snowflake account, with a warehouse and a role that may create databases, shares and reader accounts. */
export const snowflakeAccount = process.env.DATAPORTAL_TEST_SNOWFLAKE;

/** Runs a statement through the bare driver. Gives one string a row: columns joined by `|`, a null written NULL. */
export async function querySnowflake(endpoint: Endpoint, sqlText: string): Promise<string[]> {
  const connection = await connect(resolveEndpoint(endpoint).settings as Settings);
  return new Promise<string[]>((resolve, reject) => {
    connection.execute({
      sqlText,
      rowMode: 'array',
      complete: (error, _, rows: (string | number | null)[][] = []) =>
        error ? reject(error) : resolve(rows.map((row) => row.map((value) => value ?? 'NULL').join('|'))),
    });
  }).finally(() => connection.destroy(() => undefined));
}

/** Gives a test file its databases in that account, and drops them when the file ends. */
export function snowflakeDatabases() {
  const removals: (() => Promise<unknown>)[] = [];
  afterAll(() => Promise.all(removals.map((remove) => remove())), 600_000);
  return async () => {
    const [{ connector, settings }, database] = [
      parseEndpoint(snowflakeAccount ?? ''),
      `dataportal_${randomUUID().slice(0, 8)}`,
    ];
    const url = { connector, settings: { ...settings, database, schema: '' } };
    const query = (sql: string) => querySnowflake(url, sql);
    await query(`CREATE DATABASE ${database}`);
    removals.push(() => query(`DROP DATABASE IF EXISTS ${database}`));
    return { url, query };
  };
}
