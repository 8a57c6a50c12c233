import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { homeFolder } from '../../platform/home.ts';
import type { Program, Step, Target } from './plan.ts';

const ADVICE = "The system's manager takes root, and --user a running user manager.";

/** "%" starts a specifier in every setting. */
const literal = (text: string): string => text.replaceAll('%', '%%');
const quoted = (text: string): string => `"${literal(text).replace(/["\\]/g, '\\$&')}"`;
/** Variables are expanded in a command's arguments, though not in its program. */
const word = (text: string, index: number): string =>
  /^[\w./=:-]+$/.test(text) ? text : quoted(index === 0 ? text : text.replaceAll('$', '$$$$'));

function places({ name, user }: Target): { unit: string; secrets: string; systemctl: string[] } {
  const config = user ? process.env.XDG_CONFIG_HOME || join(homedir(), '.config') : '/etc';
  return {
    unit: join(config, 'systemd', user ? 'user' : 'system', `${name}.service`),
    secrets: join(config, 'dataportal', `${name}.env`),
    systemctl: user ? ['systemctl', '--user'] : ['systemctl'],
  };
}

function unitText(target: Target, { description, command, folder, stopSeconds }: Program): string {
  const caller = userInfo().username;
  const account = target.user ? caller : (target.account ?? process.env.SUDO_USER ?? caller);
  // Another account finds its own usual folder.
  const home = account === caller || process.env.DATAPORTAL_HOME ? homeFolder() : undefined;
  if ([...command, folder, account, home ?? ''].some((text) => /\p{Cc}|\\$/u.test(text)))
    throw new DataPortalError(
      'usage',
      "A service's paths and options cannot hold control characters or end in a backslash.",
    );
  const lines = [
    '[Unit]',
    `Description=${description}`,
    ...(target.user ? [] : ['Wants=network-online.target', 'After=network-online.target']),
    '',
    '[Service]',
    'Type=exec',
    ...(target.user ? [] : [`User=${literal(account)}`]),
    `WorkingDirectory=${literal(folder)}`,
    ...(home ? [`Environment=${quoted(`DATAPORTAL_HOME=${home}`)}`] : []),
    `EnvironmentFile=-${literal(places(target).secrets)}`,
    `ExecStart=${command.map(word).join(' ')}`,
    'Restart=on-failure',
    'RestartSec=5',
    `TimeoutStopSec=${stopSeconds}`,
    'NoNewPrivileges=yes',
    '',
    '[Install]',
    `WantedBy=${target.user ? 'default' : 'multi-user'}.target`,
  ];
  return `${lines.join('\n')}\n`;
}

export function install(target: Target, program: Program): Step[] {
  const { unit, secrets, systemctl } = places(target);
  const variables = Object.entries(program.secrets);
  const content = variables.map(([name, value]) => `${name}="${value.replace(/["\\$`]/g, '\\$&')}"\n`).join('');
  return [
    { write: unit, content: unitText(target, program) },
    ...(variables.length > 0 ? [{ write: secrets, content, secretNames: Object.keys(program.secrets) }] : []),
    { run: [...systemctl, 'daemon-reload'], advice: ADVICE },
    { run: [...systemctl, 'enable', `${target.name}.service`], advice: ADVICE },
    { run: [...systemctl, 'restart', `${target.name}.service`], advice: "The service's journal says more." },
    ...(target.user
      ? [{ run: ['loginctl', 'enable-linger'], advice: 'It is installed, but runs only while you are logged in.' }]
      : []),
  ];
}

/** The file of variables stays, since it may hold the only copy of the key. */
export function uninstall(target: Target): Step[] {
  const { unit, systemctl } = places(target);
  return [
    { run: [...systemctl, 'disable', '--now', `${target.name}.service`], advice: ADVICE },
    { remove: unit },
    { run: [...systemctl, 'daemon-reload'], advice: ADVICE },
  ];
}
