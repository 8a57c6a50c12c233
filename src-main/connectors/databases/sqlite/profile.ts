/** Any SQLite column can hold any value, so a source's types come from its rows as well as from its declarations. */
import type { Database } from 'better-sqlite3';
import type { Column, LogicalType, Table } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { Relation } from '../../kit/sql/reading.ts';
import { portableDefault } from './catalog.ts';
import { scalar } from './connection.ts';
import type { Scanner } from './scanner.ts';
import { REAL_DIGITS, affinityOf, declaredType } from './types.ts';

const TWO = '[0-9][0-9]';
const UUID = [8, 4, 4, 4, 12].map((length) => '[0-9a-f]'.repeat(length)).join('-');

/** Greater powers of ten are not exact as reals. */
const EXACT_POWER = 22;

/** A column may be declared with a collation that only the file's own program has. */
const valueOf = ({ name }: Column): string => `(${doubleQuoted(name)} COLLATE BINARY)`;

function isFraction(text: string, precision: number): string {
  return `((rtrim(${text}, '0123456789') = '.' AND length(${text}) BETWEEN 2 AND ${precision + 1}) OR ${text} = '')`;
}

/** SQLite carries the 30th of February over into March, so that it differs, but lets the hour 24 stand. */
function isTimestamp(text: string, precision: number): string {
  const seconds = `substr(${text}, 1, 19)`;
  const isClock = `(datetime(${seconds}) = ${seconds} OR datetime(${seconds}) = replace(${seconds}, 'T', ' ')) AND substr(${text}, 12, 2) < '24'`;
  const fraction = `CASE WHEN octet_length(${text}) = 19 THEN 1 ELSE ${isFraction(`substr(${text}, 20)`, precision)} END`;
  return `${text} >= '0001-' AND CASE WHEN octet_length(${text}) > 10 AND ${isClock} THEN ${fraction} ELSE date(${text}) = ${text} END`;
}

function isDecimal(c: string, native: string, precision = Infinity, scale = Infinity): string {
  const whole = Math.min(precision - scale || 0, 300);
  if (affinityOf(native) === 'text') {
    const [digits, point] = [`ltrim(${c}, '-')`, `instr(ltrim(${c}, '-') || '.', '.')`];
    const isShort =
      precision === Infinity
        ? ''
        : ` AND (${point} <= ${whole + 1} OR ${digits} GLOB '0.*') AND length(${digits}) - ${point} <= ${scale}`;
    return `typeof(${c}) = 'text' AND ${digits} GLOB '[0-9]*' AND ${c} NOT GLOB '?*[^0-9.]*' AND ${c} NOT GLOB '*.*.*'${isShort}`;
  }
  const real =
    scale > EXACT_POWER
      ? `${c} = 0`
      : `abs(${c}) < 1e${Math.min(whole, REAL_DIGITS - scale)} AND round(${c} * 1e${scale}) / 1e${scale} = ${c}`;
  return `CASE typeof(${c}) WHEN 'real' THEN ${real} WHEN 'integer' THEN abs(${c} + 0.0) < 1e${whole} END`;
}

/** SQL that is true of a value, not NULL, that is of a type and spelt as the reader expects. */
function conforms(column: Column, type: LogicalType): string {
  const c = valueOf(column);
  // These two need not read a bare column's value.
  const is = (storage: string): string => `typeof(${doubleQuoted(column.name)}) = '${storage}'`;
  const bytes = `octet_length(${doubleQuoted(column.name)})`;
  switch (type.kind) {
    case 'boolean':
      return `${is('integer')} AND ${c} IN (0, 1)`;
    case 'decimal':
      return isDecimal(c, column.native, type.precision, type.scale);
    case 'float':
      return `${is('real')} OR ${c} = 'NaN'`;
    case 'text':
      if (!type.length) return is('text');
      // length() stops at a NUL character.
      return `${is('text')} AND (${bytes} <= ${type.length} OR (length(${c}) <= ${type.length} AND NOT instr(${c}, char(0))))`;
    case 'binary':
      return is('blob');
    case 'date':
      return `${is('text')} AND ${c} >= '0001-' AND date(${c}) = ${c}`;
    case 'timestamp':
      return `${is('text')} AND ${isTimestamp(c, type.precision)}`;
    case 'instant':
      return `${is('text')} AND ${c} GLOB '*:*:*+00:00' AND ${isTimestamp(`substr(${c}, 1, length(${c}) - 6)`, type.precision)}`;
    case 'time':
      return `${is('text')} AND ${c} GLOB '${TWO}:[0-5][0-9]:[0-5][0-9]*' AND ${c} < '24:' AND ${isFraction(`substr(${c}, 9)`, type.precision)}`;
    case 'uuid':
      return `${is('text')} AND ${c} GLOB '${UUID}'`;
    default:
      return is('integer');
  }
}

function isOdd(column: Column, type: LogicalType): string {
  return `((${conforms(column, type)}) IS NOT TRUE AND ${doubleQuoted(column.name)} IS NOT NULL)`;
}

