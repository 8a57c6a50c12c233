import type { Database } from 'better-sqlite3';
import { mergeError, mergeParts } from '../../kit/sql/merging.ts';
import { translate } from './connection.ts';
import { dialect } from './dialect.ts';
import type { StagedTable } from './staged.ts';

/** Moves staged rows into their existing table, inside the commit's transaction. */
export function mergeRows(db: Database, staged: StagedTable): void {
  const { request, sql: staging } = staged;
  const live = dialect.table(request.table);
  const { remove, match, rewritten: updated, columns, fresh } = mergeParts(dialect, request, staging);
  try {
    const affected = (sql: string | undefined): number => (sql ? db.prepare(sql).run().changes : 0);
    const deleted = affected(remove);
    const set = updated.map((name) => `${name} = s.${name}`).join(', ');
    const same = updated.map(
      (name) => `(t.${name} IS s.${name} COLLATE BINARY AND typeof(t.${name}) = typeof(s.${name}))`,
    );
    // A list, since SQLite limits the depth of an expression and a table may have 2,000 columns.
    const differs = `0 IN (${same.join(', ')})`;
    // OR ABORT overrides a table's own ON CONFLICT clause, which could skip or replace rows in silence.
    const changed = affected(
      set && `UPDATE OR ABORT ${live} AS t SET ${set} FROM ${staging} s WHERE ${match} AND ${differs}`,
    );
    const inserted = affected(`INSERT OR ABORT INTO ${live} ${columns} ${fresh}`);
    staged.changes = { inserted, updated: changed, deleted };
  } catch (error) {
    throw mergeError(translate(error, db.name), request);
  }
}
