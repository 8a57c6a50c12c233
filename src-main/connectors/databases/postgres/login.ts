import type pg from 'pg';
import { DataPortalError, type ErrorKind } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { NotReady, connectError } from '../../kit/network.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { tunnelTo } from '../../kit/ssh/optional-tunnel.ts';
import { clientClass, withEncryption } from './encryption.ts';
import type { Settings } from './index.ts';
import { socketOf } from './internals.ts';
import { passwordOf, userOf } from './local-settings.ts';
import { DEFAULT_PORT } from './port.ts';

/** Opens a connection and logs in. `server` is how messages name it. One that `replicates` can also read the log. */
export function logIn(settings: Settings, database: string, server: string, replicates = false): Promise<pg.Client> {
  return connectTo(settings, server, { database, ...(replicates && { replication: 'database' }) }).catch(
    (error: unknown) => {
      throw error instanceof DataPortalError ? error : loginError(error, server, userOf(settings), database);
    },
  );
}

/** Connects by the network, a socket or a tunnel. `config` goes over what the settings say. Errors are the driver's. */
export function connectTo(settings: Settings, server: string, config: pg.ClientConfig): Promise<pg.Client> {
  const Client = clientClass(settings, server);
  const [{ host, port }, { database = settings.database }] = [splitHost(settings.host, DEFAULT_PORT), config];
  // A socket is given by its folder, as to libpq.
  const path = settings.socket && `${settings.socket}/.s.PGSQL.${port}`;
  return withEncryption(settings, async (encryption) => {
    const stream = await tunnelTo(settings, { host, port, path }, server);
    const client = new Client({
      ...{ host: (!stream && settings.socket) || host, port, database, user: userOf(settings) },
      stream: stream && (() => stream),
      ...encryption,
      // As a function, it keeps the driver from looking for one by its own rules.
      password: () => passwordOf(settings, database),
      // The driver takes PGOPTIONS unless it is given something.
      options: settings.localSettings === 'ignore' && process.env.PGOPTIONS ? ' ' : undefined,
      application_name: 'DataPortal',
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: 10_000,
      ...config,
    });
    try {
      return await client.on('error', () => undefined).connect();
    } catch (error) {
      // The driver would leave the socket open.
      socketOf(client).destroy();
      throw error;
    }
  });
}

/** PgBouncer gives every error the same code, so its refusals are known by their words. */
function loginError(error: unknown, server: string, user: string, database: string): DataPortalError {
  const { code = '', message } = error as pg.DatabaseError;
  const fail = (kind: ErrorKind, text: string): DataPortalError => new DataPortalError(kind, text, { cause: error });
  if (code === '28P01' || /SASL.*password|^(SASL|password) authentication failed$/.test(message)) {
    return fail('login', `${server} refused the user name "${user}" or its password.`);
  }
  if (code === '3D000') return fail('not-found', `${server} has no database "${database}".`);
  if (code === '08P01' && /no such database|database .* does not exist/.test(message))
    return fail(
      'not-found',
      `${server} is a pooler that has no database "${database}". Create it on the server first.`,
    );
  if (/^57P0[123]$/.test(code)) return new NotReady(server, message, error);
  if (code === '42501' && !/walsender|WAL sender/i.test(message))
    return fail('privilege', `The user "${user}" has no privilege to connect to "${database}" on ${server}.`);
  return code.startsWith('28')
    ? fail('login', `${server} refused the login: ${message}.`)
    : connectError(error, server);
}