function exists(db: Database, from: string, test: string): boolean {
  return db.prepare(`SELECT 1 FROM ${from} WHERE ${test} LIMIT 1`).get() !== undefined;
}

/** The narrowest type for what a column really holds. */
function typeByContent(db: Database, column: Column, from: string): LogicalType {
  const [c, { native }] = [valueOf(column), column];
  const storage = `CASE WHEN typeof(${c}) = 'integer' AND ${c} NOT BETWEEN -9007199254740992 AND 9007199254740992 THEN 'long' ELSE typeof(${c}) END`;
  const found = db.prepare<[], string>(`SELECT DISTINCT ${storage} FROM ${from} WHERE ${c} IS NOT NULL`).pluck().all();
  const only = (...allowed: string[]): boolean => found.every((each) => allowed.includes(each));
  if (found.length === 0 ? !/^(numeric|decimal|number)/i.test(native) : only('text')) return { kind: 'text' };
  if (found.length > 0 && only('integer', 'long')) return { kind: 'integer', bytes: 8 };
  if (only('integer', 'real')) return { kind: 'float', bytes: 8 };
  return only('blob') ? { kind: 'binary' } : { kind: 'variant' };
}

/** Dates often come with a time of day, and times with more digits than their column declares. */
function widerType(db: Database, column: Column, from: string, isAbroad: boolean): LogicalType {
  // Ruby on Rails wrote booleans as letters.
  const isNoTruth = `${valueOf(column)} NOT IN (0, 1, 't', 'f')`;
  if (isAbroad && column.type.kind === 'boolean' && !exists(db, from, isNoTruth)) return column.type;
  const kind = column.type.kind === 'date' ? 'timestamp' : column.type.kind;
  const wider: LogicalType[] =
    kind === 'timestamp' || kind === 'time' ? [6, 9].map((precision) => ({ kind, precision })) : [];
  return wider.find((type) => !exists(db, from, isOdd(column, type))) ?? typeByContent(db, column, from);
}

/** A column without a type or a value takes the type of the column that it refers to, so that the key can be carried. */
function parentType(db: Database, table: Table, column: Column, from: string): LogicalType | undefined {
  const key = table.foreignKeys.find(({ columns }) => columns.includes(column.name));
  if (!key || exists(db, from, `${valueOf(column)} IS NOT NULL`)) return undefined;
  const parentColumn = key.parentColumns[key.columns.indexOf(column.name)];
  const sql = "SELECT type FROM pragma_table_xinfo(?, 'main') WHERE name = ?";
  return declaredType(scalar<string>(db, sql, key.parent.name, parentColumn) ?? '');
}

/** Programs bind bytes as text, and SQLite stores them so, even in a BLOB. */
function holdsBytesAsText(db: Database, column: Column, from: string): boolean {
  if (affinityOf(column.native) !== 'none' || !['text', 'variant'].includes(column.type.kind)) return false;
  if (db.pragma('encoding', { simple: true }) !== 'UTF-8') return false;
  const bytes = `CAST(${valueOf(column)} AS BLOB)`;
  const hasNul = column.native === '' ? '0' : `instr(${bytes}, X'00')`;
  return exists(db, from, `typeof(${valueOf(column)}) = 'text' AND (${hasNul} OR NOT dp_is_utf8(${bytes}))`);
}

/**
 * Sets the tables' column types from their rows. One scan does it where the rows are as declared. Another vendor than
 * SQLite, as `destination`, gets what values mean where that differs from how they are stored. Those of `unread` keep
 * their declared types unchecked.
 */
export async function profile(
  db: Database,
  relations: Relation[],
  scanner: Scanner,
  destination = 'sqlite',
  unread: Relation[] = [],
): Promise<void> {
  const isAbroad = destination !== 'sqlite';
  const questions = relations.map((relation) => {
    const { table, from } = relation;
    const declared = table.columns.filter((column) => {
      const type = declaredType(column.native);
      column.type = type ?? parentType(db, table, column, from) ?? typeByContent(db, column, from);
      return type && !column.counter && !column.implicit && !unread.includes(relation);
    });
    return { relation, declared, tests: declared.map((column) => isOdd(column, column.type)) };
  });
  const answers = (await scanner.ask(questions)).values();
  for (const { relation, declared } of questions) {
    const { table, from } = relation;
    for (const column of declared) {
      const type = answers.next().value ? widerType(db, column, from, isAbroad) : column.type;
      if (type !== column.type) Object.assign(column, { type, outgrown: true });
    }
    for (const column of table.columns) {
      if (isAbroad && holdsBytesAsText(db, column, from))
        Object.assign(column, { type: { kind: 'binary' }, outgrown: true });
      column.default = portableDefault(column);
      // A primary key takes NULL in SQLite, and in no other vendor.
      if (column.nullable && table.primaryKey?.columns.includes(column.name))
        column.nullable = exists(db, from, `${valueOf(column)} IS NULL`);
    }
  }
}
