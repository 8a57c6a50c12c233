import type { Database } from 'better-sqlite3';
import type { RowChanges } from '../../../../src-shared/report.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { checkedChanges, mergeError, mergeParts, isChangeSql } from '../../kit/sql/merging.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { Catalog } from './catalog.ts';
import { resultCode, translate } from './connection.ts';
import { positionCounter } from './ddl.ts';
import { dialect } from './dialect.ts';
import type { StagedTable } from './staged.ts';

const SPARE = `temp.${doubleQuoted(`${STAGING_PREFIX}spare`)}`;

/**
 * SQLite checks a unique key after each row, so rows that trade values cannot be updated. They are deleted and inserted
 * again instead, with their row numbers and the values of any columns that are not loaded. `rows` follows a `FROM`.
 */
function reinsert(db: Database, { request }: StagedTable, rows: string, changed: string[]): number {
  const table = new Catalog(db).table(request.table.name);
  const key = request.merge?.key ?? [];
  const names = table.columns
    .filter(({ generatedSql }) => generatedSql === undefined)
    .map(({ name }) => doubleQuoted(name));
  const values = names.map((name) => `${changed.includes(name) ? 's' : 't'}.${name}`);
  const [live, keyList] = [dialect.table(table), nameSequence(dialect, key)];
  db.exec(`CREATE TABLE ${SPARE} (${names.join(', ')}); INSERT INTO ${SPARE} SELECT ${values.join(', ')} FROM ${rows}`);
  db.exec(`DELETE FROM ${live} WHERE (${keyList}) IN (SELECT ${keyList} FROM ${SPARE})`);
  const { changes } = db.prepare(`INSERT OR ABORT INTO ${live} (${names.join(', ')}) SELECT * FROM ${SPARE}`).run();
  db.exec(`DROP TABLE ${SPARE}`);
  return changes;
}

function merge(db: Database, staged: StagedTable): RowChanges {
  const { request, sql: staging } = staged;
  const live = dialect.table(request.table);
  const { remove, match, deletion, rewritten, columns, fresh } = mergeParts(dialect, request, staging);
  const affected = (sql: string | undefined): number => (sql ? db.prepare(sql).run().changes : 0);
  // Only with IN does SQLite look the keys up, rather than test every row of the table.
  const keyList = nameSequence(dialect, request.merge?.key ?? []);
  const deletedKeys = `SELECT ${keyList} FROM ${staging} s WHERE ${isChangeSql(dialect, 'delete')}`;
  const deleted = affected(deletion ? `DELETE FROM ${live} WHERE (${keyList}) IN (${deletedKeys})` : remove);

  const set = rewritten.map((name) => `${name} = s.${name}`).join(', ');
  const same = rewritten.map(
    (name) => `(t.${name} IS s.${name} COLLATE BINARY AND typeof(t.${name}) = typeof(s.${name}))`,
  );
  // A list, since SQLite limits the depth of an expression and a table may have 2,000 columns.
  const changing = `${match} AND 0 IN (${same.join(', ')})`;
  const isStaged = `(${request.merge?.key?.map((name) => `t.${doubleQuoted(name)}`).join(', ')}) IN (SELECT ${keyList} FROM ${staging})`;
  const onlyStaged = request.merge?.changeSet ? ` AND ${isStaged}` : '';
  let updated: number;
  try {
    // OR ABORT overrides a table's own ON CONFLICT clause, which could skip or replace rows in silence.
    updated = affected(
      set && `UPDATE OR ABORT ${live} AS t SET ${set} FROM ${staging} s WHERE ${changing}${onlyStaged}`,
    );
  } catch (error) {
    if (!/^CONSTRAINT_(UNIQUE|PRIMARYKEY|ROWID)/.test(resultCode(error))) throw error;
    updated = reinsert(db, staged, `${staging} s CROSS JOIN ${live} t ON ${changing}`, rewritten);
  }
  return { inserted: affected(`INSERT OR ABORT INTO ${live} ${columns} ${fresh}`), updated, deleted };
}

function moveCounter(db: Database, { request }: StagedTable): void {
  const [counter] = request.merge?.counters ?? [];
  if (!counter) return;
  const table = new Catalog(db).table(request.table.name);
  const columns = table.columns.map((column) => (column.name === counter.column ? { ...column, counter } : column));
  positionCounter(db, { ...table, columns });
}

/** Moves staged rows into their existing table, inside the commit's transaction. Foreign keys are off, so none acts. */
export function mergeRows(db: Database, staged: StagedTable): void {
  try {
    staged.changes = checkedChanges(staged.request, merge(db, staged));
    moveCounter(db, staged);
  } catch (error) {
    throw mergeError(translate(error, db.name), staged.request);
  }
}
