import oracledb, { type Connection } from 'oracledb';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { tlsOptions } from '../../kit/network.ts';
import { splitHost } from '../../kit/server-fields.ts';
import { loginError } from './errors.ts';
import { DEFAULT_PORT } from './host.ts';
import type { Settings } from './index.ts';

let filler: Promise<string> | undefined;

/** The driver takes certificates to trust only as a wallet, which must hold a key. A throwaway one serves. */
async function asWallet(pem: string): Promise<string> {
  if (pem.includes('PRIVATE KEY')) return pem;
  filler ??= import('selfsigned')
    .then(({ generate }) =>
      generate([{ name: 'commonName', value: 'DataPortal' }], { keyType: 'ec', algorithm: 'sha256' }),
    )
    .then(({ private: key, cert }) => `${key}\n${cert}\n`);
  return (await filler) + pem;
}

export async function connect(settings: Settings): Promise<Connection> {
  const { user, password, initialDatabase, connectBy, walletPassword } = settings;
  const { host, port } = splitHost(settings.host, DEFAULT_PORT);
  if (/[()=]/.test(host)) throw new DataPortalError('usage', 'Write the Oracle host as host or host:port.');
  const tls = tlsOptions(settings);
  const address = `(ADDRESS=(PROTOCOL=${tls ? 'tcps' : 'tcp'})(HOST=${host})(PORT=${port}))`;
  const target = `(CONNECT_DATA=(${connectBy === 'sid' ? 'SID' : 'SERVICE_NAME'}=${initialDatabase}))`;
  try {
    return await oracledb.getConnection({
      user,
      password,
      connectString: `(DESCRIPTION=${address}${target})`,
      program: 'DataPortal',
      connectTimeout: CONNECT_TIMEOUT_MS / 1000,
      expireTime: 1,
      ...(tls?.ca && { walletContent: await asWallet(tls.ca), walletPassword }),
    });
  } catch (error) {
    throw loginError(error, `Oracle at ${settings.host}`, settings);
  }
}
