/** What a source keeps for the copies that read its log. */
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { type LogReader, READER_NAME } from '../../../src-shared/log.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import type { ChangeLog, ChangeLogs } from '../change-log.ts';
import type { Connections } from '../connector.ts';
import type { Ledger } from '../ledger.ts';
import { readerName } from '../log-reader.ts';
import { type Scope, findScope } from '../plan/scope.ts';
import { type Session, inSession } from '../run/session.ts';
import type { Source } from '../source.ts';

function changeLogsOf({ changeLogs }: Source): ChangeLogs {
  if (changeLogs) return changeLogs;
  const otherwise = remedy('Sync by comparison', { option: 'fromLog', value: false });
  throw new DataPortalError(
    'usage',
    advised`This source has no log to read: that takes a direct connection to PostgreSQL, MySQL or MariaDB. ${otherwise}.`,
  );
}

/** Works with one reader's access to the log, and closes that. */
export async function withLog<Result>(
  source: Source,
  reader: string,
  signal: AbortSignal,
  work: (log: ChangeLog) => Promise<Result>,
): Promise<Result> {
  const log = await changeLogsOf(source).open(reader, signal);
  try {
    return await work(log);
  } finally {
    await log.close();
  }
}

export function listReaders(connections: Connections, from: Endpoint, signal?: AbortSignal): Promise<LogReader[]> {
  return inSession(connections, signal, async (session) => changeLogsOf(await session.openSource(from)).readers());
}

/** Says whether the source kept anything for the reader. */
export async function releaseReader(
  connections: Connections,
  from: Endpoint,
  reader: string,
  signal?: AbortSignal,
): Promise<boolean> {
  if (!READER_NAME.test(reader)) throw new DataPortalError('usage', `"${reader}" is not one of DataPortal's slots.`);
  return inSession(connections, signal, async (session) =>
    withLog(await session.openSource(from), reader, session.signal, (log) => log.release()),
  );
}

export function refuseIdleLogOptions({ fromLog, follow, maxLogGigabytes }: Transfer): void {
  if (fromLog || (!follow && maxLogGigabytes === undefined)) return;
  const what = follow ? 'Following' : 'A limit on the log that is kept';
  throw new DataPortalError('usage', advised`${what} needs ${remedy('a sync from the log', { option: 'fromLog' })}.`);
}

export function refuseOtherModes({ chosen, request }: Scope): void {
  if (request.queries?.length) {
    const tables = remedy('Choose tables', { option: 'tables' });
    throw new DataPortalError('usage', advised`The log has the changes of tables, not of a query. ${tables}.`);
  }
  const other = chosen.find(({ load }) => load.mode !== 'sync');
  if (!other) return;
  const sync = remedy('Sync every table', { option: 'mode', value: 'sync' });
  throw new DataPortalError(
    'usage',
    advised`Only a sync can read the log, and the mode of "${other.label}" is ${other.load.mode}. ${sync}.`,
  );
}

/** For a dry run: fails as a run would if the log cannot be read, and makes no slot. */
export async function checkLog(
  session: Session,
  connections: Connections,
  transfer: Transfer,
  input: RunInput,
): Promise<Note[]> {
  const source = await session.openSource(transfer.from);
  const scope = await findScope(transfer, source, input.values);
  refuseOtherModes(scope);
  const reader = readerName(connections, transfer, input);
  const notes = await withLog(source, reader, session.signal, (log) => log.check(scope.request.tables));
  const message = 'The tables that the log accounts for take their changes from it, and are not compared.';
  return [...notes, { kind: 'caution', message }];
}

/**
 * A run that overwrites a reader's last table leaves its slot without a use. It drops that slot, unless a process is
 * reading it, and otherwise names it.
 */
export async function releaseDisplaced(
  connections: Connections,
  from: Endpoint,
  ledgers: { before: Ledger; after: Ledger },
): Promise<Note[]> {
  const kept = new Set(ledgers.after.map(({ log }) => log?.reader));
  const lost = ledgers.before.flatMap(({ log, source }) => (log && !kept.has(log.reader) ? { ...log, source } : []));
  const notes: Note[] = [];
  for (const { reader, source } of new Map(lost.map((each) => [each.reader, each])).values()) {
    try {
      if (source !== connections.address(from)) throw new Error('It belongs to another source.');
      const slot = (await listReaders(connections, from)).find(({ name }) => name === reader);
      if (slot && !slot.active) await releaseReader(connections, from, reader);
    } catch {
      const message = `These tables were synced from the log of ${source} before. If it has a replication slot "${reader}", drop that.`;
      notes.push({ kind: 'caution', message });
    }
  }
  return notes;
}
