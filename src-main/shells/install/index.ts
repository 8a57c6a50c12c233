import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { builtFile } from '../../platform/built.ts';
import { quoteWords } from '../api/command-text.ts';
import type { Program, Step, Target } from './plan.ts';
import * as systemd from './systemd.ts';
import * as windows from './windows.ts';

/** What cancelled runs may take to clean up. */
const CLEAN_UP_SECONDS = 30;
const managers = { systemd, windows };

/** A service gets none of its installer's environment, but for these. */
function carried(own: RegExp): Record<string, string> {
  const network = /^((HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS)$/i;
  const variables = Object.entries(process.env).filter(
    ([name, value]) => value && (own.test(name) || network.test(name)),
  );
  return Object.fromEntries(variables) as Record<string, string>;
}

/** Its output goes into the system's log, where the link must not. */
export function clientProgram(serveOptions: string[], stopTimeout: number): Program {
  return {
    description: 'DataPortal',
    command: [process.execPath, builtFile('cli.js'), 'serve', '--hide-link', ...serveOptions],
    folder: dirname(builtFile('cli.js')),
    secrets: carried(/^(DATAPORTAL_(KEY|STORE)|PGPASSWORD)$/),
    stopSeconds: stopTimeout + CLEAN_UP_SECONDS,
  };
}

/** Reads the file as the agent would, so that a mistake shows now rather than in a service that cannot start. */
export async function agentProgram(configuration: string): Promise<Program> {
  const file = resolve(configuration);
  if (!existsSync(file)) throw new DataPortalError('not-found', `There is no file ${file}.`);
  const secrets = carried(/^DataLoadGatewayConfig__\w+$/i);
  (await import('../../features/agent/config.ts')).readConfig(file, secrets);
  return {
    description: 'DataPortal agent',
    command: [process.execPath, builtFile('cli.js'), 'agent', '--config', file],
    folder: dirname(file),
    secrets,
    stopSeconds: CLEAN_UP_SECONDS,
  };
}

export const planInstall = (target: Target, program: Program): Step[] =>
  managers[target.manager].install(target, program);
export const planUninstall = (target: Target): Step[] => managers[target.manager].uninstall(target);

/** A unit as it would be written, with all else in comments, so that the text can serve as that file. No secrets. */
export function describePlan(steps: Step[]): string[] {
  return steps.flatMap((step) => {
    if ('remove' in step) return `# Removes ${step.remove}`;
    if ('run' in step) return `# Runs: ${quoteWords(step.run, process.platform)}`;
    if ('secretNames' in step)
      return `# Writes ${step.secretNames.join(', ')} to ${step.write}, for its owner's eyes only`;
    return [`# Writes ${step.write}:`, ...step.content.split('\n')];
  });
}

function run([program = '', ...args]: string[], advice: string | undefined): void {
  const { status, error, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8' });
  if (status === 0 || advice === undefined) return;
  const reason = error
    ? `${program} is not installed`
    : (stderr || stdout).replace(/\s+/g, ' ').trim().replace(/\.$/, '');
  throw new DataPortalError('failed', `"${[program, ...args.slice(0, 3)].join(' ')}" failed: ${reason}. ${advice}`);
}

function changeFile(step: Exclude<Step, { run: string[] }>): void {
  const file = 'remove' in step ? step.remove : step.write;
  try {
    // An existing file would keep its mode.
    rmSync(file, { force: true });
    if ('remove' in step) return;
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, step.content, { mode: 'secretNames' in step ? 0o600 : 0o644 });
  } catch (cause) {
    throw new DataPortalError('privilege', `${file} cannot be changed: ${toFailure(cause).message}.`, { cause });
  }
}

export function carryOut(steps: Step[]): void {
  for (const step of steps) {
    if ('run' in step) run(step.run, step.advice);
    else changeFile(step);
  }
}
