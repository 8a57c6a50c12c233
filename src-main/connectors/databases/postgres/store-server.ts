import pg from 'pg';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { validate } from '../../../../src-shared/validate.ts';
import type { StoreServer } from '../../../platform/store/postgres/connection.ts';
import { connectError } from '../../kit/network.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { clientClass, withEncryption } from './encryption.ts';
import { postgres } from './index.ts';
import { connectClient } from './login.ts';
import { DEFAULT_PORT } from './port.ts';

/** The server of a shared store. Its URL and its encryption mean the same as those of a source. */
export function storeServer(url: string): StoreServer {
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw new DataPortalError('usage', "A shared store's URL is postgres://user:password@host:port/database.");
  const settings = validate(postgres.fields, postgres.parse(url), "The store's URL");
  const { user, password, database } = settings;
  const place = postgres.format(settings);
  const Client = clientClass(settings, `The store ${place}`);
  const login: pg.ClientConfig = {
    ...splitHost(settings.host, DEFAULT_PORT),
    ...{ user, password, database },
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
  return {
    place,
    connect: (config) =>
      withEncryption(settings, (encryption) => connectClient(new Client({ ...login, ...encryption, ...config }))),
    explain(cause) {
      if (cause instanceof DataPortalError) return cause;
      if (!(cause instanceof pg.DatabaseError)) return connectError(cause, `the store ${place}`);
      return new DataPortalError('failed', `The store ${place} cannot be used: ${toFailure(cause).message}.`, {
        cause,
      });
    },
  };
}
