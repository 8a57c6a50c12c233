/** Replication slots: https://www.postgresql.org/docs/current/logicaldecoding-explanation.html */
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError } from '../../../../../src-shared/errors.ts';
import { type LogReader, READER_NAME, READER_PREFIX } from '../../../../../src-shared/log.ts';
import type { LogPosition, LogStart } from '../../../../engine/change-log.ts';
import type { Sessions } from '../../../kit/sql/sessions.ts';
import { textLiteral } from '../dialect.ts';
import type { Settings } from '../index.ts';
import { PgSession, sqlState } from '../session.ts';

export const SLOT_IN_USE = '55006';
const DROP_TRIES = 100;
const PATIENCE_MS = 3000;
const WAITING =
  "Waiting for the transactions that are writing on the source's server to end, so that a snapshot can be taken.";

/** `lsn` is as the server prints it: `16/B374D848`. */
export function positionOf(lsn: string): LogPosition {
  const halves = lsn.toLowerCase().split('/');
  return { at: halves.map((half) => half.padStart(8, '0')).join('/') };
}

export const HELD_BYTES = 'coalesce(pg_wal_lsn_diff(pg_current_wal_insert_lsn(), restart_lsn), 0)::float8';

const READERS = `
  SELECT name, CASE WHEN slot_name IS NOT NULL THEN ${HELD_BYTES} END AS held, coalesce(active, false) AS active
  FROM (SELECT slot_name AS name, * FROM pg_replication_slots WHERE database = current_database() AND NOT temporary) slots
  FULL JOIN (SELECT pubname AS name FROM pg_publication) publications USING (name)
  WHERE name ~ '${READER_NAME.source}' ORDER BY name`;

const IS_READ_UP_TO = `SELECT FROM pg_replication_slots
  WHERE slot_name = $1 AND database = current_database() AND active AND confirmed_flush_lsn <= $2`;

export async function listReaders(session: PgSession): Promise<LogReader[]> {
  const rows = await session.rows<{ name: string; held: number | null; active: boolean }>(READERS);
  return rows.map(({ name, held, active }) => ({ name, heldBytes: held ?? undefined, active }));
}

export function openReplication(sessions: Sessions<PgSession>, settings: Settings): Promise<PgSession> {
  return sessions.open(() => PgSession.connect(settings, settings.database, true));
}

/** Says whether there was one. The server takes a moment to notice that a slot's reader has left. */
export async function dropSlot(session: PgSession, name: string): Promise<boolean> {
  const sql = `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
    WHERE slot_name = ${textLiteral(name)} AND database = current_database()`;
  for (let tries = 1; ; tries++) {
    try {
      return (await session.query(sql)).rows.length > 0;
    } catch (cause) {
      if (sqlState(cause) !== SLOT_IN_USE) throw cause;
      const message = `Another process is reading the replication slot "${name}". Stop it first.`;
      if (tries === DROP_TRIES) throw new DataPortalError('locked', message, { cause });
      await sleep(50);
    }
  }
}

/**
 * Makes a slot that ends with the replication connection, and with it a snapshot that other sessions can adopt until
 * that connection's next command. The server first waits for the transactions that are writing.
 */
export async function exportSnapshot(
  sessions: Sessions<PgSession>,
  settings: Settings,
  say?: (message: string) => void,
): Promise<{ id: string; start: LogStart }> {
  const replication = await openReplication(sessions, settings);
  const temporary = `${READER_PREFIX}snapshot_${randomBytes(8).toString('hex')}`;
  const timer = setTimeout(() => say?.(WAITING), PATIENCE_MS);
  const { rows } = await replication
    .query(`CREATE_REPLICATION_SLOT ${temporary} TEMPORARY LOGICAL pgoutput EXPORT_SNAPSHOT`)
    .finally(() => clearTimeout(timer));
  const { consistent_point: lsn, snapshot_name: id } = rows[0] as Record<'consistent_point' | 'snapshot_name', string>;
  const keepFor = async (reader: string): Promise<void> => {
    const session = await sessions.open();
    // A slot that a follower is reading cannot be dropped, but it already keeps the log from here on.
    if ((await session.rows(IS_READ_UP_TO, reader, lsn)).length > 0) return;
    await dropSlot(session, reader);
    await session.rows('SELECT pg_copy_logical_replication_slot($1, $2, false)', temporary, reader);
  };
  return { id, start: { position: positionOf(lsn), keepFor } };
}

const REWRITTEN = `
  SELECT FROM pg_class c WHERE relfilenode <> 0 AND relfilenode <> pg_relation_filenode(c.oid)
    AND (c.oid = ANY ($1::oid[]) OR pg_partition_root(c.oid) = ANY ($1::oid[]))`;

/**
 * A slot's snapshot is taken before the tables can be locked: the slot waits for writers, which might wait for the
 * locks. A table that was truncated or rewritten in between would look empty.
 */
export async function refuseRewritten(session: PgSession, tables: { oid: number }[]): Promise<void> {
  const oids = tables.map(({ oid }) => oid);
  if ((await session.rows(REWRITTEN, oids)).length > 0)
    throw new DataPortalError('interrupted', 'A table of the source was rewritten just as its snapshot was taken.');
}
