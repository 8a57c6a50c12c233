// Runs the built command line once for each message, and answers when nothing is left to do, as an exit would.
import { Readable } from 'node:stream';

/** @typedef {{ cli: string, args: string[], cwd: string, env: NodeJS.ProcessEnv }} Command */

let output = { stdout: '', stderr: '' };
let commands = 0;

for (const name of /** @type {const} */ (['stdout', 'stderr']))
  process[name].write = (text) => ((output[name] += text.toString()), true);

function answer() {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(signal);
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error');
  process.send?.({ status: process.exitCode ?? 0, ...output });
  process.exitCode = undefined;
  process.channel?.ref();
}

process.on('message', (/** @type {Command} */ { cli, args, cwd, env }) => {
  output = { stdout: '', stderr: '' };
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
  Object.assign(process.env, env);
  process.argv.splice(2, Infinity, ...args);
  Object.defineProperty(process, 'stdin', { value: Readable.from([]), configurable: true });
  process.channel?.unref();
  // The query makes the entry file run again. All that it imports stays loaded.
  void import(`${cli}?${++commands}`).then(() => process.once('beforeExit', answer));
});
