/** Carries a driver's connections through an SSH server. No local port is opened, so nobody else can use the tunnel. */
import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import ssh2, { type AnyAuthMethod, type Client, type ClientCallback, type ServerHostKeyAlgorithm } from 'ssh2';
import { NoAnswer } from '../network.ts';
import { type Reaching, SSH_PORT, splitLogin } from '../reaching/fields.ts';
import { splitHost } from '../server-fields.ts';
import { type KnownKey, knownKeys } from './known-hosts.ts';
import { logIn, readPrivateKey } from './login.ts';
import { TunnelSocket } from './tunnel-socket.ts';

type Settings = Reaching & { ssh: string };

/** A host and port as the SSH server sees them, or the `path` of a socket there. */
export interface Target {
  host: string;
  port: number;
  path?: string;
}

/** The server is given up after three of these without an answer. */
const KEEPALIVE_MS = 15_000;
const USUAL_KEYS = ['id_ed25519', 'id_ecdsa', 'id_rsa'];
const ALGORITHMS: Record<string, ServerHostKeyAlgorithm[]> = {
  'ssh-ed25519': ['ssh-ed25519'],
  'ecdsa-sha2-nistp256': ['ecdsa-sha2-nistp256'],
  'ecdsa-sha2-nistp384': ['ecdsa-sha2-nistp384'],
  'ecdsa-sha2-nistp521': ['ecdsa-sha2-nistp521'],
  'ssh-rsa': ['rsa-sha2-512', 'rsa-sha2-256'],
};

/** The ways to log in, in the order in which they are tried. With a key file, the password is only its passphrase. */
async function waysIn(
  username: string,
  { sshKeyFile, sshPassword, localSettings }: Settings,
): Promise<AnyAuthMethod[]> {
  const byKey = async (path: string): Promise<AnyAuthMethod> => {
    return { type: 'publickey', username, key: await readPrivateKey(path, sshPassword), passphrase: sshPassword };
  };
  if (sshKeyFile !== undefined) return [await byKey(sshKeyFile)];
  const [ways, agent] = [[] as AnyAuthMethod[], process.env.SSH_AUTH_SOCK];
  if (localSettings !== 'ignore') {
    if (agent) ways.push({ type: 'agent', username, agent });
    for (const name of USUAL_KEYS) ways.push(...[await byKey(join(homedir(), '.ssh', name)).catch(() => [])].flat());
  }
  if (sshPassword === undefined) return ways;
  return [
    ...ways,
    { type: 'password', username, password: sshPassword },
    {
      type: 'keyboard-interactive',
      username,
      prompt: (_name, _text, _language, prompts, answer) => answer(prompts.map(() => sshPassword)),
    },
  ];
}

function distrust(shown: string, host: string, known: KnownKey[], given: string | undefined): string | undefined {
  const same = known.filter(({ fingerprint }) => fingerprint === shown);
  const refusal = (what: string): string =>
    `The SSH server at ${host} shows the host key ${shown}, ${what}, so no login was sent.`;
  const advice = 'If its owner confirms that key, give it in the setting sshHostKey, or connect once with ssh.';
  if (same.some(({ isRevoked }) => isRevoked)) return refusal('which known_hosts lists as revoked');
  if (given !== undefined) return given.replace(/=$/, '') === shown ? undefined : refusal('not the one that was given');
  if (same.length > 0) return undefined;
  return `${refusal(known.length > 0 ? 'not the one in known_hosts' : 'which is not known here')} ${advice}`;
}

async function connect(client: Client, settings: Settings): Promise<void> {
  const { user: username = userInfo().username, host } = splitLogin(settings.ssh);
  const place = splitHost(host, SSH_PORT);
  const known = settings.localSettings === 'ignore' ? [] : knownKeys(place);
  // A server has keys of several types, and should show one that is known.
  const types = settings.sshHostKey === undefined ? known.map(({ type }) => type) : [];
  const serverHostKey = [...new Set([...types, ...Object.keys(ALGORITHMS)])].flatMap((type) => ALGORITHMS[type] ?? []);
  const authHandler = await waysIn(username, settings);
  await logIn(
    client,
    { ...place, username, authHandler, algorithms: { serverHostKey }, keepaliveInterval: KEEPALIVE_MS },
    `SSH server at ${host}`,
    (shown) => distrust(shown, host, known, settings.sshHostKey),
  );
  client.setNoDelay(true);
}

interface Tunnel {
  client: Client;
  ready: Promise<void>;
  users: number;
}

/** One end's connections share an SSH connection, which ends with the last of them. */
const tunnels = new WeakMap<Reaching, Tunnel>();

function tunnelFor(settings: Settings): Tunnel {
  const open = tunnels.get(settings);
  if (open) return open;
  const client = new ssh2.Client();
  const tunnel = { client, ready: connect(client, settings), users: 0 };
  const forget = (): unknown => tunnels.get(settings) === tunnel && tunnels.delete(settings);
  client.on('error', forget).on('close', forget);
  tunnels.set(settings, tunnel);
  return tunnel;
}

/** A connection from the SSH server. `server` names what should be there. */
export async function openTunnel(settings: Settings, target: Target, server: string): Promise<Duplex> {
  const tunnel = tunnelFor(settings);
  const { client } = tunnel;
  const leave = (): void => {
    if (--tunnel.users > 0) return;
    if (tunnels.get(settings) === tunnel) tunnels.delete(settings);
    client.end().destroy();
  };
  tunnel.users++;
  try {
    await tunnel.ready;
    const channel = await new Promise<Duplex>((resolve, reject) => {
      const done: ClientCallback = (error, opened) => {
        if (!error) return resolve(opened);
        reject(new NoAnswer(server, `the SSH server cannot or may not connect to it (${error.message})`, error));
      };
      if (target.path === undefined) client.forwardOut('127.0.0.1', 0, target.host, target.port, done);
      else client.openssh_forwardOutStreamLocal(target.path, done);
    });
    return new TunnelSocket(channel, target.host).once('close', leave);
  } catch (error) {
    leave();
    throw error;
  }
}
