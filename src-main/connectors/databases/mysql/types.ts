import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { tokenize } from '../../kit/sql/lexer.ts';
import { syntax, unescaped } from './dialect.ts';

/** https://dev.mysql.com/doc/refman/8.4/en/data-types.html */
export const MOST_DIGITS = 65;
export const MOST_SCALE = 30;
const FRACTION_DIGITS = 6;
/** In characters of up to four bytes. */
const LONGEST_VARCHAR = 16_383;

const integerBytes: Record<string, number> = { tinyint: 1, smallint: 2, mediumint: 3, int: 4, bigint: 8 };

const SPATIAL = /^(geometry|(multi)?(point|linestring|polygon)|geom(etry)?collection|vector)\b/i;

/** The labels of an ENUM or a SET. */
export function labelsOf(native: string): string[] {
  return tokenize(native, syntax)
    .filter(({ kind }) => kind === 'string')
    .map(({ text }) => unescaped(text.slice(1, -1)));
}

/** Other vendors get its text or bytes, without what the type means. */
export function isOpaque(native: string): boolean {
  return SPATIAL.test(native) || /^(enum|set|inet[46])\b/i.test(native);
}

export function isSpatial(native: string): true | undefined {
  return (SPATIAL.test(native) && !/^vector/i.test(native)) || undefined;
}

/** The characters of a collation's character set, where those are few enough to name. */
export function repertoireOf(collation: string): 'ascii' | 'windows-1252' | 'bmp' | undefined {
  if (/^(utf8|utf8mb3|ucs2)_/.test(collation)) return 'bmp';
  return collation.startsWith('latin1_') ? 'windows-1252' : collation.startsWith('ascii_') ? 'ascii' : undefined;
}

export function logicalType(native: string): LogicalType | undefined {
  const [, word = '', first, second] = /^\s*(\w+)\s*(?:\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\))?/.exec(native) ?? [];
  const name = word.toLowerCase().replace('integer', 'int');
  const size = first === undefined ? undefined : Number(first);
  if (Object.hasOwn(integerBytes, name)) {
    return { kind: 'integer', bytes: integerBytes[name] ?? 8, unsigned: /unsigned|zerofill/i.test(native) };
  }
  if (SPATIAL.test(name) || name.endsWith('blob')) return { kind: 'binary' };
  if (name.endsWith('text')) return { kind: 'text' };
  switch (name) {
    case 'bool':
    case 'boolean':
      return { kind: 'boolean' };
    case 'bit':
      return (size ?? 1) === 1
        ? { kind: 'boolean' }
        : { kind: 'integer', bytes: Math.ceil((size ?? 1) / 8), unsigned: true };
    case 'year':
      return { kind: 'integer', bytes: 2 };
    case 'decimal':
    case 'numeric':
    case 'dec':
    case 'fixed':
      return { kind: 'decimal', precision: size ?? 10, scale: Number(second ?? 0) };
    case 'float':
      return { kind: 'float', bytes: second === undefined && (size ?? 0) > 24 ? 8 : 4 };
    case 'double':
    case 'real':
      return { kind: 'float', bytes: 8 };
    case 'char':
    case 'varchar':
    case 'nchar':
    case 'nvarchar':
      return { kind: 'text', length: size ?? 1 };
    case 'binary':
    case 'varbinary':
      return { kind: 'binary', length: size ?? 1 };
    case 'enum':
      return { kind: 'text', length: Math.max(1, ...labelsOf(native).map(({ length }) => length)) };
    case 'set':
      return { kind: 'text', length: Math.max(1, labelsOf(native).join().length) };
    case 'inet4':
    case 'inet6':
      return { kind: 'text', length: 45 };
    case 'date':
    case 'json':
    case 'uuid':
      return { kind: name };
    case 'time':
      return { kind: 'duration', precision: size ?? 0 };
    case 'datetime':
      return { kind: 'timestamp', precision: size ?? 0 };
    case 'timestamp':
      return { kind: 'instant', precision: size ?? 0 };
    default:
      return undefined;
  }
}

const LONG_TEXT: TypeChoice = { native: 'longtext', type: { kind: 'text' } };

export function typeFor(type: LogicalType): TypeChoice {
  const as = (native: string, remark?: string): TypeChoice => ({ native, type, remark });
  switch (type.kind) {
    case 'integer': {
      const name = Object.keys(integerBytes).find((each) => (integerBytes[each] ?? 0) >= type.bytes);
      return as(`${name}${type.unsigned ? ' unsigned' : ''}`);
    }
    case 'decimal': {
      const { precision = Infinity, scale = 0 } = type;
      return precision <= MOST_DIGITS && scale <= MOST_SCALE
        ? as(`decimal(${precision},${scale})`)
        : { ...LONG_TEXT, measure: true };
    }
    case 'float':
      // Clients read a FLOAT back with six digits only.
      return { native: 'double', type: { kind: 'float', bytes: 8 } };
    case 'text':
      if (!type.length || type.length > LONGEST_VARCHAR) return LONG_TEXT;
      return as(`${type.padded && type.length <= 255 ? 'char' : 'varchar'}(${type.length})`);
    case 'binary':
      return type.length && type.length <= LONGEST_VARCHAR
        ? as(`varbinary(${type.length})`)
        : { native: 'longblob', type: { kind: 'binary' } };
    case 'time':
    case 'duration':
    case 'timestamp':
    case 'instant': {
      if (type.precision > FRACTION_DIGITS) return { ...LONG_TEXT, measure: true };
      // TIMESTAMP only reaches from 1970 to 2038.
      const name = type.kind === 'time' || type.kind === 'duration' ? 'time' : 'datetime';
      return as(`${name}(${type.precision})`, type.kind === 'instant' ? 'in UTC' : undefined);
    }
    case 'uuid':
      return as('char(36)');
    case 'json':
      return as('longtext', 'which keeps its text as it is');
    case 'variant':
      return LONG_TEXT;
    default:
      return as(type.kind);
  }
}
