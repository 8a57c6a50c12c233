import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { runProgram, scratchFolder } from '../test-support/index.ts';

export interface Measurement {
  seconds: number;
  /** Peak resident memory of the largest process. */
  megabytes: number;
}

/** Times a bash command line as a whole, start-up included. */
export async function measure(command: string, env?: NodeJS.ProcessEnv): Promise<Measurement & { cpuSeconds: number }> {
  const cwd = scratchFolder();
  try {
    const start = performance.now();
    await runProgram('time', ['--format=%M %U %S', '--output=peak', 'bash', '-o', 'pipefail', '-c', command], {
      cwd,
      env,
    });
    const seconds = (performance.now() - start) / 1000;
    const [peak = 0, user = 0, system = 0] = readFileSync(join(cwd, 'peak'), 'utf8').split(' ').map(Number);
    return { seconds, megabytes: peak / 1024, cpuSeconds: user + system };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** Peak resident memory of a process that is still running. */
export function peakMegabytes(pid: number | undefined): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

export function median(values: number[]): number {
  const middle = values.toSorted((a, b) => a - b).slice((values.length - 1) >> 1, (values.length >> 1) + 1);
  return middle.reduce((sum, value) => sum + value, 0) / middle.length;
}
