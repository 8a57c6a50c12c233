import { spawn, type SpawnOptions } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { findProgram } from '../scripts/programs.js';
import { runInShell } from './shell.ts';

export interface Outcome {
  /** The exit status, or null when a signal ended the process. */
  status: number | null;
  stdout: string;
  stderr: string;
}

export type ProgramOptions = Pick<SpawnOptions, 'cwd' | 'env' | 'uid' | 'gid'> & { input?: string | Buffer };

/** Starts a program. `output` grows while it runs, and `done` gives all of it. `env` adds to this process's. */
export function startProgram(name: string, args: string[], { input, env, ...options }: ProgramOptions = {}) {
  const child = spawn(findProgram(name) ?? name, args, { ...options, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  // A program that fails early leaves its input unread; its exit status tells why.
  child.stdin.on('error', () => {}).end(input);
  const done = once(child, 'close').then((): Outcome => ({ status: child.exitCode, ...output }));
  return { child, output, done };
}

/** Makes V8 wait longer before it optimises a function. Later versions than Node 20 count calls instead. */
export function optimisingLate(budget: number): string[] {
  return process.versions.node.startsWith('20.') ? [`--interrupt-budget=${budget}`] : [];
}

/** The flags with which tests start Node. A benchmark has none. */
export function nodeFlags(): string[] {
  return process.env.DATAPORTAL_TEST_NODE_FLAGS?.split(' ').filter(Boolean) ?? [];
}

/** Runs a program to its end and gives its stdout. Rejects with its own message when it fails. */
export async function runProgram(name: string, args: string[], options: ProgramOptions = {}): Promise<string> {
  const { env, input, ...special } = options;
  const { status, stdout, stderr } = await (Object.keys(special).length > 0
    ? startProgram(name, args, options).done
    : runInShell([findProgram(name) ?? name, ...args], { ...process.env, ...env }, input));
  if (status !== 0) throw new Error(`${name} failed: ${stderr || stdout}`);
  return stdout;
}

/** Below the ports that systems give to connections and to listeners on port 0. */
const PORTS = { first: 20_000, past: 32_000 };

async function listenOn(port: number): Promise<Server | undefined> {
  const server = createServer().listen(port, '127.0.0.1');
  return once(server, 'listening').then(
    () => server.unref(),
    () => undefined,
  );
}

/**
 * A loopback port that nothing listens on, and that no other call gets while this process lives, in whichever process.
 * It is odd, and the claim to it is a listener on the even port before it.
 */
export async function freePort(): Promise<number> {
  for (;;) {
    const even = 2 * randomInt(PORTS.first / 2, PORTS.past / 2);
    const trial = (await listenOn(even)) && (await listenOn(even + 1));
    if (trial) return once(trial.close(), 'close').then(() => even + 1);
  }
}
