import type { Command } from 'commander';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { command, commandGroup } from '../options.ts';
import { type JsonOption, report } from '../output.ts';
import { addServerCommand } from '../server-command.ts';
import { savedLink } from '../window-link.ts';
import { withStore } from '../with-store.ts';

const load = (): Promise<typeof import('../../api/remote-login.ts')> => import('../../api/remote-login.ts');

async function link(options: JsonOption): Promise<void> {
  const home = (await import('../../../platform/home.ts')).homeFolder();
  const url = savedLink(home);
  if (!url) throw new DataPortalError('not-found', `No service with --hide-link is running on ${home}.`);
  report(options, { url }, [url]);
}

async function login(name: string, options: JsonOption): Promise<void> {
  const password = await (await import('../password.ts')).readPassword(name);
  const { RemoteLogin } = await load();
  await withStore(({ settings }) => new RemoteLogin(settings).set(name, password));
  report(options, { name }, [`The window's login is now "${name}". Earlier sessions have ended.`]);
}

export function addWindow(program: Command): void {
  const group = commandGroup(program, 'window', "reach a service's window, from this machine or another", [
    'dataportal window login admin',
    'dataportal window https --on --address 0.0.0.0',
  ]);
  command(group, 'link', 'print the link of a service that was started with --hide-link').action(link);
  command(
    group,
    'login <NAME>',
    'set the one login for HTTPS; the password is typed, piped in or DATAPORTAL_PASSWORD',
  ).action(login);
  addServerCommand(group, 'https', 'show or change the port on which other machines reach the window', {
    title: "The window's HTTPS port",
    secure: true,
    async pick({ settings }, { on }) {
      const { RemoteLogin, remoteSwitch } = await load();
      if (on) await new RemoteLogin(settings).require();
      return remoteSwitch(settings);
    },
  });
}
