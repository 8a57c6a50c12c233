import { closeSync, mkdirSync, openSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { type Logger, type LoggerOptions, pino, stdTimeFunctions } from 'pino';
import { createStream } from 'rotating-file-stream';
import { DataPortalError, toFailure } from '../../src-shared/errors.ts';

export type Log = Logger;

const options: LoggerOptions = { timestamp: stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } };

/** A log of one JSON object a line. At 10 MB the file becomes FILE.1, and FILE.5 is the oldest kept. `-` is stdout. */
export function openLog(file: string): { log: Log; close(): Promise<void> } {
  if (file === '-') return { log: pino(options, process.stdout), close: () => Promise.resolve() };
  const path = resolve(file);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    closeSync(openSync(path, 'a', 0o600));
  } catch (cause) {
    throw new DataPortalError('failed', `The log cannot be written: ${toFailure(cause).message}.`, { cause });
  }
  const open = (): ReturnType<typeof createStream> =>
    createStream(basename(path), { path: dirname(path), size: '10M', rotate: 5, mode: 0o600 }).on(
      'error',
      () => undefined,
    );
  let stream = open();
  let closed = false;
  // A full disk costs lines and ends the stream, but never the service or its later lines.
  const write = (line: string): void => void (closed || (stream = stream.destroyed ? open() : stream).write(line));
  return {
    log: pino(options, { write }),
    close() {
      closed = true;
      return new Promise((done) => stream.end(() => done()));
    },
  };
}
