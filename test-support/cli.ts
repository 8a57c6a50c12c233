import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { root } from '../scripts/fresh.js';
import { nodeFlags, type Outcome, type ProgramOptions, startProgram } from './programs.ts';
import { runResident } from './resident.ts';
import { scratchFolder } from './scratch.ts';

export const cliPath = join(root, 'dist/cli.js');

/**
 * The built command line, with a DATAPORTAL_HOME of its own that is also its working directory.
 * It has a key of its own too, so that it leaves the user's keychain alone.
 */
export function createCli(env: NodeJS.ProcessEnv = {}) {
  const home = env.DATAPORTAL_HOME ?? scratchFolder();
  const environment = { DATAPORTAL_HOME: home, DATAPORTAL_KEY: 'ab'.repeat(32), ...env };

  /** Starts a command that goes on running, such as `serve`. */
  function start(args: string[], options: ProgramOptions = {}) {
    const { child, output, done } = startProgram(process.execPath, [...nodeFlags(), cliPath, ...args], {
      cwd: home,
      ...options,
      env: { ...environment, ...options.env },
    });
    return {
      child,
      output,
      done,
      /** Waits until stdout or stderr matches. Rejects when the command ends first. */
      async waitFor(this: void, pattern: RegExp): Promise<RegExpExecArray> {
        for (let ended = false; ; ended = await Promise.race([done.then(() => true), setTimeout(20, false)])) {
          const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
          if (match) return match;
          if (ended) throw new Error(`dataportal ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
        }
      },
      stop(this: void, signal: NodeJS.Signals = 'SIGTERM'): Promise<Outcome> {
        child.kill(signal);
        return done;
      },
    };
  }

  /**
   * Runs a command to its end. A failure is an outcome, not a rejection. It gets a new process only if it has input, a
   * user, or variables other than DataPortal's own. `start(args).done` always gets one.
   */
  function run(args: string[], options: ProgramOptions = {}): Promise<Outcome> {
    const { env, cwd = home, ...special } = options;
    const variables = { ...environment, ...env };
    const isPlain =
      Object.keys(special).length === 0 && Object.keys(variables).every((name) => name.startsWith('DATAPORTAL_'));
    return isPlain && process.env.DATAPORTAL_TEST_RESIDENT
      ? runResident(cliPath, args, String(cwd), variables)
      : start(args, options).done;
  }

  return { home, env: environment, start, run };
}
