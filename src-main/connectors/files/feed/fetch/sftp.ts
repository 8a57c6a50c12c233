import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import ssh2, { type Client, type SFTPWrapper, type Stats } from 'ssh2';
import { DataPortalError } from '../../../../../src-shared/errors.ts';
import { homeFolder } from '../../../../platform/home.ts';
import { canonicalHost, splitHost } from '../../../kit/server-fields.ts';
import { logIn, readPrivateKey } from '../../../kit/ssh/login.ts';
import { type SftpSettings, quietMs } from '../fields.ts';
import { chooses } from '../folder.ts';
import { type Remote, type RemoteFile, SILENCE_MS, byAge } from './remote.ts';

const PORT = 22;
/** Every server answers a read of this size in one packet. Many are asked for at once, to fill a long line. */
const READ_BYTES = 32_768;
const READS_AT_ONCE = 64;

function pathOf(server: string): string {
  return join(homeFolder(), 'feeds', 'host-keys', encodeURIComponent(server));
}

/** The fingerprint that `host:port` showed at first use. */
function pinnedKey(server: string): string | undefined {
  return existsSync(pathOf(server)) ? readFileSync(pathOf(server), 'utf8').trim() : undefined;
}

function pinKey(server: string, key: string): void {
  mkdirSync(dirname(pathOf(server)), { recursive: true, mode: 0o700 });
  writeFileSync(pathOf(server), `${key}\n`, { mode: 0o600, flush: true });
}

async function connect(client: Client, settings: SftpSettings): Promise<SFTPWrapper> {
  const { user, password, passphrase, hostKey, keyFile } = settings;
  if (password === undefined && keyFile === undefined)
    throw new DataPortalError('usage', 'SFTP needs a password or a key file.');
  const server = canonicalHost(settings.host, PORT);
  const expected = hostKey?.replace(/=$/, '') ?? pinnedKey(server);
  const privateKey = keyFile === undefined ? undefined : await readPrivateKey(keyFile, passphrase);
  const login = { username: user, password, privateKey, passphrase, keepaliveInterval: SILENCE_MS / 4 };
  let shown: string | undefined;
  await logIn(client, { ...splitHost(settings.host, PORT), ...login }, `SFTP server at ${server}`, (offered) =>
    (shown = offered) === (expected ?? offered)
      ? undefined
      : `The host key of ${server} has changed from ${expected} to ${offered}, so the login was not sent. ` +
        "If the server's owner confirms the new key, give it in the setting hostKey.",
  );
  if (shown !== undefined && shown !== pinnedKey(server)) pinKey(server, shown);
  return promisify(client.sftp.bind(client))().catch((cause: unknown) => {
    throw new DataPortalError('failed', `${server} takes the login, but offers no SFTP.`, { cause });
  });
}

function explainPath(cause: unknown, where: string): DataPortalError {
  if (cause instanceof DataPortalError) return cause;
  const { code, message } = cause as { code?: number; message: string };
  const { NO_SUCH_FILE, PERMISSION_DENIED } = ssh2.utils.sftp.STATUS_CODE;
  if (code === Number(NO_SUCH_FILE)) return new DataPortalError('not-found', `${where} does not exist.`, { cause });
  if (code === Number(PERMISSION_DENIED))
    return new DataPortalError('privilege', `${where} is not open to this user.`, { cause });
  return new DataPortalError('interrupted', `Reading ${where} was cut short: ${message}.`, { cause });
}

const versionOf = ({ size, mtime }: Stats): string => `${size}:${mtime}`;

export function openServer(settings: SftpSettings, signal: AbortSignal): Remote {
  const client = new ssh2.Client();
  const label = `sftp://${settings.host}`;
  // A request on a connection that has ended is never answered.
  const lost = new Set<(error: Error) => void>();
  let ended = false;
  client.on('close', () => {
    ended = true;
    for (const reject of lost) reject(new Error('the connection ended'));
  });
  const close = (): Promise<void> => Promise.resolve(void client.destroy());
  signal.addEventListener('abort', () => void close());
  let session: Promise<SFTPWrapper> | undefined;

  async function ask<T>(
    request: (sftp: SFTPWrapper, done: (error: Error | null | undefined, value: T) => void) => void,
  ): Promise<T> {
    const sftp = await (session ??= connect(client, settings));
    if (ended) throw new Error('the connection ended');
    return new Promise((resolve, reject) => {
      lost.add(reject);
      request(sftp, (error, value) => (lost.delete(reject), error ? reject(error) : resolve(value)));
    });
  }
  const stat = (path: string): Promise<Stats> => ask((sftp, done) => sftp.stat(path, done));

  async function readPart(handle: Buffer, position: number, length: number): Promise<Buffer> {
    const part = Buffer.allocUnsafe(length);
    for (let at = 0; at < length;) {
      const read = await ask<number>((sftp, done) => sftp.read(handle, part, at, length - at, position + at, done));
      if (read === 0) throw new Error('it became shorter');
      at += read;
    }
    return part;
  }

  function remoteFile(path: string, stats: Stats, listed: number): RemoteFile {
    const where = `${label}${path.startsWith('/') ? '' : '/~/'}${path}`;
    async function* read(): AsyncGenerator<Buffer> {
      try {
        // The server gives whole seconds, by its own clock.
        const wait = Math.min(stats.mtime * 1000 + 1000, listed) + quietMs(settings) - Date.now();
        if (wait > 0) await setTimeout(wait, undefined, { signal });
        const handle = await ask<Buffer>((sftp, done) => sftp.open(path, 'r', done));
        try {
          for (let start = 0; start < stats.size; start += READ_BYTES * READS_AT_ONCE) {
            const count = Math.min(READS_AT_ONCE, Math.ceil((stats.size - start) / READ_BYTES));
            const positions = Array.from({ length: count }, (_, at) => start + at * READ_BYTES);
            yield Buffer.concat(
              await Promise.all(positions.map((at) => readPart(handle, at, Math.min(READ_BYTES, stats.size - at)))),
            );
          }
        } finally {
          await ask<undefined>((sftp, done) => sftp.close(handle, (error) => done(error, undefined))).catch(
            () => undefined,
          );
        }
        if (versionOf(await stat(path)) !== versionOf(stats))
          throw new DataPortalError('interrupted', 'It is still being written.');
      } catch (error) {
        throw explainPath(error, where);
      }
    }
    const name = settings.localName ?? posix.basename(path);
    return { name, label: where, version: versionOf(stats), modified: stats.mtime * 1000, read };
  }

  async function list(): Promise<RemoteFile[]> {
    const { file } = settings;
    const wild = /[*?]/.test(posix.basename(file));
    const named = wild ? undefined : await stat(file);
    if (named && !named.isDirectory()) return [remoteFile(file, named, Date.now())];
    const [folder, pattern] = wild ? [posix.dirname(file), posix.basename(file)] : [file, settings.pattern];
    const entries = await ask<ssh2.FileEntryWithStats[]>((sftp, done) => sftp.readdir(folder, done));
    const files: RemoteFile[] = [];
    for (const { filename, attrs } of entries.filter(({ filename }) => chooses(pattern, filename))) {
      const path = posix.join(folder, filename);
      const stats = attrs.isSymbolicLink() ? await stat(path).catch(() => attrs) : attrs;
      if (stats.isFile()) files.push(remoteFile(path, stats, Date.now()));
    }
    return files.sort(byAge);
  }

  return {
    label,
    list: () => list().catch((error: unknown) => Promise.reject(explainPath(error, `${settings.file} at ${label}`))),
    close,
  };
}
