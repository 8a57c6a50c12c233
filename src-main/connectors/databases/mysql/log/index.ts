/** The binary log of MySQL and MariaDB. The server keeps nothing for a reader: its log expires by its own settings. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { QueryError } from 'mysql2';
import type { Note } from '../../../../../src-shared/report.ts';
import type { TableRef } from '../../../../../src-shared/schema.ts';
import {
  type ChangeLog,
  type Coverage,
  LogGone,
  type LogPosition,
  type LogStart,
  type LogStream,
  type LogSurvey,
  type LoggedTable,
} from '../../../../engine/change-log.ts';
import { LogQueue } from '../../../kit/log-queue.ts';
import { commonCoverage, narrowest } from '../../../kit/sql/logging.ts';
import type { Sessions } from '../../../kit/sql/sessions.ts';
import { fingerprintOf, isBookkeeping } from '../../../kit/sql/staging.ts';
import { snapshotPlace } from '../alignment.ts';
import { type TableRow, isTable, listForeignKeys, listNames, listTables } from '../catalog.ts';
import { syntax } from '../dialect.ts';
import type { Settings } from '../index.ts';
import type { Server } from '../server.ts';
import { MySession, openSessions } from '../session.ts';
import { type Cascades, findCascades, hasAction } from './cascades.ts';
import { checkServer } from './check.ts';
import { BinlogDecoder, FORMAT_DESCRIPTION } from './decoder.ts';
import { ChecksumChanged, dump } from './internals.ts';
import { type Place, beginAtEnd, placeOf, positionOf, readLogStatus } from './positions.ts';

const CANNOT_READ_LOG = 1236;

/** The engines whose rows change only through this server's statements. A MEMORY table is emptied by a restart. */
const LOGGED_ENGINES = /^(InnoDB|MyISAM|Aria|RocksDB)$/i;

function streamError(error: Error, session: MySession): Error {
  if (error instanceof LogGone) return error;
  if (error instanceof ChecksumChanged) return new LogGone("the server's binlog_checksum was changed");
  const isGone = (error as QueryError).errno === CANNOT_READ_LOG;
  return isGone ? new LogGone(`the server cannot send its log from there (${error.message})`) : session.explain(error);
}

async function serverSeconds(session: MySession): Promise<number> {
  return Number(await session.value('SELECT unix_timestamp(now(3))'));
}

function storageLimit(row: TableRow | undefined): Coverage | undefined {
  if (!row || !isTable(row)) return { detail: 'nothing', reason: 'it is a view' };
  if (!LOGGED_ENGINES.test(row.engine ?? '')) return { detail: 'nothing', reason: `its engine is ${row.engine}` };
  return row.kind === 'SYSTEM VERSIONED' ? { detail: 'touches', reason: 'it is system-versioned' } : undefined;
}

class MyLog implements ChangeLog {
  private reach: Cascades['reach'] = new Map();

  constructor(
    private readonly database: string,
    private readonly server: Server,
    private readonly sessions: Sessions<MySession>,
    private readonly control: MySession,
  ) {}

  async check(): Promise<Note[]> {
    await checkServer(this.control, this.server, this.database);
    return [];
  }

  publish(): Promise<void> {
    return Promise.resolve();
  }

  /** Changes of structure are in the log itself. */
  async survey(tables: TableRef[]): Promise<LogSurvey> {
    const names = (await listNames(this.control)).filter((name) => !isBookkeeping(name));
    return { server: this.server.fingerprint, marks: tables.map(() => ''), listing: fingerprintOf(...names.sort()) };
  }

  async cover(tables: LoggedTable[]): Promise<Coverage[]> {
    const rows = new Map((await listTables(this.control)).map((row) => [row.name, row]));
    const mayCascade = tables.some(({ table }) => table.foreignKeys.some(hasAction));
    const keys = mayCascade ? (await listForeignKeys(this.control)).filter(hasAction) : [];
    const { reach, limits, hidden } = findCascades(tables, keys, new Set(rows.keys()));
    this.reach = reach;
    return tables.map((logged, at) => ({
      ...limits[at],
      ...narrowest(
        storageLimit(rows.get(logged.table.name)),
        hidden.has(at) && { detail: 'nothing', reason: 'changes cascade to it from a table that cannot be watched' },
        commonCoverage(logged, syntax),
        logged.table.columns.some(
          ({ name, generatedSql }) => logged.columns.includes(name) && generatedSql?.endsWith('VIRTUAL'),
        ) && { detail: 'keys', reason: 'the log need not have its virtual columns' },
      ),
    }));
  }

