import { createRequire } from 'node:module';
import knex, { type Knex } from 'knex';
import pg from 'pg';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../src-shared/server.ts';
import { validate } from '../../../src-shared/validate.ts';
import { clientClass, withEncryption } from '../../connectors/databases/postgres/encryption.ts';
import { type Settings, postgres } from '../../connectors/databases/postgres/index.ts';
import { connectClient } from '../../connectors/databases/postgres/login.ts';
import { DEFAULT_PORT } from '../../connectors/databases/postgres/port.ts';
import { connectError } from '../../connectors/kit/network.ts';
import { splitHost } from '../../connectors/kit/server-fields.ts';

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

export interface Server {
  /** The URL without its password. */
  place: string;
  settings: Settings;
  config: pg.ClientConfig;
}

export function parseStoreUrl(url: string): Server {
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw new DataPortalError('usage', "A shared store's URL is postgres://user:password@host:port/database.");
  const settings = validate(postgres.fields, postgres.parse(url), "The store's URL");
  const { user, password, database } = settings;
  const config: pg.ClientConfig = {
    ...splitHost(settings.host, DEFAULT_PORT),
    ...{ user, password, database },
    options: Object.entries(sessionSettings)
      .map(([name, value]) => `-c ${name}=${value}`)
      .join(' '),
    application_name: 'dataportal store',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: 60_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
  return { place: postgres.format(settings), settings, config };
}

export function explain(cause: unknown, { place }: Server): DataPortalError {
  if (cause instanceof DataPortalError) return cause;
  if (!(cause instanceof pg.DatabaseError)) return connectError(cause, `the store ${place}`);
  return new DataPortalError('failed', `The store ${place} cannot be used: ${toFailure(cause).message}.`, { cause });
}

/** A connection outside the pool. Once it is lost it emits "end". */
export function connectOne({ settings, config, place }: Server, overrides: pg.ClientConfig = {}): Promise<pg.Client> {
  const Client = clientClass(settings, `The store ${place}`);
  return withEncryption(settings, (encryption) =>
    connectClient(new Client({ ...config, ...encryption, ...overrides })),
  );
}

/** knex's PostgreSQL dialect, with errors in our words. */
export function connectPool(server: Server): Knex {
  const Dialect = createRequire(import.meta.url)('knex/lib/dialects/postgres/index.js') as typeof Knex.Client;
  const rethrow = (error: unknown): never => {
    throw explain(error, server);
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
    connection: { ...server.config } as Knex.PgConnectionConfig,
    compileSqlOnError: false,
    pool: { min: 0, max: 5 },
    log: { warn: silent, error: silent },
  });
}
