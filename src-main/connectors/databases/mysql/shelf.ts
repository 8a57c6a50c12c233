import type { Shelf } from '../../kit/sql/lifecycle/kept-staging.ts';
import { quoted, textLiteral } from './dialect.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import type { StagedTable, Workers } from './staged.ts';

export function shelfOf({ pool }: Workers): Shelf<StagedTable> {
  const run = async (sql: string): Promise<number> => (await pool.use((session) => session.change(sql))).affectedRows;
  return {
    // Such a table would keep the history of the rows that a comparison removes.
    suits: ({ table }) => !table.verbatim?.some(({ sql }) => /SYSTEM VERSIONING/i.test(sql)),
    mark: async (name) => void (await run(`CREATE TABLE ${quoted(name)} (id int PRIMARY KEY)`)),
    save: ({ name, sql }) => ({ name, sql }),
    restore: (table, { sql }) => table.loadFrom(sql),
    remove(table, { sql, request }) {
      const match = request.columns.map(quoted).map((name) => `t.${name} = k.${name}`);
      return run(`DELETE t FROM ${sql} k JOIN ${table.sql} t ON ${match.join(' AND ')}`);
    },
    drop: async ({ sql }) => void (await run(`DROP TABLE IF EXISTS ${sql}`)),
  };
}

/** Leaves kept tables nothing whose name is unique in the database, since the next attempt needs those names. */
export async function freeNames(session: MySession, { isMariaDb }: Server, tables: string[]): Promise<void> {
  const list = tables.map(textLiteral).join(', ');
  const parts = await session.arrays(`
    SELECT constraint_type, constraint_name, table_name FROM information_schema.table_constraints
    WHERE constraint_schema = database() AND table_name IN (${list}) AND constraint_type IN ('FOREIGN KEY'${isMariaDb ? '' : ", 'CHECK'"})`);
  const triggers = await session.texts(`
    SELECT trigger_name FROM information_schema.triggers WHERE event_object_schema = database() AND event_object_table IN (${list})`);
  await session.run(
    (parts as string[][]).map(
      ([kind, name = '', table = '']) => `ALTER TABLE ${quoted(table)} DROP ${kind} ${quoted(name)}`,
    ),
    triggers.map((name) => `DROP TRIGGER ${quoted(name)}`),
  );
}
