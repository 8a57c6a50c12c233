import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Reply } from '../src-main/features/listeners/protocol.ts';
import { createCli } from './cli.ts';
import { createDatabase } from './databases.ts';
import { freePort, startProgram } from './programs.ts';

export const PASSWORD = 'p&ss wörd=+%';
export type Cli = ReturnType<typeof createCli>;

/** Runs a command that must succeed. A password that it asks for is `PASSWORD`. */
export async function setUp(cli: Cli, ...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await cli.run(args, { env: { DATAPORTAL_PASSWORD: PASSWORD } });
  if (status !== 0) throw new Error(`dataportal ${args.join(' ')}: ${stderr}`);
  return stdout;
}

/** A SQLite file with three fruits and two notes. */
export async function smallSource() {
  const source = await createDatabase('sqlite');
  await source.exec(`
    CREATE TABLE fruit (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
    INSERT INTO fruit VALUES (1, 'apple'), (2, 'pêche'), (3, 'plum');
    CREATE TABLE note (id INTEGER PRIMARY KEY, body TEXT);
    INSERT INTO note VALUES (1, NULL), (2, '<b>');`);
  return source;
}

/** Starts `dataportal serve` with both listeners and the Portal on. */
export async function serveListeners(cli: Cli = createCli()) {
  const [httpPort, sslPort, portalPort] = [await freePort(), await freePort(), await freePort()];
  const certificate = join(cli.home, 'listener.pem');
  writeFileSync(
    certificate,
    await setUp(cli, 'listeners', 'ssl', '--on', '--port', String(sslPort), '--export-certificate'),
  );
  const start = async () => {
    const started = cli.start(['serve', '--listen-http', String(httpPort), '--portal-http', String(portalPort)]);
    await started.waitFor(/#token=/);
    return started;
  };
  let service = await start();
  return {
    cli,
    httpPort,
    sslPort,
    certificate,
    portal: `127.0.0.1:${portalPort}`,
    http: `http://127.0.0.1:${httpPort}/DataPortal/Transfer`,
    https: `https://127.0.0.1:${sslPort}/DataPortal/Transfer`,
    stop: (signal?: NodeJS.Signals) => service.stop(signal),
    async restart(signal?: NodeJS.Signals) {
      await service.stop(signal);
      service = await start();
    },
    /** What `curl --fail-with-body` makes of a request. `exit` is its exit status. */
    async curl(...args: string[]) {
      const options = ['-sS', '--noproxy', '*', '--fail-with-body', '--cacert', certificate, '-w', '\n%{http_code}'];
      const { status: exit, stdout } = await startProgram('curl', [...options, ...args]).done;
      const body = stdout.slice(0, stdout.lastIndexOf('\n'));
      const reply = (body.startsWith('{') ? JSON.parse(body) : {}) as Reply;
      return { exit, code: Number(stdout.slice(body.length)), body, reply };
    },
  };
}
export type Served = Awaited<ReturnType<typeof serveListeners>>;

export function withQuery(url: string, parameters: Record<string, string>): string {
  return `${url}?${new URLSearchParams(parameters).toString()}`;
}

/** Stores the definition "Slow", which takes as long as its parameter Seconds says. Gives its destination. */
export async function addSlowDefinition(cli: Cli) {
  const [from, to] = [await createDatabase('postgres'), await createDatabase('sqlite')];
  const query = ['--query', 'SELECT 1 AS one FROM pg_sleep(:Seconds)', '--as', 'slept', '--declare', 'Seconds:number'];
  await setUp(cli, 'definitions', 'add', 'Slow', '--from', from.url, '--to', to.url, ...query, '--no-password');
  return to;
}
