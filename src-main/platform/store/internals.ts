/** The only file that reaches into knex's private parts, which is why its version is pinned. */
import knex, { type Knex } from 'knex';
// @ts-expect-error knex has no types for its dialects.
import SqliteDialect from 'knex/lib/dialects/better-sqlite3/index.js';
// @ts-expect-error The same.
import PostgresDialect from 'knex/lib/dialects/postgres/index.js';
import type pg from 'pg';
import { sqliteDriver } from '../sqlite-driver.ts';

type Explain = (error: unknown) => Error;

/** One of knex's dialects, with errors in our words. */
function dialect(Dialect: typeof Knex.Client, explain: Explain): typeof Knex.Client {
  const rethrow = (error: unknown): Promise<never> => Promise.reject(explain(error));
  return class extends Dialect {
    override acquireConnection(): Promise<unknown> {
      return (super.acquireConnection() as Promise<unknown>).catch(rethrow);
    }
    override query(connection: unknown, query: unknown): Promise<unknown> {
      return (super.query(connection, query) as Promise<unknown>).catch(rethrow);
    }
  };
}

/** One connection to a file, through the driver that suits this Node. */
export function sqlitePool(filename: string, explain: Explain): Knex {
  class Client extends dialect(SqliteDialect as typeof Knex.Client, explain) {
    _driver(): unknown {
      return sqliteDriver();
    }
  }
  const pool = { min: 1, max: 1 };
  return knex({ client: Client, connection: { filename }, useNullAsDefault: true, compileSqlOnError: false, pool });
}

/** A pool of the connections that `connect` opens. */
export function postgresPool(connect: () => Promise<pg.Client>, explain: Explain): Knex {
  class Client extends dialect(PostgresDialect as typeof Knex.Client, explain) {
    async _acquireOnlyConnection(): Promise<pg.Client> {
      const client = await connect();
      const dispose = (): unknown => Object.assign(client, { __knex__disposed: 'The connection ended.' });
      return client.on('error', dispose).on('end', dispose);
    }
    /** PostgreSQL's text cannot hold NUL, which a name in a request or a value in a log line may. */
    override prepBindings(bindings: unknown[] | undefined): unknown {
      return bindings?.map((value) => (typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value));
    }
  }
  const silent = (): void => undefined;
  const log = { warn: silent, error: silent };
  return knex({ client: Client, connection: {}, compileSqlOnError: false, pool: { min: 0, max: 5 }, log });
}
