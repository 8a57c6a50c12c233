/** TLS and channel binding with libpq's meanings, for which the driver has no options. */
import pg from 'pg';
import { clientCertificate, tlsOptions } from '../../kit/network.ts';
import type { Settings } from './index.ts';
import { requireChannelBinding } from './internals.ts';
import { authoritiesOf } from './local-settings.ts';

/** Whether the first connection with some settings was encrypted. Later ones do the same, and never fall back. */
const wasEncrypted = new WeakMap<Settings, boolean>();

/** The server has no TLS that we can speak, or its pg_hba.conf has no line for this login with TLS. */
function declinesTls(error: unknown): boolean {
  const { code = '', message } = error as NodeJS.ErrnoException;
  return code === '28000' || /^(ERR_SSL_|EPROTO)/.test(code) || message.includes('does not support SSL');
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
