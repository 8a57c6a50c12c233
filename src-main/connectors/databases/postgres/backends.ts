/** What the server says of our own connections. */
import type { PgSession } from './session.ts';

/** After a restart or a failover, a process id alone may be another client's. */
const TERMINATE = `
  SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  JOIN unnest($1::int[], $2::timestamptz[]) own(pid, backend_start) USING (pid, backend_start)`;

const WORKING = "SELECT FROM pg_stat_activity WHERE coalesce(wait_event, '') NOT IN ('ClientRead', 'ClientWrite')";

export async function isWorking(asker: PgSession, { fingerprint, pooledName, pid }: PgSession): Promise<boolean> {
  // A load balancer may have led the asker to another server.
  if (asker.fingerprint !== fingerprint) return true;
  const [column, value] = pooledName === undefined ? ['pid', pid] : ['application_name', pooledName];
  return (await asker.rows(`${WORKING} AND ${column} = $1`, value)).length > 0;
}

/** A pooled backend gets no signal, since it may be another client's by now. The pooler closes one that is left in a transaction. */
export async function terminate(admin: PgSession, victims: PgSession[]): Promise<void> {
  const own = victims.filter(({ isPooled }) => !isPooled);
  if (own.length === 0) return;
  await admin.rows(
    TERMINATE,
    own.map(({ pid }) => pid),
    own.map(({ started }) => started),
  );
}
