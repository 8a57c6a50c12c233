import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { ServerChange, ServerView } from '../../../src-shared/server.ts';
import type { ServerSwitch } from '../../platform/http/switch.ts';
import { expandHome } from '../../platform/user-paths.ts';
import type { Store } from '../store.ts';
import { command, repeated, wholeNumber } from './options.ts';
import { columns, type JsonOption, printLines, report, say } from './output.ts';
import { withStore } from './with-store.ts';

interface ServerOptions extends JsonOption {
  on?: boolean;
  off?: boolean;
  port?: number;
  address?: string;
  hostName?: string[];
  keystore?: string;
  generateCertificate?: boolean;
  exportCertificate?: boolean;
}

interface Server {
  /** Such as "The HTTPS Portal". */
  title: string;
  secure: boolean;
  /** The switch, not started: a running service follows what it saves. */
  pick(store: Store, change: ServerChange): Promise<ServerSwitch>;
}

function describe(title: string, { on, address, port, hostNames, keystoreFile, certificate }: ServerView): string[] {
  const rows = [
    ['address', address],
    ['port', String(port)],
    ['host names', hostNames.join(', ')],
    ['keystore', keystoreFile],
    ['certificate', certificate && `${certificate.subject}, for ${certificate.names.join(', ')}`],
    ['SHA-256', certificate?.fingerprint],
    ['expires', certificate?.expires],
  ].filter((row): row is string[] => Boolean(row[1]));
  return [on ? `${title} is on whenever DataPortal runs.` : `${title} is off.`, ...columns(rows)];
}

/** What the saved settings do not show, and would surprise. */
async function warnings(
  { presence }: Store,
  { certificate, hostNames }: ServerView,
  { off }: ServerOptions,
): Promise<string[]> {
  const [{ X509Certificate }, { isService }] = await Promise.all([
    import('node:crypto'),
    import('../../platform/store/presence.ts'),
  ]);
  const presented = certificate && new X509Certificate(certificate.pem);
  const lines = hostNames
    .filter((name) => presented && !presented.checkHost(name) && !certificate.names.includes(name))
    .map(
      (name) =>
        `The certificate does not name ${name}, so clients will refuse it there. --generate-certificate makes one that does.`,
    );
  if (off && (await presence.living()).some(isService))
    lines.push('A port that an option of "dataportal serve" turned on stays open until that service stops.');
  return lines;
}

async function configure(server: Server, options: ServerOptions): Promise<void> {
  const { on, off, port, address, hostName, keystore } = options;
  const { DATAPORTAL_KEYSTORE_PASSWORD: keystorePassword, DATAPORTAL_KEY_PASSWORD: keyPassword } = process.env;
  const change: ServerChange = {
    on: off ? false : on,
    port,
    address,
    hostNames: hostName?.filter(Boolean),
    ...(keystore !== undefined && {
      keystoreFile: keystore && resolve(expandHome(keystore)),
      keystorePassword,
      keyPassword,
    }),
  };
  const view = await withStore(async (store) => {
    const saved = await server.pick(store, change);
    if (options.generateCertificate) await saved.generateCertificate(change);
    else if (Object.values(change).some((value) => value !== undefined)) await saved.save(change);
    const view = await saved.view();
    for (const line of await warnings(store, view, options)) say(line);
    return view;
  });
  if (!options.exportCertificate || options.json) report(options, view, describe(server.title, view));
  else if (view.certificate) printLines(view.certificate.pem.trimEnd().split('\n'));
  else throw new DataPortalError('not-found', 'There is no certificate yet. --generate-certificate makes one.');
}

/** The command that shows and changes the saved settings of one of the Portal's or the listeners' servers. */
export function addServerCommand(parent: Command, name: string, description: string, server: Server): Command {
  const added = command(parent, name, description)
    .addOption(new Option('--on', 'turn it on, also in a service that is running').conflicts('off'))
    .option('--off', 'turn it off')
    .option('--port <PORT>', 'its port', wholeNumber(1, 65535))
    .option('--address <IP>', 'where it listens: 127.0.0.1 at first, 0.0.0.0 for the whole network')
    .option(
      '--host-name <NAME>',
      "a name by which clients reach it, besides this machine's; repeatable, and replaces the saved names",
      repeated,
    )
    .action((options: ServerOptions) => configure(server, options));
  if (!server.secure) return added;
  return added
    .option('--keystore <FILE>', 'its key and certificate: JKS, PKCS#12 or PEM')
    .addOption(new Option('--generate-certificate', 'use a new self-signed certificate').conflicts('keystore'))
    .option('--export-certificate', 'print its certificate as PEM, for clients to trust')
    .addHelpText('after', "\nA keystore's passwords are DATAPORTAL_KEYSTORE_PASSWORD and DATAPORTAL_KEY_PASSWORD.");
}
