import { readFile } from 'node:fs/promises';
import ssh2, { type Client, type ConnectConfig } from 'ssh2';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { CONNECT_TIMEOUT_MS } from '../../../../src-shared/server.ts';
import { connectError } from '../network.ts';
import { atPath } from '../tabular/files.ts';
import { fingerprint } from './known-hosts.ts';

export async function readPrivateKey(path: string, passphrase: string | undefined): Promise<Buffer> {
  const key = await atPath(path, readFile(path));
  const parsed = ssh2.utils.parseKey(key, passphrase);
  if (!(parsed instanceof Error) && parsed.isPrivateKey()) return key;
  const locked = parsed instanceof Error && /passphrase/i.test(parsed.message);
  throw new DataPortalError(
    'login',
    `${path} ${locked ? 'needs its passphrase, or another' : 'is not a private key'}.`,
  );
}

/**
 * Connects and logs in. `server` is how messages name it. `distrust` is given the fingerprint of the server's key, and
 * says why no login may be sent to it, if there is a reason.
 */
export function logIn(
  client: Client,
  config: ConnectConfig,
  server: string,
  distrust: (shown: string) => string | undefined,
): Promise<void> {
  let reason: string | undefined;
  return new Promise((resolve, reject) => {
    const fail = (error: Error & { level?: string }): void => {
      // The client goes on to its other keys.
      if (error.level === 'agent') return;
      if (reason !== undefined) return reject(new DataPortalError('login', reason));
      if (error.level !== 'client-authentication') return reject(connectError(error, `the ${server}`));
      reject(
        new DataPortalError('login', `The ${server} refused the login of "${config.username}".`, { cause: error }),
      );
    };
    client.on('ready', resolve).on('error', fail);
    client.on('close', () => fail(new Error('it closed the connection')));
    // Many servers ask for the password through a prompt.
    client.on('keyboard-interactive', (_name, _text, _language, prompts, answer) =>
      answer(prompts.map(() => config.password ?? '')),
    );
    client.connect({
      ...config,
      tryKeyboard: config.password !== undefined,
      readyTimeout: CONNECT_TIMEOUT_MS,
      hostVerifier: (offered: Buffer) => (reason = distrust(fingerprint(offered))) === undefined,
    });
  });
}
