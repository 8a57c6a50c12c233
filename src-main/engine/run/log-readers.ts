/** What a source keeps for the copies that read its log. */
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { type LogReader, READER_NAME } from '../../../src-shared/log.ts';
import { distinctBy } from '../../../src-shared/objects.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import type { ChangeLog, ChangeLogs } from '../change-log.ts';
import type { Connections } from '../connector.ts';
import type { Ledger } from '../ledger.ts';
import { noLog, readerName } from '../log-reader.ts';
import { findScope } from '../plan/scope.ts';
import { type Session, inSession } from '../session.ts';
import type { Source } from '../source.ts';

function changeLogsOf({ changeLogs }: Source): ChangeLogs {
  if (changeLogs) return changeLogs;
  throw noLog();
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

/** For a dry run: fails as a run would if the log cannot be read, and makes no slot. */
export async function checkLog(session: Session, transfer: Transfer, input: RunInput): Promise<Note[]> {
  const source = await session.openSource(transfer.from);
  const scope = await findScope(transfer, source, input.values);
  const reader = readerName(session, transfer, input);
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
  before: Ledger,
  after: Ledger,
): Promise<Note[]> {
  const kept = new Set(after.map(({ log }) => log?.reader));
  const lost = before.flatMap(({ log, source }) => (log && !kept.has(log.reader) ? { ...log, source } : []));
  const notes: Note[] = [];
  for (const { reader, source } of distinctBy(lost, (each) => each.reader)) {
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
