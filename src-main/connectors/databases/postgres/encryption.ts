/** TLS and channel binding with libpq's meanings, for which the driver has no options. */
import pg from 'pg';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { capitalised } from '../../../../src-shared/wording.ts';
import { clientCertificate, tlsOptions } from '../../kit/network.ts';
import type { Settings } from './index.ts';
import { authoritiesOf } from './local-settings.ts';

/** Whether the first connection with some settings was encrypted. Later ones do the same, and never fall back. */
const wasEncrypted = new WeakMap<Settings, boolean>();

/** The server has no TLS that we can speak, or its pg_hba.conf has no line for this login with TLS. */
function declinesTls(error: unknown): boolean {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return code === '28000' || /^(ERR_SSL_|EPROTO)/.test(code) || message.includes('does not support SSL');
}

/** Makes a login fail, before it sends a password, unless the server proves that it is the other end of the TLS channel. */
function requireChannelBinding(client: pg.Client, server: string): void {
  const { connection } = client;
  const refuse = (): void => {
    const message = `${capitalised(server)} offers no channel binding, which needs TLS and a SCRAM password. Set Channel Binding to "prefer" if the network between is safe.`;
    connection.stream.destroy();
    connection.emit('error', new DataPortalError('login', message));
  };
  let isProven = false;
  connection
    .on('authenticationCleartextPassword', refuse)
    .on('authenticationMD5Password', refuse)
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      if (!client.ssl || !mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse();
    })
    // The driver fails the login if this message holds the wrong proof.
    .on('authenticationSASLFinal', () => (isProven = true))
    .on('readyForQuery', () => isProven || refuse());
}

/** The part of a client's configuration that concerns encryption. */
type Encryption = Pick<pg.ClientConfig, 'ssl' | 'enableChannelBinding'>;

/** A client class whose connections meet the settings' demand for channel binding. */
export function clientClass({ channelBinding }: Settings, server: string): typeof pg.Client {
  if (channelBinding !== 'require') return pg.Client;
  return class extends pg.Client {
    constructor(config?: string | pg.ClientConfig) {
      super(config);
      requireChannelBinding(this, server);
    }
  };
}

/** Calls `connect` with the encryption that the settings ask for, and again without any where that is optional. */
export async function withEncryption<Result>(
  settings: Settings,
  connect: (encryption: Encryption) => Promise<Result>,
): Promise<Result> {
  const [tls, before] = [tlsOptions(settings), wasEncrypted.get(settings)];
  // PostgreSQL speaks no TLS on a socket.
  if (!tls || before === false || settings.socket !== undefined) return connect({ ssl: false });
  const { rejectUnauthorized, ca, checksHostName, isOptional } = tls;
  const ssl = {
    rejectUnauthorized,
    ca: ca ?? authoritiesOf(settings),
    ...clientCertificate(settings),
    ...(!checksHostName && { checkServerIdentity: () => undefined }),
  };
  try {
    const result = await connect({
      ssl,
      enableChannelBinding: settings.channelBinding !== 'disable',
    });
    wasEncrypted.set(settings, true);
    return result;
  } catch (error) {
    if (!isOptional || before || settings.channelBinding === 'require' || !declinesTls(error)) throw error;
    const isAnswer = error instanceof pg.DatabaseError;
    const result = await connect({ ssl: false }).catch((second: unknown) => {
      throw isAnswer && declinesTls(second) ? error : second;
    });
    wasEncrypted.set(settings, false);
    return result;
  }
}
