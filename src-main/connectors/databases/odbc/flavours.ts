/** How to read exactly through a driver: by what ODBC promises, or by what is known of the system behind it. */
import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { Misfit } from '../../../engine/values/convert.ts';
import { MIDNIGHT, formatMoment, parseClock, parseMoment } from '../../../engine/values/times.ts';
import { singleQuoted } from '../../kit/sql/dialect.ts';
import { BACKTICK_NAME, BRACKET_NAME, type Syntax } from '../../kit/sql/lexer.ts';
import type { ByKind } from '../../kit/sql/type-table.ts';
import { syntax as postgresSyntax } from '../postgres/dialect.ts';
import { type Field, selectList, spellFloat, spellNumber, spellWhole, spellWholeBytes } from './fields.ts';
import { type Described, WIDE_TEXT, logicalType } from './types.ts';

export interface Flavour {
  syntax: Syntax;
  /** A query that only this system answers. */
  probe?: string;
  /** Attributes for the driver, which take the place of the user's. */
  attributes?: string;
  /** Makes the transaction one read-only view. Without it, the strictest isolation that ODBC offers is asked for. */
  setup?: string[];
  /** Its driver reads a long value whole even in a block of rows, and converts nothing that could fail. */
  readsBlocks?: boolean;
  /** Gives one row: the type names of some columns of `from`. */
  typeNamesSql?(columns: string[], from: string): string;
  /** Gives each column's name and default, where the driver does not report them as SQL. */
  defaultsSql?(table: string): string;
  typeOf(column: Described): LogicalType | undefined;
  /** The ways to select a column, the best first. The first that the system accepts is used. */
  ways(sql: string, type: LogicalType, column: Described): Field[];
  select?(fields: Field[], rest: string): string;
  /** A constant for a date or a time. */
  moment(value: string, type: LogicalType): string;
}

const spellBoolean = (value: unknown): string | Misfit =>
  /^(1|-1|t|true)$/i.test(String(value))
    ? 't'
    : /^(0|f|false)$/i.test(String(value))
      ? 'f'
      : { cause: 'is neither true nor false' };

function spellTime(type: LogicalType): Field['spell'] {
  const { kind } = type;
  return (value) => {
    const text = String(value).trim();
    const [clock, moment] = kind === 'time' ? [parseClock(text)] : [undefined, parseMoment(text)];
    if (!clock && !moment) return { cause: 'is not a valid date or time' };
    const isTooFine = (clock ?? moment)!.fraction.length > ('precision' in type ? (type.precision ?? 0) : 0);
    if (isTooFine || (kind === 'date' && moment?.time !== MIDNIGHT))
      return { cause: 'is more precise than its column is declared to be' };
    return moment ? formatMoment(moment, kind) : text;
  };
}

const textCasts = (sql: string): string[] => [
  `CAST(${sql} AS VARCHAR(200))`,
  `CAST(${sql} AS CHAR(200))`,
  `{fn CONVERT(${sql}, SQL_VARCHAR)}`,
];

const each = (selections: string[], spell: Field['spell']): Field[] => selections.map((sql) => ({ sql: [sql], spell }));

function standardText(sql: string, { dataType }: Described): Field[] {
  // The odbc package takes narrow text for UTF-8, whatever the driver sends.
  const spell: Field['spell'] = (value, length) =>
    WIDE_TEXT.includes(dataType) || !String(value).includes('\ufffd')
      ? spellWhole(value, length)
      : { cause: 'did not arrive as UTF-8, which the driver must be set to send' };
  return [
    ...['CHAR_LENGTH', 'LEN', 'LENGTH'].map((name) => ({ sql: [sql, `${name}(${sql})`], spell })),
    { sql: [sql], spell },
  ];
}

/**
 * Hex is safer. The odbc package garbles raw bytes whose number the driver does not tell at first, as SQL Server's does
 * not, and hands them over in a kind of buffer that Electron forbids.
 */
function standardBytes(sql: string): Field[] {
  const length = `OCTET_LENGTH(${sql})`;
  return [
    [`CONVERT(VARCHAR(MAX), CONVERT(VARBINARY(MAX), ${sql}), 2)`, `DATALENGTH(${sql})`],
    ...[`HEX(${sql})`, `ENCODE(${sql}, 'hex')`, sql].map((value) => [value, length]),
    [sql],
  ].map((list) => ({ sql: list, spell: spellWholeBytes }));
}

export const standard: Flavour = {
  syntax: { names: [BACKTICK_NAME, BRACKET_NAME] },
  typeOf: logicalType,
  ways(sql, type, column) {
    switch (type.kind) {
      case 'boolean':
        return each([sql], spellBoolean);
      case 'integer':
        // The odbc package takes every integer for signed, and nothing says whether one of a query is.
        return each([...(type.unsigned || !column.typeName ? textCasts(sql) : []), sql], spellNumber);
      case 'decimal': {
        // SQL Server writes its money types with two of their four decimals.
        const casts = textCasts(column.typeName.includes('money') ? `CAST(${sql} AS DECIMAL(19,4))` : sql);
        return each(casts, spellNumber);
      }
      case 'float': {
        // A REAL travels as text, in too small a buffer.
        const casts = ['DOUBLE PRECISION', 'DOUBLE'].map((name) => `CAST(${sql} AS ${name})`);
        return each(type.bytes === 8 ? [sql] : [...casts, `${sql} * 1E0`], spellFloat(type.bytes));
      }
      case 'binary':
        return standardBytes(sql);
      case 'uuid':
        return each([sql], (value) => String(value).toLowerCase());
      case 'instant':
        return each(textCasts(sql), spellTime(type));
      case 'date':
      case 'time':
      case 'timestamp':
        return each([sql], spellTime(type));
      default:
        return standardText(sql, column);
    }
  },
  moment: (value, { kind }) =>
    kind === 'instant'
      ? singleQuoted(`${value}:00`)
      : `{${kind === 'date' ? 'd' : kind === 'time' ? 't' : 'ts'} ${singleQuoted(value)}}`,
};

