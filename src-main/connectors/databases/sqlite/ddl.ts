import type { Database } from 'better-sqlite3';
import type { Column, Index, Table } from '../../../../src-shared/schema.ts';
import { trimFraction } from '../../../engine/values/times.ts';
import { hasClock } from '../../../engine/values/types.ts';
import { doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { foreignKeySql, indexParts } from '../../kit/sql/keys.ts';
import { dialect, syntax, textLiteral } from './dialect.ts';
import { isKeyedByRowid } from './rowids.ts';
import { affinityOf } from './types.ts';
import { isVirtual, moduleSql } from './virtual.ts';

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
  return [
    doubleQuoted(name),
    checked(native),
    !nullable && 'NOT NULL',
    collationSql && `COLLATE ${doubleQuoted(collationSql)}`,
    generatedSql === undefined ? fallback && `DEFAULT ${fallback}` : `GENERATED ALWAYS AS ${checked(generatedSql)}`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** The column whose counter never gives a deleted row's number again. */
function autoincremented({ columns }: Table): Column | undefined {
  return columns.find(({ counter, counterSql }) => counter && counterSql !== 'ROWID');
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

/** The columns to name when a table's rows are copied within SQLite. Undefined where `*` has just those. */
export function copiedColumns(table: Table): string | undefined {
  const { columns } = table;
  if (!isVirtual(table) && columns.every(({ generatedSql, implicit }) => generatedSql === undefined && !implicit))
    return undefined;
  const stored = columns.filter(
    ({ generatedSql, implicit }) => generatedSql === undefined && !(implicit && isKeyedByRowid(table)),
  );
  return nameSequence(
    dialect,
    stored.map(({ name }) => name),
  );
}

export function createIndex(db: Database, schema: string, table: string, index: Index): void {
  const parts = index.sql === undefined ? `(${indexParts(dialect, index)})` : checked(index.sql);
  db.prepare(
    `CREATE ${index.unique ? 'UNIQUE ' : ''}INDEX ${schema}.${doubleQuoted(index.name)} ON ${doubleQuoted(table)} ${parts}`,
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
