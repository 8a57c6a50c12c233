/** Places in the binary log, and snapshots that lie exactly at one. */
import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError, isKind } from '../../../../../src-shared/errors.ts';
import type { LogPosition } from '../../../../engine/change-log.ts';
import type { Sessions } from '../../../kit/sql/sessions.ts';
import { BEGIN, isQuiet } from '../alignment.ts';
import type { Server } from '../server.ts';
import type { MySession } from '../session.ts';

export interface Place {
  file: string;
  offset: number;
  /** When the file was begun, in seconds. After RESET MASTER, the names of files come again. */
  born?: number;
}

export interface LogStatus extends Place {
  /** The databases that alone are logged, and those that are not. */
  only: string[];
  ignored: string[];
}

const LOCK_TRIES = 15;

export function positionOf({ file, offset, born }: Place): LogPosition {
  const number = file.slice(file.lastIndexOf('.') + 1);
  return { at: `${number.padStart(10, '0')}:${String(offset).padStart(12, '0')}`, resume: `${born ?? ''} ${file}` };
}

export function placeOf({ at, resume = '' }: LogPosition): Place {
  const space = resume.indexOf(' ');
  return { file: resume.slice(space + 1), offset: Number(at.split(':')[1]), born: Number(resume.slice(0, space)) };
}

/** Where the log ends. */
export async function readLogStatus(session: MySession, { isMariaDb, product }: Server): Promise<LogStatus> {
  const [major = 0, minor = 0] = (product.split(' ')[1] ?? '').split('.').map(Number);
  const isRenamed = !isMariaDb && major * 100 + minor >= 802;
  const [row] = await session.arrays(isRenamed ? 'SHOW BINARY LOG STATUS' : 'SHOW MASTER STATUS');
  if (!row) throw new DataPortalError('failed', `The binary log of ${product} is off.`);
  const [file = '', offset, only, ignored] = row.map(String);
  const names = (list = ''): string[] => list.split(',').filter(Boolean);
  return { file, offset: Number(offset), only: names(only), ignored: names(ignored) };
}

/**
 * MySQL does not say where in the log a snapshot lies. On an idle server that is the log's end. On a busy one, commits
 * are held back for the moment that it takes to start the snapshot, as mysqldump does. The lock is not waited for long,
 * since writers queue behind the request.
 */
export async function beginAtEnd(sessions: Sessions<MySession>, reader: MySession, server: Server): Promise<Place> {
  const before = await readLogStatus(reader, server);
  if (await isQuiet(reader, server)) {
    await reader.run(BEGIN);
    if (positionOf(before).at === positionOf(await readLogStatus(reader, server)).at) return before;
  }
  await reader.run('COMMIT');
  const locker = await sessions.open();
  try {
    await locker.run('SET lock_wait_timeout = 1');
    for (let tries = 1; ; tries++) {
      try {
        await locker.run('FLUSH TABLES WITH READ LOCK');
        await reader.run(BEGIN);
        return await readLogStatus(locker, server);
      } catch (cause) {
        if (!isKind(cause, 'locked')) throw cause;
        const message = "The source's long-running statements left no moment to find a snapshot's place in its log.";
        if (tries === LOCK_TRIES) throw new DataPortalError('locked', message, { cause });
        await sleep(2000);
      }
    }
  } finally {
    sessions.end(locker);
  }
}
