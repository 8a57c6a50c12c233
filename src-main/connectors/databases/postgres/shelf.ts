import type { StageRequest } from '../../../engine/destination.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { Shelf } from '../../kit/sql/lifecycle/kept-staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { isBusy } from './attempts.ts';
import type { StagedTable } from './staged.ts';
import type { Workers } from './workers.ts';

/** `workers` are there once the database is. */
export function shelfOf(workers: () => Workers, suits: (request: StageRequest) => boolean): Shelf<StagedTable> {
  const run = async (...statements: string[]): Promise<number> =>
    (await workers().pool.use((session) => session.rowCounts(statements))).at(-1) ?? 0;
  return {
    suits,
    mark: async (name, { root }) =>
      void (await run(`CREATE TABLE ${workers().dialect.table({ ...root.ref, name })} ()`)),
    save: ({ root, loadedSql }) => ({ name: root.name, sql: loadedSql }),
    restore: (table, { sql }) => table.loadFrom(sql),
    remove(table, { loadedSql, request }) {
      const match = request.columns.map(doubleQuoted).map((name) => `t.${name} = k.${name}`);
      return run(`DELETE FROM ${table.loadedSql} t USING ${loadedSql} k WHERE ${match.join(' AND ')}`);
    },
    // A dead run's statement may still hold the table. It is cleared when this run ends.
    async drop({ sql }) {
      const dropping = run("SET LOCAL lock_timeout = '2s'", `DROP TABLE IF EXISTS ${sql}`);
      await refusalOf(dropping.catch((error: unknown) => (isBusy(error) ? 0 : Promise.reject(error as Error))));
    },
  };
}
