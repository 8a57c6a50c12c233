/**
 * MySQL's connections cannot share a snapshot, and a lock that aligned them would deadlock with the application's
 * transactions. So each takes its own, and those are used together only if no commit came between them.
 *
 * InnoDB advances a counter before a commit becomes visible. An unchanged counter therefore rules out every commit but
 * one that was already under way, and an otherwise idle server or the binary log rules that one out.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Sessions } from '../../kit/sql/sessions.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';

const TRIES = 8;
const PAUSE_MS = 5;

/** Starting a transaction ends the one before it. */
export const BEGIN = 'START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY';
const ISOLATION = 'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ';

type Status = Record<string, string | undefined>;

/** Status variables by lower-case name. Reading them takes no privilege. */
async function readStatus(session: MySession, scope: 'GLOBAL' | 'SESSION', names: string[]): Promise<Status> {
  const rows = await session.arrays(`SHOW ${scope} STATUS WHERE variable_name IN ('${names.join("', '")}')`);
  return Object.fromEntries(rows.map(([name, value]) => [String(name).toLowerCase(), String(value)]));
}

/** Undefined where the server does not count commits. MySQL counts them as writes to its redo log, which can be off. */
async function commitCounter(session: MySession, { isMariaDb }: Server): Promise<string | undefined> {
  const name = isMariaDb ? 'innodb_max_trx_id' : 'innodb_log_write_requests';
  const status = await readStatus(session, 'GLOBAL', [name, 'innodb_redo_log_enabled']);
  return status.innodb_redo_log_enabled === 'OFF' ? undefined : status[name];
}

interface Activity {
  /** No commit is under way. */
  isQuiet: boolean;
  /** MariaDB's binary log takes the server's commits, so a position in it identifies a snapshot. */
  hasPositions: boolean;
}

async function readActivity(session: MySession, { isMariaDb }: Server): Promise<Activity> {
  const status = await readStatus(session, 'GLOBAL', ['threads_running', 'slaves_running', 'wsrep_connected']);
  // MySQL lists the GTID of each commit that is under way.
  const [facts] = await session.rows<Record<'scheduler' | 'logs' | 'relays' | 'settled', unknown>>(`
    SELECT @@event_scheduler = 'ON' AS scheduler, @@log_bin AS logs, ${isMariaDb ? '@@log_slave_updates' : '0'} AS relays,
      ${isMariaDb ? '0' : "@@gtid_mode = 'ON' AND @@global.gtid_owned = ''"} AS settled`);
  const is = (fact: unknown): boolean => Number(fact) === 1;
  // Galera applies other nodes' commits on threads that count as idle.
  const isCluster = status.wsrep_connected === 'ON';
  const isIdle = Number(status.threads_running) <= 1 + Number(facts?.scheduler) && !isCluster;
  const isReplica = isCluster || Number(status.slaves_running) > 0;
  return {
    isQuiet: isIdle || is(facts?.settled),
    hasPositions: isMariaDb && is(facts?.logs) && (!isReplica || is(facts?.relays)),
  };
}

export async function isQuiet(session: MySession, server: Server): Promise<boolean> {
  return (await readActivity(session, server)).isQuiet;
}

/** Where in MariaDB's binary log a session's snapshot lies. */
export async function snapshotPlace(session: MySession): Promise<{ file: string; offset: number }> {
  const status = await readStatus(session, 'SESSION', ['binlog_snapshot_file', 'binlog_snapshot_position']);
  return { file: status.binlog_snapshot_file ?? '', offset: Number(status.binlog_snapshot_position) };
}

async function haveOnePosition(readers: MySession[]): Promise<boolean> {
  const positions = await Promise.all(readers.map(snapshotPlace));
  return new Set(positions.map((position) => JSON.stringify(position))).size === 1;
}

/** Takes a snapshot on each connection, and says whether those are provably the same. */
async function tryToAlign(first: MySession, others: MySession[], server: Server): Promise<boolean> {
  const before = await commitCounter(first, server);
  const { isQuiet, hasPositions } = await readActivity(first, server);
  if (before === undefined || !(isQuiet || hasPositions)) return false;
  const readers = [first, ...others];
  await Promise.all(readers.map((session) => session.run(BEGIN)));
  return before === (await commitCounter(first, server)) && (isQuiet || haveOnePosition(readers));
}

/** Starts up to `wanted` transactions that see the same rows. There is always one, on the connection `first`. */
export async function beginReaders(
  sessions: Sessions<MySession>,
  first: MySession,
  server: Server,
  wanted: number,
): Promise<MySession[]> {
  const opened = await Promise.allSettled(Array.from({ length: wanted - 1 }, () => sessions.open()));
  const others = opened.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
  await Promise.all([first, ...others].map((session) => session.run(ISOLATION)));
  for (let tries = 0; others.length > 0 && tries < TRIES; tries++) {
    if (await tryToAlign(first, others, server)) return [first, ...others];
    await sleep(PAUSE_MS);
  }
  sessions.end(...others);
  await first.run(BEGIN);
  return [first];
}
