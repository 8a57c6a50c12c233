/** What the server says of its connections. */
import type { MySession } from './session.ts';

interface Thread {
  id: string | number;
  user: string;
  command: string;
  state: string | null;
  info: string | null;
}

const THREADS =
  'SELECT id AS id, user AS user, command AS command, state AS state, left(info, 20) AS info FROM information_schema.processlist';

/** The states in which a statement waits for its client, in MariaDB's words and MySQL's. */
const ON_THE_NETWORK = /^(Writing to net|Reading from net|Sending to client|Receiving from client)$/;

/**
 * A session's thread, if there is no doubt that it is. A proxy makes up ids of its own, and after a restart the server
 * gives the old ids to other clients.
 */
async function threadOf(asker: MySession, session: MySession): Promise<Thread | undefined> {
  const [uptime] = await asker.rows<{ Value: string }>("SHOW GLOBAL STATUS LIKE 'Uptime'");
  if (Number(uptime?.Value) + 2 < (performance.now() - session.openedAt) / 1000) return undefined;
  const threads = await asker.rows<Thread>(`${THREADS} WHERE id IN (${asker.id}, ${session.id})`);
  const [own, found] = [asker, session].map(({ id }) => threads.find((thread) => Number(thread.id) === id));
  return own?.info && THREADS.startsWith(own.info) && own.user === found?.user ? found : undefined;
}

export async function isWorking(asker: MySession, session: MySession): Promise<boolean> {
  const thread = await threadOf(asker, session);
  return !thread || (thread.command !== 'Sleep' && !ON_THE_NETWORK.test(thread.state ?? ''));
}

export async function kill(admin: MySession, victims: MySession[]): Promise<void> {
  for (const victim of victims)
    if (await threadOf(admin, victim)) await admin.run(`KILL ${victim.id}`).catch(() => undefined);
}

/** Sessions with an open transaction, or else any that use the database. Seeing others' takes the PROCESS privilege. */
export async function holders(session: MySession): Promise<string[]> {
  const list = `SELECT concat('connection ', id, ' (user ', user, ' from ', host, ')') AS holder FROM information_schema.processlist WHERE id <> connection_id()`;
  const inTransaction = 'id IN (SELECT trx_mysql_thread_id FROM information_schema.innodb_trx)';
  const open = await session.texts(`${list} AND ${inTransaction} ORDER BY db <=> database() DESC`).catch(() => []);
  return open.length > 0 ? open : session.texts(`${list} AND db = database() ORDER BY time DESC`);
}
