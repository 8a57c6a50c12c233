/** A file's own program may register collations and functions, which no other program has. */
import type { Database } from 'better-sqlite3';
import type { Table } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { Catalog, type SchemaRow } from './catalog.ts';
import { openDatabase, refusalOf } from './connection.ts';
import { copyRows } from './copy-rows.ts';
import { createTable } from './ddl.ts';
import { dialect } from './dialect.ts';

/** SQLite's message if it cannot prepare a statement. */
const complaintOf = (db: Database, sql: string): string => refusalOf(() => db.prepare(sql)) ?? '';

/** Takes from a table the formulas and checks that call a function which SQLite lacks, and lists them. */
export function dropForeignFunctions(db: Database, table: Table): { kind: string; name: string }[] {
  const lost: { kind: string; name: string }[] = [];
  const isForeign = (sql: string): boolean =>
    /^(no such|unknown) function/.test(complaintOf(db, `SELECT ${sql} FROM ${dialect.table(table)}`));
  table.columns = table.columns.filter((column) => {
    const [, formula, storage] = /^([^]*) (\w+)$/.exec(column.generatedSql ?? '') ?? [];
    if (formula === undefined || !isForeign(formula)) return true;
    const isStored = storage === 'STORED';
    const kind = isStored
      ? "Formulas that call another program's functions, though not their values, in columns"
      : "Columns that store nothing, and need another program's functions,";
    lost.push({ kind, name: column.name });
    delete column.generatedSql;
    return isStored;
  });
  table.checks = table.checks.filter(({ name, sql }) => {
    if (!isForeign(`(${sql})`)) return true;
    lost.push({ kind: "Checks that call another program's functions", name: name ?? sql });
    return false;
  });
  return lost;
}

/** SQLite cannot even scan a WITHOUT ROWID table that has a collation which it lacks. */
export function needsCollation(db: Database, row: SchemaRow): boolean {
  const mayHave = /\bcollate\b[^]*\bwithout\s+rowid\b/i.test(row.sql ?? '');
  const scan = `SELECT 1 FROM ${dialect.table(row)} NOT INDEXED`;
  return mayHave && /no query solution|collation/.test(complaintOf(db, scan));
}

export function plainTwin({ name }: { name: string }): string {
  return `main.${doubleQuoted(`${STAGING_PREFIX}plain_${name}`)}`;
}

/**
 * Gives each such table in a private copy a twin without those collations. A second definition is pointed at the
 * table's pages. Its rows are out of order by that definition, which a full scan does not mind.
 */
export function addPlainTwins(path: string, names: string[]): void {
  const db = openDatabase(path, {}).unsafeMode();
  try {
    db.exec('PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF');
    const catalog = new Catalog(db);
    for (const name of names) {
      const table = catalog.table(name);
      dropForeignFunctions(db, table);
      const plain = { ...table, checks: [], foreignKeys: [] };
      const alias = `${STAGING_PREFIX}pages_${name}`;
      for (const as of [doubleQuoted(alias), plainTwin(table)]) createTable(db, plain, as);
      db.pragma('writable_schema = ON');
      const root = "SELECT rootpage FROM sqlite_schema WHERE type = 'table' AND name = ?";
      db.prepare(`UPDATE sqlite_schema SET rootpage = (${root}) WHERE name = ?`).run(name, alias);
      db.pragma('writable_schema = RESET');
      copyRows(db, table, plainTwin(table), doubleQuoted(alias));
    }
  } finally {
    db.close();
  }
}
