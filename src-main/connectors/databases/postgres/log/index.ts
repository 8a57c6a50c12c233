/** PostgreSQL's log, by logical decoding. A reader has a replication slot and a publication, both of its own name. */
import { DataPortalError, isKind } from '../../../../../src-shared/errors.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import type { TableRef } from '../../../../../src-shared/schema.ts';
import {
  type ChangeLog,
  type Coverage,
  LogBusy,
  LogGone,
  type LogPosition,
  type LogStream,
  type LogSurvey,
  type LoggedTable,
} from '../../../../engine/change-log.ts';
import { groupBy } from '../../../kit/sql/group.ts';
import type { Sessions } from '../../../kit/sql/sessions.ts';
import { STAGING_PREFIX, fingerprintOf } from '../../../kit/sql/staging.ts';
import type { Settings } from '../index.ts';
import { type PgSession, openSessions } from '../session.ts';
import { FIRST_USER_OID } from '../user-types.ts';
import { checkServer, publicationChanges } from './publication.ts';
import { HELD_BYTES, dropSlot, openReplication, positionOf } from './slots.ts';
import { startStream } from './stream.ts';
import { type Member, coverageOf, listMembers } from './tables.ts';

const RELATIONS = `pg_class c WHERE c.oid >= ${FIRST_USER_OID} AND relpersistence <> 't' AND NOT starts_with(relname, '${STAGING_PREFIX}')`;

/** The relations by name, each refresh of a materialized view, and the versions of the catalog rows that define other objects and parts. */
const LISTING = [
  `SELECT concat(relnamespace, '.', relname, CASE relkind WHEN 'm' THEN relfilenode END) FROM ${RELATIONS} AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')`,
  `SELECT concat(oid, ':', xmin) FROM pg_proc WHERE oid >= ${FIRST_USER_OID}`,
  ...Object.entries({
    pg_rewrite: 'ev_class',
    pg_trigger: 'tgrelid',
    pg_policy: 'polrelid',
    pg_attrdef: 'adrelid',
  }).map(
    ([catalog, relation]) =>
      `SELECT concat(x.oid, ':', x.xmin) FROM ${catalog} x, ${RELATIONS} AND c.oid = ${relation}`,
  ),
].join(' UNION ALL ');

/** A restore or a failover starts a new timeline, which is the start of a log file's name. */
const SURVEY = `
  SELECT concat_ws(' ', (pg_control_system()).system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8),
      (SELECT oid FROM pg_database WHERE datname = current_database())) AS server,
    (SELECT coalesce(sum(hashtext(entry)), 0)::text FROM (${LISTING}) listing(entry)) AS listing,
    (SELECT ${HELD_BYTES} FROM pg_replication_slots WHERE slot_name = $1) AS held`;

const SLOT = `SELECT confirmed_flush_lsn::text AS confirmed, restart_lsn IS NULL OR to_jsonb(s) ->> 'wal_status' = 'lost' AS "isLost",
    pg_current_wal_insert_lsn()::text AS end
  FROM pg_replication_slots s WHERE slot_name = $1 AND database = current_database()`;

/**
 * Only flushed log is decoded, and a commit need not wait for its flush. Where the log has an unflushed tail, an empty
 * message in a transaction of ours flushes it.
 */
const END = `BEGIN READ WRITE; SET LOCAL synchronous_commit = local;
  SELECT (CASE WHEN pg_current_wal_insert_lsn() > pg_current_wal_flush_lsn()
    THEN pg_logical_emit_message(true, 'dataportal', '') ELSE pg_current_wal_flush_lsn() END)::text AS lsn`;

const LOCK_TIMEOUT = "SET LOCAL lock_timeout = '15s'";

class PgLog implements ChangeLog {
  constructor(
    private readonly name: string,
    private readonly settings: Settings,
    private readonly sessions: Sessions<PgSession>,
    private readonly control: PgSession,
  ) {}

  check(tables: TableRef[]): Promise<Note[]> {
    if (this.control.isPooled) {
      const message = `${this.control.server} is a pooler. To read the log, connect to the server directly.`;
      throw new DataPortalError('usage', message);
    }
    return checkServer(this.control, this.name, () => this.members(tables));
  }

