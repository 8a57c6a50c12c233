import { spawn } from 'node:child_process';
import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { findProgram } from '../scripts/programs.js';
import { clients, type ServerVendor } from './clients.ts';
import { createDatabase, type TestDatabase } from './databases.ts';
import { freePort, runProgram } from './programs.ts';

export interface ServerOptions {
  /** Server settings by the vendor's own names, e.g. `{ local_infile: 'OFF' }`. */
  settings?: Record<string, string>;
  /** Further arguments of `initdb` or `mariadb-install-db`. */
  initArgs?: string[];
  /** Offers TLS, with a certificate for 127.0.0.1 (and not for "localhost") that `caFile` vouches for. */
  tls?: boolean;
  /** Keeps the vendor's default settings, where tests give up crash safety for speed. */
  durable?: boolean;
}

export interface TestServer {
  /** Holds an administrator's login. */
  url: string;
  port: number;
  /** Exists when the server was started with `tls`. */
  caFile: string;
  createDatabase(): Promise<TestDatabase>;
  /** Shuts the server down in order, or makes it crash, and waits until it is back on the same port. */
  restart(how?: 'crash'): Promise<void>;
  /** Stops the server and removes its files. */
  stop(): Promise<void>;
}

/** The settings that turn a server's log on. */
export const LOG_SETTINGS = {
  postgres: { wal_level: 'logical', max_replication_slots: '100', max_wal_senders: '30' },
  mysql: { log_bin: 'binlog', binlog_format: 'ROW', server_id: '1' },
};

const USER = 'tester';
const PASSWORD = 'test-server-secret';

/** PostgreSQL refuses to run as root, so root's servers run as nobody. */
export const account = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

/** How to make and run a vendor's server. Its programs start in the server's folder. */
interface Recipe {
  files: Record<string, string>;
  init: [string, ...string[]];
  serve: [string, ...string[]];
  fast: Record<string, string>;
  tls: Record<string, string>;
  stopSignal: string;
  path: string;
}

const INNODB_FAST = {
  innodb_flush_log_at_trx_commit: '0',
  innodb_doublewrite: 'OFF',
  innodb_flush_method: 'nosync',
  max_connections: '300',
};

/** The password as PostgreSQL stores it (RFC 5803), with one round instead of the 4,096 that every login would repeat. */
function quickVerifier(): string {
  const salt = randomBytes(16);
  const key = (name: string) =>
    createHmac('sha256', pbkdf2Sync(PASSWORD, salt, 1, 32, 'sha256'))
      .update(name)
      .digest();
  const stored = createHash('sha256').update(key('Client Key')).digest('base64');
  return `SCRAM-SHA-256$1:${salt.toString('base64')}$${stored}:${key('Server Key').toString('base64')}`;
}

/** `mysql` is MariaDB. MySQL's own server is there only under `npm run test:newer`. */
type Product = ServerVendor | 'mysql-itself';

const recipes: Record<Product, (folder: string, port: number) => Recipe> = {
  postgres: (folder, port) => ({
    files: { password: quickVerifier() },
    init: [
      'initdb',
      '-Ddata',
      `-U${USER}`,
      '--pwfile=password',
      '--auth=scram-sha-256',
      '-EUTF8',
      '--locale=C',
      '--no-sync',
    ],
    serve: ['postgres', '-Ddata', '-h127.0.0.1', `-p${port}`, '--unix_socket_directories='],
    fast: {
      fsync: 'off',
      synchronous_commit: 'off',
      full_page_writes: 'off',
      max_connections: '300',
      // Autovacuum would visit each of the run's thousands of databases.
      autovacuum: 'off',
      jit: 'off',
    },
    tls: { ssl: 'on', ssl_cert_file: join(folder, 'cert.pem'), ssl_key_file: join(folder, 'key.pem') },
    stopSignal: 'QUIT',
    path: 'postgres',
  }),
  mysql: (folder, port) => {
    const common = ['--no-defaults', `--datadir=${folder}/data`, `--tmpdir=${folder}`, '--skip-name-resolve'];
    return {
      files: { 'init.sql': `GRANT ALL ON *.* TO ${USER} IDENTIFIED BY '${PASSWORD}' WITH GRANT OPTION;\n` },
      init: ['mariadb-install-db', ...common, '--skip-test-db', '--innodb-flush-method=nosync'],
      serve: [
        'mariadbd',
        ...common,
        '--bind-address=127.0.0.1',
        `--port=${port}`,
        `--socket=${folder}/socket`,
        `--init-file=${folder}/init.sql`,
        '--character-set-server=utf8mb4',
      ],
      fast: { ...INNODB_FAST, debug_no_sync: 'ON' },
      tls: { ssl_cert: join(folder, 'cert.pem'), ssl_key: join(folder, 'key.pem') },
      stopSignal: 'KILL',
      path: '',
    };
  },
  'mysql-itself': (folder, port) => {
    const base = join(findProgram('mysqld') ?? '', '../../../..');
    const common = ['--no-defaults', `--basedir=${base}`, `--datadir=${folder}/data`, `--tmpdir=${folder}`];
    return {
      files: {
        'init.sql': `CREATE USER IF NOT EXISTS ${USER} IDENTIFIED BY '${PASSWORD}';\nGRANT ALL ON *.* TO ${USER} WITH GRANT OPTION;\n`,
      },
      init: ['mysqld', ...common, '--initialize-insecure', '--innodb-flush-method=nosync'],
      serve: [
        'mysqld',
        ...common,
        ...['--skip-name-resolve', '--mysqlx=OFF', '--secure-file-priv=NULL', '--bind-address=127.0.0.1'],
        ...[`--port=${port}`, `--socket=${folder}/socket`, `--init-file=${folder}/init.sql`],
      ],
      fast: { ...INNODB_FAST, sync_binlog: '0' },
      tls: { ssl_cert: join(folder, 'cert.pem'), ssl_key: join(folder, 'key.pem') },
      stopSignal: 'KILL',
      path: '',
    };
  },
};

