import type { Database } from 'better-sqlite3';
import type { Column, ForeignKey, Index, Table } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { doubleQuoted, singleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { textOf, unquoted } from '../../kit/sql/lexer.ts';
import { bareTable } from '../../kit/sql/reading.ts';
import { refusalOf } from './connection.ts';
import { ROWID_NAMES, rowidColumn } from './rowids.ts';
import { BUILT_IN_COLLATION, type TableText, readTableText, tokensOf } from './table-sql.ts';
import { logicalType } from './types.ts';
import { moduleSql, showsRowid } from './virtual.ts';

export interface SchemaRow {
  /** `table`, `view`, `index`, `trigger`, or `virtual` and `shadow` for a virtual table and its storage.
   * A virtual table that holds its own rows counts as a `table`. */
  kind: string;
  name: string;
  table: string;
  sql: string | null;
}

interface ColumnRow {
  name: string;
  type: string;
  notnull: number;
  dflt_value: string | null;
  pk: number;
  hidden: number;
}

interface KeyRow {
  id: number;
  table: string;
  from: string;
  to: string | null;
  on_update: ForeignKey['onUpdate'];
  on_delete: ForeignKey['onDelete'];
}

type IndexRow = { name: string; unique: number; origin: string; partial: number };
type IndexPartRow = { name: string | null; desc: number; key: number; coll: string };

const [HIDDEN, STORED] = [1, 3];

/** SQLite ignores letter case in ASCII only. */
function fold(name: string): string {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Older files may have strings in double quotes, which the driver refuses. `names` are those that an expression can use. */
function standardised(sql: string, names: string[]): string {
  const known = new Set([...names, 'rowid', 'binary', 'nocase', 'rtrim'].map(fold));
  return textOf(
    tokensOf(sql).map((token) =>
      token.text.startsWith('"') && !known.has(fold(unquoted(token)))
        ? { ...token, text: singleQuoted(unquoted(token)) }
        : token,
    ),
  );
}

/** Says what a default means for a column of a known type. */
export function portableDefault({ defaultSql: sql, type }: Column): Column['default'] {
  if (sql === undefined || /^null$/i.test(sql)) return undefined;
  const isNow = /^\(?(current_(timestamp|date|time)|(datetime|date|time) ?\((?:'now'(?:, ?'localtime')?)?\))\)?$/i.test(
    sql,
  );
  const isStamp = type.kind === 'text' && !type.length && /timestamp|datetime ?\('now'\)/i.test(sql);
  if (isNow && (isStamp || ['moment', 'time'].includes(familyOf(type)))) return { kind: 'now' };
  const [, single, double, hex, bare] =
    /^(?:'((?:[^']|'')*)'|"([^"]*)"|x'([\da-f]*)'|\+?(-?[\d.]+(?:e[+-]?\d+)?|(?!current_)[a-z_]\w*))$/i.exec(sql) ?? [];
  const text = single?.replaceAll("''", "'") ?? double ?? bare?.replace(/^true$/i, '1').replace(/^false$/i, '0');
  const bytes = hex ?? (single === undefined ? undefined : Buffer.from(text ?? '').toString('hex'));
  if (type.kind === 'binary' && bytes !== undefined) return { kind: 'value', value: `\\x${bytes}` };
  if (type.kind === 'binary') return { kind: 'expression' };
  if (text === undefined || (type.kind === 'boolean' && !/^[01tf]$/.test(text))) return { kind: 'expression' };
  const spellings: Record<string, string> = { boolean: /[1t]/.test(text) ? 't' : 'f', variant: `t${text}` };
  return { kind: 'value', value: spellings[type.kind] ?? text };
}

export function isNamedAsTable({ kind }: SchemaRow): boolean {
  return kind !== 'index' && kind !== 'trigger';
}

/** A database's schema, as it stands when this is made. */
export class Catalog {
  /** By name. */
  readonly rows: SchemaRow[];
  /** As they were created. A table's triggers fire by that order. */
  readonly inOrder: SchemaRow[];
  private readonly byName: Map<string, SchemaRow>;
  readonly partsOf: (lowerCaseTable: string) => SchemaRow[];

  constructor(private readonly db: Database) {
    const special = db.prepare<[], { name: string; type: string }>(
      "SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND type IN ('virtual', 'shadow')",
    );
    const rows = db
      .prepare<[], SchemaRow>(
        `SELECT type AS kind, name, tbl_name AS "table", sql FROM main.sqlite_schema WHERE name NOT LIKE 'sqlite\\_%' ESCAPE '\\' ORDER BY rowid`,
      )
      .all();
    const kinds = new Map(
      rows.some(({ sql }) => sql?.startsWith('CREATE VIRTUAL'))
        ? special.all().map(({ name, type }) => [name, type])
        : [],
    );
    this.inOrder = rows.map((row) => ({
      ...row,
      kind: moduleSql(row.sql ?? '') ? 'table' : (kinds.get(row.name) ?? row.kind),
    }));
    this.rows = this.inOrder.toSorted((a, b) => Buffer.compare(Buffer.from(a.name), Buffer.from(b.name)));
    this.byName = new Map(this.rows.filter(({ kind }) => kind !== 'trigger').map((row) => [fold(row.name), row]));
    this.partsOf = groupBy(this.inOrder, ({ table }) => table.toLowerCase());
  }

