import { setImmediate } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import type { Column } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, batchOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { translate } from './connection.ts';
import { forgetLargeBlobs, withLargeBlobs } from './large-blobs.ts';
import { lineSql } from './spelling.ts';

/** A statement's rows in groups of about a batch's size. Other work gets its turn between them. */
async function* groupsOf<Line extends string | Buffer>(
  db: Database,
  sql: string,
  signal: AbortSignal,
): AsyncGenerator<Line[] | Batch> {
  const rows = db.prepare<[], Line>(sql).pluck().iterate();
  const stop = (): void => void rows.return?.();
  let [lines, size] = [[] as Line[], 0];
  signal.addEventListener('abort', stop);
  try {
    for (const line of rows) {
      const large = withLargeBlobs(line);
      if (large) {
        if (lines.length > 0) yield lines;
        [lines, size] = [[], 0];
        yield large;
        continue;
      }
      lines.push(line);
      size += line.length + 1;
      if (size < BATCH_BYTES) continue;
      yield lines;
      [lines, size] = [[], 0];
      await setImmediate();
    }
  } finally {
    signal.removeEventListener('abort', stop);
  }
  signal.throwIfAborted();
  if (lines.length > 0) yield lines;
}

/**
 * `rest` is the statement from its FROM on. The driver puts U+FFFD in place of bytes that are not UTF-8. That character
 * is rare, so only then is the text checked, and if need be the remaining rows are read as bytes.
 */
export async function* readRows(
  db: Database,
  columns: Column[],
  rest: string,
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  const line = lineSql(columns);
  const asBytes = `SELECT CAST(${line} || char(10) AS BLOB) AS line ${rest}`;
  const hasBrokenText = (): boolean =>
    db.pragma('encoding', { simple: true }) === 'UTF-8' &&
    db.prepare(`SELECT 1 FROM (${asBytes}) WHERE NOT dp_is_utf8(line) LIMIT 1`).get() !== undefined;
  let isBroken: boolean | undefined;
  let done = 0;
  try {
    for await (const lines of groupsOf<string>(db, `SELECT ${line} ${rest}`, signal)) {
      const batch = Array.isArray(lines) ? batchOf(lines) : lines;
      if (isBroken === undefined && batch.data.includes('\ufffd')) {
        isBroken = hasBrokenText();
        forgetLargeBlobs();
      }
      if (isBroken) break;
      done += batch.rows;
      yield batch;
    }
    if (!isBroken) return;
    for await (const lines of groupsOf<Buffer>(db, asBytes, signal)) {
      const fresh = Array.isArray(lines) ? lines : [lines.data];
      done -= fresh.splice(0, done).length;
      if (fresh.length > 0) yield { data: Buffer.concat(fresh), rows: fresh.length };
    }
  } catch (error) {
    throw translate(error, db.name);
  }
}