  async publish(tables: TableRef[]): Promise<void> {
    const { statements } = await publicationChanges(this.control, this.name, await this.members(tables));
    if (statements.length > 0) await this.control.run(LOCK_TIMEOUT, statements);
  }

  async survey(tables: TableRef[]): Promise<LogSurvey> {
    const { rows } = await this.control.query({ name: 'log_survey', text: SURVEY, values: [this.name] });
    const { server, listing, held } = rows[0] as { server: string; listing: string; held: number | null };
    const membersOf = groupBy(await this.members(tables), ({ at }) => at);
    const marks = tables.map((_, at) => fingerprintOf(...membersOf(at).map(({ mark }) => mark)));
    return { server, listing, marks, heldBytes: held ?? undefined };
  }

  async cover(tables: LoggedTable[]): Promise<Coverage[]> {
    const membersOf = groupBy(await this.members(tables.map(({ table }) => table)), ({ at }) => at);
    return tables.map((table, at) => coverageOf(table, membersOf(at)));
  }

  async end(): Promise<LogPosition> {
    const { lsn } = await this.control.row<{ lsn: string }>(END);
    await this.control.run('COMMIT');
    return positionOf(lsn);
  }

  bytesBetween(from: LogPosition, to: LogPosition): Promise<number> {
    const offsetOf = ({ at }: LogPosition): bigint => BigInt(`0x${at.replace('/', '')}`);
    return Promise.resolve(Number(offsetOf(to) - offsetOf(from)));
  }

  async read(tables: LoggedTable[], coverage: Coverage[], from: LogPosition): Promise<LogStream> {
    const session = await openReplication(this.sessions, this.settings);
    const members = await this.members(tables.map(({ table }) => table));
    const stream = await startStream(session, this.name, from, { tables, coverage, members }).catch(
      async (error: unknown) => {
        // Whoever reads the slot also moves it, which is no loss.
        throw error instanceof LogBusy ? error : ((await this.loss(from)) ?? error);
      },
    );
    // The server starts at the slot's position in silence, if that is later. Nobody else can move it from here on.
    const loss = await this.loss(from);
    if (!loss) return stream;
    await stream.close();
    throw loss;
  }

  async skipTo({ at }: LogPosition): Promise<void> {
    await this.control.rows('SELECT pg_replication_slot_advance($1, $2)', this.name, at);
  }

  async release(): Promise<boolean> {
    const { control, name } = this;
    const hadSlot = await dropSlot(control, name);
    const isPublished = (await control.rows('SELECT FROM pg_publication WHERE pubname = $1', name)).length > 0;
    if (!isPublished) return hadSlot;
    await control.run(LOCK_TIMEOUT, `DROP PUBLICATION ${name}`).catch((cause: unknown) => {
      if (!isKind(cause, 'privilege')) throw cause;
      const message = `The replication slot is gone, but only its owner can drop the publication: DROP PUBLICATION ${name};`;
      throw new DataPortalError('privilege', message, { cause });
    });
    return true;
  }

  close(): Promise<void> {
    return this.sessions.stop();
  }

  private members(tables: TableRef[]): Promise<Member[]> {
    return listMembers(this.control, tables, this.name);
  }

  private async loss(from: LogPosition): Promise<LogGone | undefined> {
    const [slot] = await this.control.rows<{ confirmed: string; isLost: boolean | null; end: string }>(SLOT, this.name);
    if (!slot) return new LogGone('the replication slot has been dropped');
    if (slot.isLost) return new LogGone('the server has given up the log that the replication slot held');
    if (positionOf(slot.end).at < from.at) return new LogGone("the log ends before the copy's position");
    const isAhead = positionOf(slot.confirmed).at > from.at;
    return isAhead ? new LogGone("the replication slot is past the copy's position") : undefined;
  }
}

export async function openLog(settings: Settings, reader: string, signal: AbortSignal): Promise<ChangeLog> {
  const sessions = openSessions(settings, signal);
  return sessions.start(async (control) => {
    await control.configure({ search_path: 'pg_catalog', plan_cache_mode: 'force_generic_plan' });
    return new PgLog(reader, settings, sessions, control);
  });
}
