/** Each version of a row has the id of the transaction that wrote it, so the server can look for those that are new. */
import type { TableRef } from '../../../../src-shared/schema.ts';
import type { EditWatcher } from '../../../engine/sync/edits.ts';
import type { Pool } from '../../kit/sql/sessions.ts';
import type { PgSession } from './session.ts';

const SNAPSHOT = 'SELECT txid_current_snapshot()::text AS snapshot';

/** A row keeps 32 bits of an id. */
const shortId = (id: string): string => `'${BigInt.asUintN(32, BigInt(id))}'::xid`;

/** `ownRows` stands for a table's rows after FROM. */
export function editWatcher(pool: Pool<PgSession>, ownRows: (table: TableRef) => string): EditWatcher {
  const snapshot = async (): Promise<string> => (await pool.use((session) => session.column(SNAPSHOT)))[0] ?? '';
  return {
    async watch() {
      const before = await snapshot();
      const [, next = '0', running = ''] = before.split(':');
      const isNew = [
        `age(xmin) BETWEEN 0 AND (SELECT age(${shortId(next)}))`,
        ...running.split(',').flatMap((id) => (id ? `xmin = ${shortId(id)}` : [])),
      ].join(' OR ');
      return async (tables) => {
        // No transaction that wrote has ended on the whole server.
        if ((await snapshot()) === before) return tables.map(() => false);
        const tests = tables.map(
          ({ table, rows }) => `(SELECT count(*) <> ${rows} OR bool_or(${isNew}) IS TRUE FROM ${ownRows(table)})`,
        );
        return pool.use((session) => session.column<boolean>(`SELECT unnest(ARRAY[${tests.join(', ')}])`));
      };
    },
  };
}
