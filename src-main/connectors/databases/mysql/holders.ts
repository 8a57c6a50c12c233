import type { MySession } from './session.ts';

/** Sessions with an open transaction, or else any that use the database. Seeing others' takes the PROCESS privilege. */
export async function holders(session: MySession): Promise<string[]> {
  const list = `SELECT concat('connection ', id, ' (user ', user, ' from ', host, ')') AS holder FROM information_schema.processlist WHERE id <> connection_id()`;
  const inTransaction = 'id IN (SELECT trx_mysql_thread_id FROM information_schema.innodb_trx)';
  const open = await session.texts(`${list} AND ${inTransaction} ORDER BY db <=> database() DESC`).catch(() => []);
  return open.length > 0 ? open : session.texts(`${list} AND db = database() ORDER BY time DESC`);
}
