import { join } from 'node:path';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { homeFolder } from '../../platform/home.ts';
import type { Program, Step, Target } from './plan.ts';

const ADVICE = 'Run this as an administrator.';

/** Node's --env-file has no escapes, and takes all between two single quotes or backticks as it stands. */
function variableLine([name, value]: [string, string]): string {
  const quote = ["'", '`'].find((each) => !value.includes(each));
  if (quote) return `${name}=${quote}${value}${quote}\n`;
  throw new DataPortalError('usage', `${name} cannot hold both a single quote and a backtick.`);
}

/**
 * Shawl answers the service manager, restarts a program that fails, and stops it with Ctrl+C. Any user can read a
 * service's command line, so secrets go into a file in the state folder.
 */
export function install(
  { name, account }: Target,
  { description, command, folder, secrets, stopSeconds }: Program,
): Step[] {
  const home = homeFolder();
  const file = join(home, `${name}.env`);
  const variables = Object.entries(secrets);
  const program = variables.length > 0 ? command.toSpliced(1, 0, `--env-file=${file}`) : command;
  const options = ['--cwd', folder, '--env', `DATAPORTAL_HOME=${home}`, '--log-dir', join(home, 'logs')];
  return [
    ...(variables.length > 0
      ? [{ write: file, content: variables.map(variableLine).join(''), secretNames: Object.keys(secrets) }]
      : []),
    {
      run: ['shawl', 'add', '--name', name, ...options, '--stop-timeout', String(stopSeconds * 1000), '--', ...program],
      advice: `It needs Shawl (https://github.com/mtkennerly/shawl) on the PATH, and no service of that name yet. ${ADVICE}`,
    },
    {
      run: [
        'sc',
        'config',
        name,
        'start=',
        'auto',
        'DisplayName=',
        `${description} (${name})`,
        ...(account ? ['obj=', account] : []),
      ],
      advice: ADVICE,
    },
    { run: ['sc', 'start', name], advice: `The logs in ${join(home, 'logs')} say more.` },
  ];
}

export function uninstall({ name }: Target): Step[] {
  return [{ run: ['sc', 'stop', name] }, { run: ['sc', 'delete', name], advice: ADVICE }];
}
