import { once } from 'node:events';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { TRANSFER_PATH } from '../../../../src-shared/listeners.ts';
import type { ServerSwitch } from '../../../platform/http/switch.ts';
import type { Service, ServiceOptions } from '../../service.ts';
import { command, examples, wholeNumber } from '../options.ts';
import { type JsonOption, report, say } from '../output.ts';
import { stopSignal } from '../signals.ts';
import { removeLink, saveLink } from '../window-link.ts';

export interface ServeOptions extends ServiceOptions, JsonOption {
  stopTimeout: number;
  hideLink?: boolean;
}

/** Where the servers listen. One that should and does not is told of, and so is a later change that one cannot follow. */
async function urlsOf({ log }: Service, title: string, ...servers: ServerSwitch[]): Promise<string[]> {
  const tell = (problem: string): void => {
    say(`${title} ${problem}`);
    log.error(`${title} ${problem}`);
  };
  for (const server of servers) server.on('problem', (error) => tell(`cannot take up its new settings. ${error}`));
  const views = await Promise.all(servers.map((server) => server.view()));
  for (const { error } of views) if (error) tell(`is not listening. ${error}`);
  return views.flatMap(({ url }) => url ?? []);
}

async function announce(service: Service, options: ServeOptions): Promise<void> {
  const { portal, listeners, remoteWindow, monitorUrl } = service;
  const portalUrls = await urlsOf(service, 'The Portal', portal.http, portal.https);
  const listenerUrls = (await urlsOf(service, 'A listener', listeners.http, listeners.ssl)).map(
    (url) => url + TRANSFER_PATH,
  );
  const [windowUrl] = await urlsOf(service, "The window's HTTPS port", remoteWindow);
  // A script may ask for the link as soon as it sees the log's line.
  if (options.hideLink) saveLink(service.store.home, service.url);
  service.log.info({ portalUrls, listenerUrls, windowUrl, monitorUrl }, 'Listening.');
  const url = options.hideLink ? undefined : service.url;
  if (options.hideLink && options.log === '-') return;
  report(options, { url, portalUrls, listenerUrls, windowUrl, monitorUrl }, [
    `DataPortal is running. ${url ? `Open ${url}` : '"dataportal window link" prints its link.'}`,
    ...portalUrls.map((url) => `The Portal listens on ${url}`),
    ...listenerUrls.map((url) => `A listener takes requests at ${url}`),
    ...(windowUrl ? [`The window asks for its login at ${windowUrl}`] : []),
    ...(monitorUrl ? [`/healthz and /metrics are at ${monitorUrl}`] : []),
  ]);
}

async function serve(options: ServeOptions): Promise<void> {
  const stopped = once(stopSignal(), 'abort');
  const service = await (await import('../../service.ts')).createService(options);
  try {
    service.portal.activity.on('problem', say);
    await announce(service, options);
    await stopped;
    if (service.runs.active > 0)
      say(`Stopping. Runs have ${options.stopTimeout} s to finish, and are then interrupted.`);
  } finally {
    await service.close(options.stopTimeout * 1000);
    if (options.hideLink) removeLink(service.store.home);
  }
}

function ipAddress(text: string): string {
  if (process.getBuiltinModule('node:net').isIP(text)) return text;
  throw new InvalidArgumentError('Give an IP address of this machine, or 0.0.0.0 for all of them.');
}

/** Each option is also a variable. Kubernetes sets DATAPORTAL_PORT by itself, for a service of that name. */
function withVariable(flags: string, description?: string): Option {
  const option = new Option(flags, description);
  const name = option.name() === 'port' ? 'window-port' : option.name();
  const variable = `DATAPORTAL_${name.replaceAll('-', '_').toUpperCase()}`;
  // An image's own variable can only be emptied, and the parser takes any value of a switch for "on".
  const unset = option.isBoolean() ? /^(|0|false)$/i : /^$/;
  return unset.test(process.env[variable] ?? 'absent') ? option : option.env(variable);
}

export function addServe(program: Command): void {
  const port = wholeNumber(0, 65535);
  const added = command(program, 'serve', 'run the service, and print the link to its window');
  added.createOption = withVariable;
  added
    .option('--port <PORT>', "the window's port, on loopback (default: a free one)", port)
    .option('--listen-http <PORT>', 'turn the HTTP listener on, for this launch', port)
    .option('--portal-http <PORT>', 'turn the Portal on over HTTP, for this launch', port)
    .option('--portal-https <PORT>', 'turn the Portal on over HTTPS, for this launch', port)
    .option('--window-https <PORT>', 'serve the window over HTTPS behind its login, for this launch', port)
    .option('--monitor <PORT>', 'serve /healthz and /metrics on a port of their own', port)
    .option('--address <IP>', 'where the five ports above listen (default: as saved, at first 127.0.0.1)', ipAddress)
    .option('--log <FILE>', 'the log; - is stdout (default: logs/dataportal.log in the state folder)')
    .option('--stop-timeout <SECONDS>', 'how long runs may go on after SIGTERM or Ctrl+C', wholeNumber(0, 86_400), 5)
    .option('--hide-link', 'keep the link, which is a secret, out of the output')
    .addHelpText('after', examples('dataportal serve', 'dataportal serve --listen-http 8281 --portal-http 8280'))
    .action(serve);
}
