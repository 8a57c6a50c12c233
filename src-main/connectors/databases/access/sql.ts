/** Access's SQL, as its ODBC driver takes it with ExtendedAnsiSQL on. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, LogicalType, Table } from '../../../../src-shared/schema.ts';
import { capitalised, columnOf } from '../../../../src-shared/wording.ts';
import type { Capabilities, ColumnFacts } from '../../../engine/destination.ts';
import type { Value } from '../../../engine/rows/codec.ts';
import { parseMoment } from '../../../engine/values/times.ts';
import { holds } from '../../../engine/values/types.ts';
import { type Dialect, isNumeral, nameSequence, singleQuoted } from '../../kit/sql/dialect.ts';
import { type Limits, fitTables, leaveIndexesToForeignKeys } from '../../kit/sql/fit.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { BRACKET_NAME } from '../../kit/sql/lexer.ts';
import { type Choice, bytesRule, digitsRule, textUpTo, timeRule, typeChooser } from '../../kit/sql/type-table.ts';
import { typeNamed } from './fields.ts';

/** The driver's manual allows a statement 65,000 characters. */
const [MOST_DIGITS, LONGEST_TEXT, LONGEST_STATEMENT] = [28, 255, 60_000];

function refuse(what: string): never {
  throw new DataPortalError('value', `Access cannot take ${what}.`);
}

export const dialect: Dialect = {
  syntax: { names: [BRACKET_NAME] },
  name: (name) => `[${name.replaceAll(']', '_')}]`,
  table: ({ name }) => dialect.name(name),
  hasUpdateActionFirst: true,
  firstSql: (query) => query.replace('SELECT', 'SELECT TOP 1'),
  literal(value, type) {
    if (isNumeral(value, type)) return value;
    if (type.kind === 'boolean') return value === 't' ? 'True' : 'False';
    if (type.kind === 'binary' && /^\\x[\da-f]*$/i.test(value)) return value.length > 2 ? `0x${value.slice(2)}` : "''";
    if (type.kind === 'text' || type.kind === 'json' || type.kind === 'uuid') {
      if (value.includes('\0')) refuse('a NUL character in text');
      // The driver's manual forbids a pipe in a string.
      return singleQuoted(type.kind === 'uuid' ? `{${value}}` : value).replaceAll('|', "' & Chr(124) & '");
    }
    // Access would take an earlier year for one of this century or the last, and drops a fraction of a second.
    const moment = parseMoment(value);
    return moment && moment.date >= '0100' && !moment.fraction
      ? `#${moment.date} ${moment.time}#`
      : refuse(`the value ${value}`);
  },
};

const varchar = textUpTo(LONGEST_TEXT, (length) => `VARCHAR(${length})`, 'LONGTEXT');
const decimal = digitsRule(MOST_DIGITS, varchar, (precision, scale) => `DECIMAL(${precision},${scale})`);

const exact = (type: LogicalType): Choice =>
  ['BYTE', 'SHORT', 'LONG'].find((name) => holds(typeNamed(name) ?? type, type)) ?? decimal(type);

const typeFor = typeChooser({
  boolean: 'BIT',
  integer: exact,
  decimal: exact,
  float: ({ bytes }) => (bytes === 4 ? 'SINGLE' : 'DOUBLE'),
  // Access counts a character outside the Basic Multilingual Plane as two, and refuses text that is then too long.
  text: ({ length }) => varchar(length),
  binary: bytesRule(LONGEST_TEXT, (length) => `VARBINARY(${length})`, 'LONGBINARY'),
  date: 'DATETIME',
  time: varchar(40),
  timestamp: timeRule(0, varchar(40), () => 'DATETIME'),
  instant: timeRule(0, varchar(40), () => ({ native: 'DATETIME', remark: 'in UTC' })),
  duration: varchar(40),
  uuid: 'GUID',
  json: varchar(),
  variant: varchar(),
});

function logicalType(native: string): LogicalType | undefined {
  const [, word = '', size, scale = 0] = /^\s*(\w+)\s*(?:\((\d+)(?:, *(\d+))?)?/.exec(native.toUpperCase()) ?? [];
  const type = typeNamed(word);
  if (size === undefined) return type;
  if (type?.kind === 'decimal') return { kind: 'decimal', precision: Number(size), scale: Number(scale) };
  return type?.kind === 'text' || type?.kind === 'binary' ? { kind: type.kind, length: Number(size) } : type;
}

const limits: Limits = {
  label: 'Access',
  typeFor,
  characterBytes: 2,
  keyBytes: 2 * LONGEST_TEXT * 10,
  rowBytes: Infinity,
  longestKeyColumn: LONGEST_TEXT,
  onDelete: ['CASCADE', 'SET NULL'],
  onUpdate: ['CASCADE'],
  counts: (column, { columns }) =>
    columns.find(({ counter }) => counter) === column && column.native === 'LONG' && !column.nullable,
};

function fit(tables: Table[], facts: ColumnFacts): Note[] {
  const notes = fitTables(tables, limits, facts);
  leaveIndexesToForeignKeys(tables);
  for (const table of tables) {
    for (const column of table.columns.filter(({ native, nullable }) => native === 'BIT' && nullable)) {
      const value = column.default?.kind === 'value' ? String(Number(column.default.value === 't')) : undefined;
      Object.assign(column, { native: 'BYTE', type: typeNamed('BYTE'), default: value && { kind: 'value', value } });
      const message = `${capitalised(columnOf(table.name, column.name))} arrives as BYTE, since a Yes/No field cannot be NULL.`;
      notes.push({ kind: 'type-changed', message });
    }
  }
  return notes;
}

export const capabilities: Capabilities = {
  names: {
    length: 64,
    unit: 'characters',
    caseSensitiveTables: false,
    caseSensitiveColumns: false,
    indexScope: 'table',
    foreignKeyScope: 'schema',
    mend: (name) => name.replace(/[.!`|[\]"\p{Cc}]|^ /gu, '_'),
  },
  values: { nulInText: false, nonFiniteNumbers: false, farDates: false },
  decimalDigits: MOST_DIGITS,
  secondDigits: 0,
  measuresKeys: true,
  typeFor,
  logicalType,
  fit,
};

export function columnSql({ name, native, nullable, counter }: Column): string {
  return `${dialect.name(name)} ${counter ? 'COUNTER' : `${fragment(native, dialect.syntax)}${nullable ? '' : ' NOT NULL'}`}`;
}

/** The engine has defaults, but its driver's manual does not, so the refusal of one must not cost the table. */
export function defaultSql(table: string, { name, type, default: value }: Column): string {
  const fallback = value?.kind === 'value' ? dialect.literal(value.value, type) : value?.kind === 'now' && 'Now()';
  return `ALTER TABLE ${table} ALTER COLUMN ${dialect.name(name)} ${fallback ? `SET DEFAULT ${fallback}` : 'DROP DEFAULT'}`;
}

/** Values are written into the statement, since the odbc package sends parameters in the wrong code page on Windows. */
export function insertSql(table: string, columns: Column[], row: Value[]): string {
  const values = columns.map(({ type }, at) => (typeof row[at] === 'string' ? dialect.literal(row[at], type) : 'NULL'));
  const sql = `INSERT INTO ${table} (${nameSequence(dialect, columns)}) VALUES (${values.join(', ')})`;
  return sql.length > LONGEST_STATEMENT
    ? refuse(`a row whose values are longer than ${LONGEST_STATEMENT} characters`)
    : sql;
}
