import { hash } from 'node:crypto';
import { appendFileSync, mkdirSync, renameSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { homeFolder } from '../../../platform/home.ts';
import { type FeedSettings, logLevels, tableOf } from './fields.ts';

const ROTATE_BYTES = 5 * 1024 * 1024;
const TAIL_BYTES = 256 * 1024;

export type Log = (level: (typeof logLevels)[number], message: string) => void;

/** It lies with the state, where those who drop files cannot write. */
function logPath(settings: FeedSettings): string {
  const table = tableOf(settings);
  const id = hash('sha256', `${resolve(settings.folder)}\0${table}`);
  return join(homeFolder(), 'feeds', `${table.replace(/[^\w-]/g, '_').slice(0, 60)}-${id.slice(0, 8)}.log`);
}

/** Writes to the feed's log and to the run's. The full log before it is kept, as `.log.1`. */
export function openLog(settings: FeedSettings, echo: (message: string) => void): Log {
  const path = logPath(settings);
  return (level, message) => {
    if (logLevels.indexOf(level) > logLevels.indexOf(settings.logLevel)) return;
    echo(message);
    // A file's name cannot forge a line.
    const text = message.replace(/\p{Cc}/gu, (control) => JSON.stringify(control).slice(1, -1));
    try {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > ROTATE_BYTES) renameSync(path, `${path}.1`);
      appendFileSync(path, `${new Date().toISOString()} ${level.toUpperCase().padEnd(7)} ${text}\n`, { mode: 0o600 });
    } catch (error) {
      echo(`The feed's log cannot be written: ${(error as Error).message}.`);
    }
  };
}

/** The last lines, oldest first. */
export async function readLog(settings: FeedSettings, lines: number): Promise<{ path: string; lines: string[] }> {
  const path = logPath(settings);
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size === 0) return { path, lines: [] };
  const position = Math.max(0, size - Math.max(TAIL_BYTES, lines * 256));
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(size - position), { position }).finally(() => file.close());
  return {
    path,
    lines: buffer
      .toString()
      .split('\n')
      .slice(position > 0 ? 1 : 0, -1)
      .slice(-lines),
  };
}
