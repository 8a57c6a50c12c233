import type { Knex } from 'knex';
import type pg from 'pg';
import type { DataPortalError } from '../../../../src-shared/errors.ts';
import { postgresPool } from '../internals.ts';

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

export function connectPool(server: StoreServer): Knex {
  return postgresPool(
    () => connectOne(server),
    (error) => server.explain(error),
  );
}
