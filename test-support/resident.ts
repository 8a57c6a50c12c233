/** Most of a short command's time goes into loading modules, so tests run one command after another in the same process. */
import { type ChildProcess, fork } from 'node:child_process';
import type { Socket } from 'node:net';
import { pathToFileURL } from 'node:url';
import { nodeFlags, type Outcome } from './programs.ts';

const idle = new Set<ChildProcess>();

function startResident(): ChildProcess {
  const child = fork(new URL('resident-cli.js', import.meta.url), {
    execArgv: nodeFlags(),
    stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
  });
  // The command line writes straight to anything but a pipe, where its output could not be collected.
  (child.stdout as Socket).unref();
  child.unref();
  return child.on('exit', () => idle.delete(child));
}

/** Runs the command line with empty input. Commands that overlap get a process each. */
export function runResident(cli: string, args: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<Outcome> {
  const [child = startResident()] = idle;
  idle.delete(child);
  child.channel?.ref();
  return new Promise((resolve, reject) => {
    const onExit = (status: number | null) =>
      reject(new Error(`"dataportal ${args.join(' ')}" ended its process, with status ${status}.`));
    child.once('exit', onExit).once('message', (outcome: Outcome) => {
      child.off('exit', onExit).channel?.unref();
      idle.add(child);
      resolve(outcome);
    });
    child.send({ cli: pathToFileURL(cli).href, args, cwd, env: { ...process.env, ...env } });
  });
}
