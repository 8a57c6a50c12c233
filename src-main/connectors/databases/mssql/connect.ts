import { isIP } from 'node:net';
import driver from 'mssql';
import type { Connection } from 'tedious';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { connectError, tlsOptions } from '../../kit/network.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { kindOf } from './errors.ts';
import { DEFAULT_PORT, splitInstance } from './host.ts';
import type { Settings } from './index.ts';
import { insistOnEncryption } from './internals.ts';

/** "Cannot open database" and "database does not exist". */
const NO_DATABASE = [4060, 911];
const LOGIN_FAILED = 18456;
/** "Not currently available", which is also how Azure says that a paused database has begun to wake. */
const ASLEEP = 40613;
/** What Microsoft advises for a login to Azure. */
const AZURE_TIMEOUT_MS = 30_000;
/** The most that an encrypted connection takes. */
const PACKET_BYTES = 16_000;

/** The driver's own connection, which alone can stream a bulk load, and the way to be rid of it. */
export interface Link {
  connection: Connection;
  close(): void;
}

/** The database is likely to be back within a minute. */
export class Asleep extends DataPortalError {}

export const serverOf = ({ host }: Settings): string => `SQL Server at ${host}`;

function refusal(error: unknown, numbers: number[], settings: Settings, database: string): DataPortalError {
  const [server, { user }] = [serverOf(settings), settings];
  const { originalError: cause = error as Error, message } = error as driver.ConnectionError;
  const { code } = error as NodeJS.ErrnoException;
  const fail = (kind: DataPortalError['kind'], text: string): DataPortalError =>
    new DataPortalError(kind, text, { cause });
  if (cause instanceof DataPortalError) return cause;
  if (numbers.includes(ASLEEP)) return new Asleep('unreachable', `${server} says: ${message}`, { cause });
  if (numbers.some((number) => NO_DATABASE.includes(number)))
    return fail('not-found', `${server} has no database "${database}" that "${user}" may use.`);
  if (numbers.some((number) => kindOf(number) === 'interrupted'))
    return fail('interrupted', `${server} says: ${message}`);
  if (numbers.includes(LOGIN_FAILED))
    return fail('login', `${server} refused the user name "${user}" or its password.`);
  if (numbers.length > 0) return fail('login', `${server} refused the login: ${message}`);
  if (code === 'EENCRYPT') return fail('unreachable', `${server} demands encryption. Turn TLS on.`);
  const root: unknown = cause.cause instanceof AggregateError ? cause.cause.errors[0] : cause.cause;
  // A Browser that is off, as it is by default, shows only as a timeout. An unknown host has a code of its own.
  const isUnlisted = code === 'ETIMEOUT' || (code === 'EINSTLOOKUP' && !(root as NodeJS.ErrnoException).code);
  if (isUnlisted && splitInstance(settings.host).instance !== undefined) {
    const advice = 'Start the SQL Server Browser (UDP port 1434), or give the port, as in host:1433';
    return fail('unreachable', `Cannot reach ${server}: that instance was not found. ${advice}.`);
  }
  return connectError(code === 'ETIMEOUT' ? new Error('timeout') : (root ?? cause), server);
}

export async function connect(settings: Settings, database: string): Promise<Link> {
  const server = serverOf(settings);
  if (/^\(localdb\)/i.test(settings.host))
    throw new DataPortalError(
      'usage',
      'LocalDB cannot be reached, since it takes no TCP connections. Use SQL Server Express.',
    );
  const { user: login, password = '' } = settings;
  if (login === undefined) {
    const advice =
      "For Windows authentication, give DOMAIN\\name and its password: a process's own login cannot be used";
    throw new DataPortalError('login', `${server} needs a user name. ${advice}.`);
  }
  const [, domain, user = login] = /^([^\\]+)\\(.+)$/.exec(login) ?? [];
  const { host: address, instance: instanceName } = splitInstance(settings.host);
  const { host, port } = splitHost(address, DEFAULT_PORT);
  const isStrict = settings.tls === 'strict';
  const tls = tlsOptions({ ...settings, tls: settings.tls === 'strict' ? 'verify' : settings.tls });
  const numbers: number[] = [];
  const pool = new driver.ConnectionPool({
    server: host,
    port,
    domain,
    user,
    password,
    database,
    pool: { max: 1 },
    connectionTimeout: host.includes('.database.') ? AZURE_TIMEOUT_MS : CONNECT_TIMEOUT_MS,
    requestTimeout: 0,
    options: {
      instanceName,
      appName: 'DataPortal',
      packetSize: PACKET_BYTES,
      lowerCaseGuids: true,
      encrypt: isStrict ? 'strict' : tls !== undefined,
      trustServerCertificate: !tls?.rejectUnauthorized,
      // The driver gives TLS the host as a name, which Node refuses for an address. It checks one with a dot after it.
      serverName: isIP(host) && !isStrict ? `${host}.` : undefined,
      cryptoCredentialsDetails: { ca: tls?.ca },
      maxRetriesOnTransientErrors: 0,
      cancelTimeout: 0,
    },
    beforeConnect(connection) {
      connection.on('errorMessage', ({ number }) => numbers.length < 10 && numbers.push(number));
      if (tls && !isStrict) insistOnEncryption(connection, server);
    },
  });
  // A pending call reports the same fault.
  pool.on('error', () => undefined);
  try {
    const lender = (await pool.connect()).pool;
    const connection = await lender.acquire().promise;
    const close = (): void => {
      connection.close();
      lender.release(connection);
      pool.close().catch(() => undefined);
    };
    return { connection, close };
  } catch (error) {
    pool.close().catch(() => undefined);
    throw refusal(error, numbers, settings, database);
  }
}
