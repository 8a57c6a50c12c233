/** SQLite's two sides of a translation. */
import type { Database } from 'better-sqlite3';
import type { DatabaseObject } from '../../../../../src-shared/database-objects.ts';
import type { Column, Table, TableRef } from '../../../../../src-shared/schema.ts';
import type { SqlReader, SqlWriter } from '../../../../engine/translation/contract.ts';
import { doubleQuoted, nameSequence } from '../../../kit/sql/dialect.ts';
import { type RowsOf, openReader, queryOfView } from '../../../kit/translation/reader.ts';
import { type RunProof, openWriter } from '../../../kit/translation/writer.ts';
import { dialect } from '../dialect.ts';
import { readRows } from '../reader.ts';
import { rowidColumn } from '../rowids.ts';
import { grammar } from './grammar.ts';
import { spelling } from './spelling.ts';

/** The driver cannot interrupt a statement, so each row that a proof visits passes a function which watches the clock. */
function watched(from: string, column: string, deadline: number): string {
  return `SELECT * FROM ${from} WHERE dp_in_time(${Math.ceil(deadline)}, ${doubleQuoted(column)} IS NULL)`;
}

function runner(db: Database, signal: AbortSignal): RunProof {
  return (columns, sql) => {
    // A computed number is read with all its digits. The offset keeps SQLite from computing a value anew for each use.
    const exact = columns.map((column): Column =>
      column.native === '' && column.type.kind === 'decimal'
        ? { ...column, type: { kind: 'float', bytes: 8 } }
        : column,
    );
    return readRows(db, exact, `FROM (SELECT * FROM (${sql}) LIMIT -1 OFFSET 0)`, signal);
  };
}

export function readerOf(db: Database, signal: AbortSignal, rowsOf: RowsOf): Promise<SqlReader> {
  const columnsOf = ({ name }: TableRef): string[] => {
    try {
      return db.prepare<[string], string>("SELECT name FROM pragma_table_xinfo(?, 'main')").pluck().all(name);
    } catch {
      // The proof gives SQLite's reason for a view that it cannot run.
      return [];
    }
  };
  return openReader({
    grammar,
    dialect,
    rowsOf,
    nowSql: "strftime('%Y-%m-%d %H:%M:%f+00:00', 'now')",
    viewColumns: columnsOf,
    viewRows(views, tables, deadline) {
      const definitions = [
        ...tables.map(
          (table) =>
            `${doubleQuoted(table.name)} AS NOT MATERIALIZED (${watched(dialect.table(table), columnsOf(table)[0] ?? '', deadline)})`,
        ),
        ...views.map(
          (view) =>
            `${doubleQuoted(view.name)} (${nameSequence(dialect, columnsOf(view))}) AS NOT MATERIALIZED (${queryOfView(view.sql, dialect).query}\n)`,
        ),
      ];
      const last = views.at(-1) as TableRef;
      if (columnsOf(last).length === 0) return `SELECT * FROM ${dialect.table(last)}`;
      return `WITH ${definitions.join(', ')} SELECT * FROM ${doubleQuoted(last.name)}`;
    },
    run: runner(db, signal),
  });
}

/** MySQL's ON UPDATE CURRENT_TIMESTAMP: when a row changes, each such column that keeps its value gets the time. */
function onUpdate(table: Table, columns: Column[]): DatabaseObject[] {
  const [name, rowid] = [`${table.name}_on_update`, rowidColumn(table.columns)?.name];
  if (rowid === undefined) return [];
  const stored = table.columns.filter(({ generatedSql }) => generatedSql === undefined);
  const row = (which: string): string =>
    `(${stored.map((column) => `${which}.${doubleQuoted(column.name)}`).join(', ')})`;
  const isKept = (column: Column): string => `NEW.${doubleQuoted(column.name)} IS OLD.${doubleQuoted(column.name)}`;
  const stamps = columns.map((column) => {
    const now = `CURRENT_TIMESTAMP${column.type.kind === 'instant' ? " || '+00:00'" : ''}`;
    return `${doubleQuoted(column.name)} = CASE WHEN ${isKept(column)} THEN ${now} ELSE NEW.${doubleQuoted(column.name)} END`;
  });
  const sql = [
    `CREATE TRIGGER ${doubleQuoted(name)} AFTER UPDATE ON ${doubleQuoted(table.name)} FOR EACH ROW`,
    `WHEN (${columns.map(isKept).join(' OR ')}) AND ${row('NEW')} IS NOT ${row('OLD')}`,
    `BEGIN UPDATE ${doubleQuoted(table.name)} SET ${stamps.join(', ')} WHERE ${rowid} = NEW.${rowid}; END`,
  ];
  const ref = { name: table.name };
  return [{ kind: 'trigger', name, table: ref, sql: sql.join('\n'), usesTables: [ref], usesObjects: [] }];
}

/** `open` gives the connection, which a plan for a file that does not exist never asks for. */
export function writerOf(open: () => Database, signal: AbortSignal, staged: (table: Table) => string): SqlWriter {
  return openWriter({
    spelling,
    formula: (sql, { nullable }, isVirtual) => ({
      generatedSql: `(${sql}) ${isVirtual ? 'VIRTUAL' : 'STORED'}`,
      nullable,
    }),
    onUpdate,
    staged: (table, { deadline }) => `(${watched(staged(table), table.columns[0]?.name ?? '', deadline)})`,
    run: (columns, sql, deadline) => runner(open(), signal)(columns, sql, deadline),
  });
}