  find(name: string): SchemaRow | undefined {
    return this.byName.get(fold(name));
  }

  /** A table in SQL, for a FROM clause. */
  rowsOf({ name }: SchemaRow): string {
    const stored = this.storedColumns(name);
    if (!stored) return `main.${doubleQuoted(name)}`;
    const list = stored.map((column) => `${doubleQuoted(column.stored)} AS ${doubleQuoted(column.name)}`);
    return `(SELECT docid AS rowid, ${list.join(', ')} FROM main.${doubleQuoted(`${name}_content`)}) AS ${doubleQuoted(name)}`;
  }

  /** Describes a table that is known to be there. */
  table(name: string): Table {
    return this.describe(this.find(name) as SchemaRow);
  }

  /** Column types are what the declared ones can hold. */
  describe({ name, kind, sql }: SchemaRow): Table {
    const module = moduleSql(sql ?? '');
    if (module) return this.describeVirtual(name, module);
    const text = readTableText(kind === 'table' ? (sql ?? '') : '');
    const rows = this.columns(name);
    const names = [name, ...rows.map((row) => row.name)];
    for (const check of text.checks) check.sql = standardised(check.sql, names);
    for (const column of text.columns) column.generated &&= standardised(column.generated, names);
    const columns = rows.map((row, at) => columnFrom(row, text.columns[at]));
    const table = { ...bareTable({ name }, columns), checks: text.checks, optionsSql: text.optionsSql };
    const key = keyColumns(rows);
    if (key.length > 0) table.primaryKey = { name: text.primaryKeyName, columns: key };

    const indexes = this.pragma<IndexRow>('index_list', name).reverse();
    table.indexes = indexes.filter(({ origin }) => origin !== 'pk').map((index) => this.index(table, index));
    const rowid = table.columns.find((column) => column.name === key[0]);
    const keyIndex = indexes.find(({ origin }) => origin === 'pk');
    if (keyIndex && table.primaryKey) {
      const { sql: parts, extras } = this.index(table, keyIndex);
      Object.assign(table.primaryKey, { sql: parts, extras });
      // INTEGER PRIMARY KEY DESC is no rowid, but its copy would be one, which takes integers only.
      const wouldBeRowid = key.length === 1 && !/rowid/i.test(text.optionsSql ?? '');
      if (wouldBeRowid && rowid?.native.toUpperCase() === 'INTEGER') rowid.native = 'INT';
    } else if (rowid) {
      Object.assign(rowid, {
        nullable: false,
        counter: { next: this.nextRowid(name, text) },
        counterSql: text.isAutoincrement ? 'AUTOINCREMENT' : 'ROWID',
      });
    }
    const isNumbered = kind === 'table' && !/rowid/i.test(text.optionsSql ?? '') && !rowid?.counter;
    const number = isNumbered && rowidColumn(rows);
    if (number) table.columns.push({ ...number, implicit: true });
    table.foreignKeys = this.foreignKeys(name, text);
    return table;
  }

  foreignKeys(table: string, text?: TableText): ForeignKey[] {
    const parts = this.pragma<KeyRow>('foreign_key_list', table);
    // The pragma numbers them from the last declared to the first.
    const keys = groupsOf(parts, ({ id }) => String(id)).reverse();
    return keys.map((own, at) => {
      const [{ table: written, on_delete: onDelete, on_update: onUpdate }] = own;
      const parent = this.find(written)?.name ?? written;
      const known = this.columns(parent);
      const spelt = (name: string): string =>
        known.find((column) => fold(column.name) === fold(name))?.name ??
        (ROWID_NAMES.includes(fold(name)) ? rowidName(known) : undefined) ??
        name;
      const columns = own.map(({ from }) => from);
      const { name = `${table}_${columns.join('_')}_fkey`, deferrable } = text?.foreignKeys[at] ?? {};
      const parentColumns = own.map(({ to }, place) => (to === null ? (keyColumns(known)[place] ?? '') : spelt(to)));
      return { name, columns, parent: { name: parent }, parentColumns, onDelete, onUpdate, deferrable };
    });
  }

  /** What a table's description leaves out. */
  omissions(name: string): { kind: string; name: string }[] {
    const { kind, sql } = this.find(name) ?? {};
    return readTableText(kind === 'table' && !moduleSql(sql ?? '') ? (sql ?? '') : '').omissions;
  }

  private pragma<Row>(pragma: string, name: string): Row[] {
    return this.db.pragma(`main.${pragma}(${doubleQuoted(name)})`) as Row[];
  }