/**
 * Runs a server until stdin closes, which it does however its owner ends, so that no server or folder is left. A
 * line on stdin names a signal with which to restart it.
 */
const SUPERVISOR = `
  folder=$1 signal=$2; shift 2
  exec 3<&0
  while :; do
    "$@" >>log 2>&1 & server=$!
    { read -r how <&3 && : >again; kill -s "\${how:-$signal}" $server; } >/dev/null 2>&1 & watcher=$!
    wait $server; kill $watcher 2>/dev/null
    mv again restarted 2>/dev/null || break
  done
  tail -n 20 log; rm -rf "$folder"`;

/** Starts a server in a folder that goes with it. `stop` gives the end of its log. */
export function supervised(folder: string, signal: string, [program, ...args]: string[], user?: typeof account) {
  const line = ['-c', SUPERVISOR, 'sh', folder, signal, findProgram(program ?? '') ?? program ?? '', ...args];
  const supervisor = spawn('sh', line, { cwd: folder, detached: true, stdio: ['pipe', 'pipe', 'ignore'], ...user });
  const ended = Promise.all([text(supervisor.stdout), once(supervisor, 'close')]);
  const stop = async () => {
    supervisor.stdin.destroy();
    return (await ended)[0];
  };
  const restart = async (how: string) => {
    const mark = join(folder, 'restarted');
    supervisor.stdin.write(`${how}\n`);
    while (!existsSync(mark) && supervisor.exitCode === null) await setTimeout(20);
    rmSync(mark);
  };
  return { stop, restart, hasEnded: () => supervisor.exitCode !== null };
}

/** Tries `ready` until it resolves. A server that ends first, or takes too long, is stopped and its log is thrown. */
export async function untilReady(server: ReturnType<typeof supervised>, name: string, ready: () => Promise<unknown>) {
  const deadline = Date.now() + 90_000;
  while ((await ready().catch(() => false)) === false) {
    if (server.hasEnded() || Date.now() > deadline) throw new Error(`${name} did not start:\n${await server.stop()}`);
    await setTimeout(40);
  }
}

async function certificateFiles(): Promise<Record<string, string>> {
  const { generate } = await import('selfsigned');
  const { cert, private: key } = await generate([{ name: 'commonName', value: 'DataPortal test server' }], {
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  return { 'cert.pem': cert, 'key.pem': key };
}

/** Starts a throwaway server on a free loopback port, with a data folder of its own. */
export async function startServer(product: Product, options: ServerOptions = {}): Promise<TestServer> {
  const vendor = product === 'mysql-itself' ? 'mysql' : product;
  const folder = mkdtempSync(join(tmpdir(), `dataportal-${vendor}-`));
  const port = await freePort();
  const recipe = recipes[product](folder, port);
  try {
    const files = { ...recipe.files, ...(options.tls && (await certificateFiles())) };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content, { mode: 0o600 });
    if (account)
      for (const name of ['.', ...Object.keys(files)]) chownSync(join(folder, name), account.uid, account.gid);
    const [init, ...initArgs] = recipe.init;
    await runProgram(init, [...initArgs, ...(options.initArgs ?? [])], { cwd: folder, ...account });
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }

  const [program, ...args] = recipe.serve;
  const settings = { ...(!options.durable && recipe.fast), ...(options.tls && recipe.tls), ...options.settings };
  args.push(...Object.entries(settings).map(([name, value]) => `--${name}=${value}`));
  const server = supervised(folder, recipe.stopSignal, [program, ...args], account);
  const stop = async () => void (await server.stop());

  const url = `${vendor}://${USER}:${PASSWORD}@127.0.0.1:${port}/${recipe.path}`;
  // A first login to PostgreSQL's template leaves a cache of its catalog there, which each new database then starts with.
  const first = url.replace(/\/postgres$/, '/template1');
  const ready = () => untilReady(server, program, () => clients[vendor](first, 'SELECT 1'));
  const restart = async (how?: 'crash') => {
    await server.restart(how ? recipe.stopSignal : vendor === 'postgres' ? 'INT' : 'TERM');
    await ready();
  };
  await ready();
  const caFile = join(folder, 'cert.pem');
  return { url, port, caFile, createDatabase: () => createDatabase(vendor, url), restart, stop };
}
