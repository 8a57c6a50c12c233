import { createRequire } from 'node:module';
import knex, { type Knex } from 'knex';
import type pg from 'pg';
import type { DataPortalError } from '../../../../src-shared/errors.ts';

export const SCHEMA = 'dataportal';

/** The server drops a machine that has vanished within about 20 s, which frees its locks and ends its presence. */
const sessionSettings = {
  search_path: SCHEMA,
  tcp_keepalives_idle: 10,
  tcp_keepalives_interval: 3,
  tcp_keepalives_count: 3,
  tcp_user_timeout: 20_000,
  idle_in_transaction_session_timeout: 30_000,
  default_transaction_isolation: 'read\\ committed',
};

/** How to reach the PostgreSQL database of a shared store. The PostgreSQL connector makes one from a URL. */
export interface StoreServer {
  /** The URL without its password. */
  place: string;
  connect(config: pg.ClientConfig): Promise<pg.Client>;
  explain(cause: unknown): DataPortalError;
}

/** A connection outside the pool. Once it is lost it emits "end". */
export function connectOne(server: StoreServer, name: string = 'dataportal store'): Promise<pg.Client> {
  const options = Object.entries(sessionSettings).map(([setting, value]) => `-c ${setting}=${value}`);
  return server.connect({ options: options.join(' '), application_name: name, query_timeout: 60_000 });
}

/** knex's PostgreSQL dialect, with errors in our words. */
export function connectPool(server: StoreServer): Knex {
  const Dialect = createRequire(import.meta.url)('knex/lib/dialects/postgres/index.js') as typeof Knex.Client;
  const rethrow = (error: unknown): never => {
    throw server.explain(error);
  };
  class Client extends Dialect {
    /** The dialect opens each of the pool's connections with this. */
    async _acquireOnlyConnection(): Promise<pg.Client> {
      const client = await connectOne(server);
      const dispose = (): unknown => Object.assign(client, { __knex__disposed: 'The connection ended.' });
      return client.on('error', dispose).on('end', dispose);
    }
    override acquireConnection(): Promise<unknown> {
      return (super.acquireConnection() as Promise<unknown>).catch(rethrow);
    }
    override query(connection: unknown, query: unknown): Promise<unknown> {
      return (super.query(connection, query) as Promise<unknown>).catch(rethrow);
    }
    /** PostgreSQL's text cannot hold NUL, which a name in a request or a value in a log line may. */
    override prepBindings(bindings: unknown[] | undefined): unknown {
      return bindings?.map((value) => (typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value));
    }
  }
  const silent = (): void => undefined;
  return knex({
    client: Client,
    connection: {},
    compileSqlOnError: false,
    pool: { min: 0, max: 5 },
    log: { warn: silent, error: silent },
  });
}