  private describeVirtual(name: string, optionsSql: string): Table {
    const columns = this.columns(name).map((row) => columnFrom(row));
    const key = showsRowid({ optionsSql }) ? columns.shift() : rowidColumn(columns);
    if (!key) return bareTable({ name }, columns);
    const table = bareTable({ name }, [{ ...key, nullable: false }, ...columns]);
    return { ...table, primaryKey: { columns: [key.name] }, optionsSql };
  }

  /** Where an FTS3 or FTS4 table keeps its columns, if it cannot be opened for want of its program's tokenizer. */
  private storedColumns(table: string): (ColumnRow & { stored: string })[] | undefined {
    if (!moduleSql(this.find(table)?.sql ?? '')?.match(/^USING fts[34]/)) return undefined;
    if (refusalOf(() => this.pragma('table_xinfo', table)) === undefined) return undefined;
    const rows = this.columns(`${table}_content`).filter(({ name }) => /^c\d/.test(name));
    return rows.map((row, at) => ({ ...row, stored: row.name, name: row.name.slice(`c${at}`.length) }));
  }

  private columns(table: string): ColumnRow[] {
    return (
      this.storedColumns(table) ??
      this.pragma<ColumnRow>('table_xinfo', table).filter(({ hidden }) => hidden !== HIDDEN)
    );
  }

  private index(table: Table, { name, unique, origin, partial }: IndexRow): Index {
    const parts = this.pragma<IndexPartRow>('index_xinfo', name).filter(({ key }) => key);
    const isPlain = !partial && parts.every((part) => part.name !== null);
    const columns = isPlain ? parts.map((part) => ({ name: part.name ?? '', descending: part.desc === 1 })) : [];
    const collations = parts.map((part) => {
      const { collationSql = 'BINARY' } = table.columns.find((column) => column.name === part.name) ?? {};
      return fold(part.coll) !== fold(collationSql) && BUILT_IN_COLLATION.test(part.coll)
        ? ` COLLATE ${part.coll}`
        : '';
    });
    const extras = collations.some(Boolean) ? ['their collation'] : [];
    if (origin === 'c') {
      const tokens = tokensOf(this.find(name)?.sql ?? '');
      const sql = textOf(tokens.slice(tokens.findIndex(({ text }) => text === '(')));
      const names = [table.name, ...table.columns.map((column) => column.name)];
      return { name, unique: unique === 1, columns, extras, sql: standardised(sql, names) };
    }
    const list = columns.map(
      (part, at) => `${doubleQuoted(part.name)}${collations[at]}${part.descending ? ' DESC' : ''}`,
    );
    return {
      name: `${table.name}_${parts.map((part) => part.name).join('_')}_key`,
      ...{ unique: true, constraint: true, columns, extras },
      sql: extras.length > 0 || columns.some(({ descending }) => descending) ? `(${list.join(', ')})` : undefined,
    };
  }

  private nextRowid(table: string, { isAutoincrement }: TableText): string {
    const most = (sql: string, ...values: string[]): bigint =>
      (this.db
        .prepare(sql)
        .pluck()
        .safeIntegers()
        .get(...values) as bigint | null) ?? 0n;
    const column = doubleQuoted(keyColumns(this.columns(table))[0] ?? '');
    const used = most(`SELECT max(${column}) FROM main.${doubleQuoted(table)}`);
    const given = isAutoincrement ? most('SELECT seq FROM main.sqlite_sequence WHERE name = ?', table) : 0n;
    return String((used > given ? used : given) + 1n);
  }
}

function keyColumns(rows: ColumnRow[]): string[] {
  return rows
    .filter(({ pk }) => pk > 0)
    .sort((a, b) => a.pk - b.pk)
    .map(({ name }) => name);
}

/** The name by which a table's description has its rowid: an INTEGER PRIMARY KEY is the rowid itself. */
function rowidName(rows: ColumnRow[]): string | undefined {
  const key = rows.filter(({ pk }) => pk > 0);
  return key.length === 1 && key[0]?.type.toUpperCase() === 'INTEGER' ? key[0].name : rowidColumn(rows)?.name;
}

function columnFrom(
  { name, type, notnull, dflt_value: sql, hidden }: ColumnRow,
  text: TableText['columns'][number] = {},
): Column {
  const column: Column = {
    name,
    native: type,
    type: logicalType(type),
    nullable: !notnull,
    collationSql: text.collationSql,
    anyBytes: true,
  };
  if (text.generated !== undefined)
    column.generatedSql = `(${text.generated}) ${hidden === STORED ? 'STORED' : 'VIRTUAL'}`;
  // The pragma gives an expression without the parentheses that it needs.
  if (sql !== null) column.defaultSql = /^('([^']|'')*'|"[^"]*"|x'\w*'|[+-]?[\w.]+)$/i.test(sql) ? sql : `(${sql})`;
  return { ...column, default: portableDefault(column) };
}
