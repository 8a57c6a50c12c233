import type { Database } from 'better-sqlite3';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { type Column, type Index, type Table, verbatimSql } from '../../../../src-shared/schema.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import { trimFraction } from '../../../engine/values/times.ts';
import { hasClock } from '../../../engine/values/types.ts';
import { joinClauses } from '../../kit/sql/clauses.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { foreignKeySql, indexParts } from '../../kit/sql/keys.ts';
import { refusalOf } from './connection.ts';
import { dialect, syntax, textLiteral } from './dialect.ts';
import { affinityOf } from './types.ts';
import { moduleSql } from './virtual.ts';

const checked = (sql: string): string => fragment(sql, syntax);

function defaultSql({ default: value, defaultSql: sql, type, native }: Column): string | undefined {
  if (sql !== undefined) return checked(sql);
  if (value?.kind === 'value') {
    if (type.kind === 'variant') return textLiteral(value.value.slice(1));
    const text = hasClock(type) ? trimFraction(value.value) : value.value;
    return affinityOf(native) === 'text' ? textLiteral(text) : dialect.literal(text, type);
  }
  if (value?.kind !== 'now') return undefined;
  const clocks: Record<string, string> = {
    date: 'CURRENT_DATE',
    time: 'CURRENT_TIME',
    duration: 'CURRENT_TIME',
    instant: "(CURRENT_TIMESTAMP || '+00:00')",
  };
  return clocks[type.kind] ?? 'CURRENT_TIMESTAMP';
}

export function columnSql(column: Column): string {
  const { name, native, nullable, collationSql, generatedSql } = column;
  const fallback = defaultSql(column);
  return joinClauses(
    doubleQuoted(name),
    checked(native),
    !nullable && 'NOT NULL',
    collationSql && `COLLATE ${doubleQuoted(collationSql)}`,
    generatedSql === undefined ? fallback && `DEFAULT ${fallback}` : `GENERATED ALWAYS AS ${checked(generatedSql)}`,
  );
}

/** The column whose counter never gives a deleted row's number again. */
function autoincremented({ columns }: Table): Column | undefined {
  return columns.find(({ counter, counterSql }) => counter && counterSql !== 'ROWID');
}

/** A statement from sqlite_schema, for one of the connection's databases. SQLite stores it without that name again. */
export function inSchema(sql: string, schema: string): string {
  const head = /^CREATE (?:(?:VIRTUAL )?TABLE|(?:UNIQUE )?INDEX|VIEW|TRIGGER) /.exec(sql)?.[0];
  if (!head) throw new DataPortalError('usage', `The source gave "${shortened(sql, 80)}" as a definition.`);
  return `${head}${schema}.${sql.slice(head.length)}`;
}

/** Makes a table, or one of its indexes, from the source's own statement. False if there is none that SQLite takes. */
function createVerbatim(db: Database, schema: string, table: Table, index?: string): boolean {
  const sql = verbatimSql(table, index === undefined ? 'table' : 'index', index);
  // An older file may have strings in double quotes, which the description has mended.
  return sql !== undefined && refusalOf(() => db.prepare(inSchema(sql, schema)).run()) === undefined;
}

/** Makes a table under its own name. Gives the indexes that are still to be made, since its statement may declare some. */
export function createNamedTable(db: Database, schema: string, table: Table): Index[] {
  if (createVerbatim(db, schema, table)) return table.indexes.filter(({ constraint }) => !constraint);
  createTable(db, table, `${schema}.${doubleQuoted(table.name)}`);
  return table.indexes;
}

/** Keys and checks can only be declared with the table. */
export function createTable(db: Database, table: Table, as: string): void {
  const { columns, primaryKey, checks, foreignKeys, optionsSql = '' } = table;
  const module = moduleSql(optionsSql);
  if (module) return void db.prepare(`CREATE VIRTUAL TABLE ${as} ${checked(module)}`).run();
  const plain = `(${nameSequence(dialect, primaryKey?.columns ?? [])}${autoincremented(table) ? ' AUTOINCREMENT' : ''})`;
  const key = primaryKey && `PRIMARY KEY ${checked(primaryKey.sql ?? plain)}`;
  const parts = [
    ...columns.filter(({ implicit }) => !implicit).map(columnSql),
    ...(key ? [key] : []),
    ...checks.map(
      ({ name, sql }) => `${name === undefined ? '' : `CONSTRAINT ${doubleQuoted(name)} `}CHECK (${checked(sql)})`,
    ),
    ...foreignKeys.map((each) => foreignKeySql(dialect, each, doubleQuoted(each.parent.name))),
  ];
  const options = [
    primaryKey && /without\s+rowid/i.test(optionsSql) && 'WITHOUT ROWID',
    /strict/i.test(optionsSql) && 'STRICT',
  ];
  db.prepare(`CREATE TABLE ${as} (\n  ${parts.join(',\n  ')}\n) ${options.filter(Boolean).join(', ')}`).run();
}

export function createIndex(db: Database, schema: string, table: Table, index: Index): void {
  if (createVerbatim(db, schema, table, index.name)) return;
  const parts = index.sql === undefined ? `(${indexParts(dialect, index)})` : checked(index.sql);
  db.prepare(
    `CREATE ${index.unique ? 'UNIQUE ' : ''}INDEX ${schema}.${doubleQuoted(index.name)} ON ${doubleQuoted(table.name)} ${parts}`,
  ).run();
}

/** Moves a live table's counter on to the source's position. */
export function positionCounter(db: Database, table: Table): void {
  const next = autoincremented(table)?.counter?.next;
  if (next === undefined || BigInt(next) > 2n ** 63n) return;
  const last = BigInt(next) - 1n;
  const { changes } = db
    .prepare('UPDATE main.sqlite_sequence SET seq = max(seq, ?) WHERE name = ?')
    .run(last, table.name);
  if (changes === 0) db.prepare('INSERT INTO main.sqlite_sequence VALUES (?, ?)').run(table.name, last);
}
