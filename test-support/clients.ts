import { runProgram } from './programs.ts';

export type ServerVendor = 'postgres' | 'mysql';
export type Vendor = ServerVendor | 'sqlite';

/** How a login reaches a server. */
export function loginOf(url: string) {
  const { hostname, port, username, password, pathname } = new URL(url);
  return {
    host: hostname,
    port: Number(port),
    user: decodeURIComponent(username),
    password: decodeURIComponent(password),
    database: decodeURIComponent(pathname.slice(1)),
  };
}

/** The arguments that lead one of MariaDB's own programs to a server. */
export function mariadbLogin(url: string): string[] {
  const { host, port, user, password } = loginOf(url);
  return [
    '--no-defaults',
    '--protocol=tcp',
    `--host=${host}`,
    `--port=${port}`,
    `--user=${user}`,
    `--password=${password}`,
  ];
}

const batchEscapes: Record<string, string> = { n: '\n', t: '\t', '0': '\0', '\\': '\\' };

/** Runs SQL through each vendor's own client, in a UTC session, up to the first error. */
export const clients: Record<Vendor, (url: string, input: string | Buffer) => Promise<string[]>> = {
  async postgres(url, input) {
    const args = ['-XqAt0', '--pset=null=NULL', '--set=ON_ERROR_STOP=1', url];
    const env = { PGTZ: 'UTC', PGCLIENTENCODING: 'UTF8', PGDATESTYLE: 'ISO', PGGSSENCMODE: 'disable' };
    return (await runProgram('psql', args, { input, env })).split('\0').slice(0, -1);
  },
  async mysql(url, input) {
    const { database } = loginOf(url);
    const args = [
      ...mariadbLogin(url),
      ...[
        '--batch',
        '--skip-column-names',
        '--binary-mode',
        '--default-character-set=utf8mb4',
        '--max-allowed-packet=1G',
      ],
      "--init-command=SET time_zone = '+00:00'",
      ...(database ? [`--database=${database}`] : []),
    ];
    const lines = (await runProgram('mariadb', args, { input })).split('\n').slice(0, -1);
    return lines.map((line) =>
      line.replaceAll('\t', '|').replace(/\\(.)/g, (all, code: string) => batchEscapes[code] ?? all),
    );
  },
  async sqlite(path, input) {
    const args = [
      '-init',
      '/dev/null',
      '-batch',
      '-bail',
      '-nullvalue',
      'NULL',
      '-newline',
      '\x1e',
      '-cmd',
      '.timeout 10000',
      path,
    ];
    return (await runProgram('sqlite3', args, { input })).split('\x1e').slice(0, -1);
  },
};