const postgresTypes: Record<string, LogicalType> = {
  boolean: { kind: 'boolean' },
  json: { kind: 'json' },
  jsonb: { kind: 'json' },
  text: { kind: 'text' },
  bytea: { kind: 'binary' },
};
const POSTGRES_PLAIN =
  /^(smallint|integer|bigint|numeric|real|double precision|character( varying)?|date|uuid|time(stamp)? without time zone|timestamp with time zone)$/;

/** PostgreSQL's own text for a value is its spelling in a row. Its driver would make up sizes and rewrite far dates. */
const postgres: Flavour = {
  syntax: postgresSyntax,
  // Redshift and other offshoots refuse this, and are read like any unknown system.
  probe: 'SELECT pg_catalog.pg_typeof(1) FROM (SELECT) _dataportal',
  attributes: 'UseDeclareFetch=1;Fetch=2000;TextAsLongVarchar=1;LFConversion=0',
  setup: [
    'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY',
    "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET extra_float_digits = 3; SET bytea_output = 'hex'; SET client_encoding = 'UTF8'; SET standard_conforming_strings = on",
  ],
  readsBlocks: true,
  typeNamesSql: (columns, from) =>
    `SELECT ${columns.map((column) => `CAST(pg_typeof(${column}) AS text)`).join()} FROM (SELECT) _dataportal LEFT JOIN ${from} ON false`,
  typeOf(column) {
    const { typeName, columnSize, decimalDigits } = column;
    if (!POSTGRES_PLAIN.test(typeName)) return postgresTypes[typeName];
    if (typeName.startsWith('time')) return logicalType({ ...column, decimalDigits: 6 });
    const isMadeUp = typeName === 'numeric' ? columnSize === 28 && decimalDigits === 6 : columnSize === 255;
    return logicalType(isMadeUp ? { ...column, columnSize: 0 } : column);
  },
  ways: (sql, { kind }) => each([`CAST(${sql} AS text)`], kind === 'boolean' ? spellBoolean : String),
  moment: singleQuoted,
};

/** Decodes text, a real number or a blob as it is selected below. */
const STORAGE_CLASSES: Record<string, (selected: string) => string> = {
  t: (hex) => Buffer.from(hex, 'hex').toString(),
  r: (digits) => String(Number(digits)),
  b: (hex) => `\\x${hex.toLowerCase()}`,
};

/** Any column of SQLite can hold any value, and its driver goes by the declared type. */
const sqlite: Flavour = {
  syntax: standard.syntax,
  probe: 'SELECT sqlite_version()',
  setup: ['PRAGMA query_only = 1'],
  defaultsSql: (table) => `SELECT name, dflt_value FROM pragma_table_info(${singleQuoted(table)})`,
  typeOf(column) {
    const type = logicalType(column);
    const [, precision, scale = 0] = /^(?:numeric|decimal)\((\d+)(?:, *(\d+))?/.exec(column.typeName) ?? [];
    if (precision) return { kind: 'decimal', precision: Number(precision), scale: Number(scale) };
    if (!type || type.kind === 'text' || /^(|num.*|dec.*)$/.test(column.typeName)) return { kind: 'variant' };
    if (type.kind === 'binary') return { kind: 'binary' };
    if (type.kind === 'time' || type.kind === 'timestamp' || type.kind === 'instant') return { ...type, precision: 6 };
    return type.kind === 'integer' || type.kind === 'float' ? { kind: type.kind, bytes: 8 } : type;
  },
  ways(sql, type) {
    const spells: ByKind<Field['spell']> = {
      boolean: spellBoolean,
      integer: spellNumber,
      decimal: spellNumber,
      float: spellFloat(8),
      date: spellTime(type),
      time: spellTime(type),
      timestamp: spellTime(type),
      instant: spellTime(type),
    };
    // Each value comes after the first letter of its storage class, with text in hex since it may hold a NUL.
    const tagged = `substr(typeof(${sql}), 1, 1) || CASE WHEN typeof(${sql}) IN ('text', 'blob') THEN hex(${sql}) ELSE nullif(quote(${sql}), 'NULL') END`;
    return each([tagged], (value) => {
      const [tag, rest] = [String(value).charAt(0), String(value).slice(1)];
      if (type.kind === 'binary') return 'tb'.includes(tag) ? `\\x${rest.toLowerCase()}` : { cause: 'is not bytes' };
      const text = STORAGE_CLASSES[tag]?.(rest) ?? rest;
      return spells[type.kind]?.(text, undefined) ?? (type.kind === 'variant' ? tag + text : text);
    });
  },
  // The driver cuts an expression short. A compound query has the declared types of its first part.
  select: (fields, rest) =>
    `SELECT ${fields.map(() => 'sql').join()} FROM sqlite_master WHERE 0 UNION ALL SELECT ${selectList(fields)} ${rest}`,
  moment: singleQuoted,
};

export const knownFlavours = [postgres, sqlite];
