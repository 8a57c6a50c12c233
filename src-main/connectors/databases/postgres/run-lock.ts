import type { TableRef } from '../../../../src-shared/schema.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import type { Sessions } from '../../kit/sql/sessions.ts';
import type { PgSession } from './session.ts';

/** The bytes of "dataport". Advisory locks are per database. */
const RUN_LOCK = '7233190454155113076';

/**
 * Keeps other runs out of a destination. The committing session holds the lock itself. Behind a pooler that lock would
 * stay with the backend, so there a further session holds it in a transaction that stays open.
 */
export class RunLock {
  private holder?: PgSession;

  constructor(private readonly sessions: Sessions<PgSession>) {}

  async tryToTake(control: PgSession): Promise<boolean> {
    if (!control.isPooled) return control.holds(`SELECT pg_try_advisory_lock(${RUN_LOCK}) AS granted`);
    const holder = (this.holder ??= await this.sessions.open());
    const sql = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_catalog.pg_try_advisory_xact_lock(${RUN_LOCK}) AS granted`;
    if (await holder.holds(sql)) {
      // Opening a session is what reports a pool that has no second backend.
      this.sessions.end(await this.sessions.open());
      return true;
    }
    await holder.run('ROLLBACK');
    return false;
  }

  /** Fails if the lock went with its connection. */
  async confirm(): Promise<void> {
    await this.holder?.run('SELECT');
  }
}

/** Begins a transaction that holds the lock, or fails if another run keeps it for a second. */
export function beginLocked(session: PgSession): Promise<void> {
  return session.run('BEGIN', "SET LOCAL lock_timeout = '1s'", `SELECT pg_advisory_xact_lock(${RUN_LOCK})`);
}

const HOLDERS = `
  SELECT DISTINCT concat('process ', pid, ' (', concat_ws(', ', 'user ' || usename, nullif(application_name, ''), state), ')') AS holder
  FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE granted AND pid <> pg_backend_pid() AND datname = current_database() AND relation = ANY(ARRAY(SELECT to_regclass(unnest($1::text[]))))`;

/** Describes the sessions that have locks on some tables. */
export function holders(session: PgSession, dialect: Dialect, tables: TableRef[]): Promise<string[]> {
  const names = tables.map((table) => dialect.table(table));
  return session.column(HOLDERS, names);
}
