/**
 * Tests run the vendors' clients thousands of times. Node starts a program by forking itself, which in a large test
 * process costs more than the client does, so a small shell that stays open starts them instead.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { scratchFolder } from './scratch.ts';

/** Quotes each argument for a shell. */
export function words(...args: string[]): string {
  return args.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}

function startShell(env: NodeJS.ProcessEnv) {
  const child = spawn('/bin/sh', { env, stdio: ['pipe', 'pipe', 'ignore'] });
  child.unref();
  (child.stdin as Socket).unref();
  return { commands: child.stdin, statuses: child.stdout as Socket, folder: scratchFolder() };
}

/** The shells that are free, by their variables. */
const idleShells = new Map<string, ReturnType<typeof startShell>[]>();

/** Runs a program to its end, with these variables. Programs that overlap get a shell each. */
export async function runInShell(line: string[], env: NodeJS.ProcessEnv, input: string | Buffer = '') {
  const key = JSON.stringify(env);
  const idle = idleShells.get(key) ?? [];
  idleShells.set(key, idle);
  const shell = idle.pop() ?? startShell(env);
  const [stdin, stdout, stderr] = [join(shell.folder, 'in'), join(shell.folder, 'out'), join(shell.folder, 'err')];
  writeFileSync(stdin, input);
  const redirections = `<${words(stdin)} >${words(stdout)} 2>${words(stderr)}`;
  shell.commands.write(`${words(...line)} ${redirections}; echo $?\n`);
  const [status] = (await once(shell.statuses.ref(), 'data')) as [Buffer];
  shell.statuses.unref();
  idle.push(shell);
  return { status: Number(status), stdout: readFileSync(stdout, 'utf8'), stderr: readFileSync(stderr, 'utf8') };
}