  async end(): Promise<LogPosition> {
    return positionOf(await readLogStatus(this.control, this.server));
  }

  async bytesBetween(from: LogPosition, to: LogPosition): Promise<number> {
    const files = await this.control.arrays('SHOW BINARY LOGS');
    const offsetOf = (position: LogPosition): number => {
      const { file, offset } = placeOf(position);
      const place = files.findIndex(([name]) => String(name) === file);
      return files.slice(0, Math.max(place, 0)).reduce((sum, [, size]) => sum + Number(size), offset);
    };
    return offsetOf(to) - offsetOf(from);
  }

  /** It follows a call of `cover` for the same tables. */
  async read(tables: LoggedTable[], coverage: Coverage[], from: LogPosition): Promise<LogStream> {
    const { database, sessions, reach, server } = this;
    if ((await this.end()).at < from.at) throw new LogGone("the binary log ends before the copy's position");
    const session = await sessions.open();
    const clockOffset = Date.now() - (await serverSeconds(session)) * 1000;
    const queue = new LogQueue(session.socket);
    const followed = { database, caseSensitive: server.caseSensitiveTables, tables, coverage, reach, clockOffset };
    const place = placeOf(from);
    const decoder = new BinlogDecoder({ ...place }, followed, queue.push);
    let started = (): void => undefined;
    const starting = new Promise<void>((resolve) => (started = resolve));
    const onEnd = (error: Error): void => {
      queue.fail(streamError(error, session));
      started();
    };
    dump(session.handOver(onEnd), place.file, place.offset, {
      onEvent(bytes, start, end, parse) {
        decoder.decode(bytes, start, end, parse);
        if (bytes[start + 4] === FORMAT_DESCRIPTION) started();
      },
      onEnd,
    });
    await starting;
    // A stream that is never read must have shown that its file is the same one.
    queue.throwIfFailed();
    return {
      next: (waitMs) => queue.next(waitMs),
      confirm: () => undefined,
      close: () => Promise.resolve(session.close()),
    };
  }

  release(): Promise<boolean> {
    return Promise.resolve(false);
  }

  close(): Promise<void> {
    return this.sessions.stop();
  }
}

export async function openLog(settings: Settings, server: Server, signal: AbortSignal): Promise<ChangeLog> {
  const sessions = openSessions(() => MySession.connect(settings, settings.database, false), signal);
  return sessions.start((control) => new MyLog(settings.database, server, sessions, control));
}

/** When a file of the log was begun. It waits out that second, so that no later file of its name can have the same. */
async function birthOf(sessions: Sessions<MySession>, { file }: Place): Promise<number> {
  const session = await sessions.open();
  const now = await serverSeconds(session);
  const born = await new Promise<number>((resolve, reject) => {
    const onEnd = (error: Error): void => reject(session.explain(error));
    const onEvent = (bytes: Buffer, start: number): void => {
      if (bytes[start + 4] === FORMAT_DESCRIPTION) resolve(bytes.readUInt32LE(start));
    };
    dump(session.handOver(onEnd), file, 4, { onEvent, onEnd });
  }).finally(() => session.close());
  if (now < born + 1) await sleep(Math.min(born + 1 - now, 1) * 1000);
  return born;
}

/** The place of the snapshot that `reader` has begun. In MySQL it begins another, so it must be the only reader. */
export async function findLogStart(
  sessions: Sessions<MySession>,
  reader: MySession,
  server: Server,
): Promise<LogStart> {
  const place = await (server.isMariaDb ? snapshotPlace(reader) : beginAtEnd(sessions, reader, server));
  const position = positionOf({ ...place, born: await birthOf(sessions, place) });
  return { position, keepFor: () => Promise.resolve() };
}
