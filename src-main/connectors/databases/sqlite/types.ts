import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import type { Converter } from '../../../engine/values/convert.ts';

/** A real keeps this many decimal digits, and an integer this many. */
export const REAL_DIGITS = 15;
const INTEGER_DIGITS = 18;

/** https://www.sqlite.org/datatype3.html#determination_of_column_affinity */
export function affinityOf(native: string): 'integer' | 'text' | 'none' | 'real' | 'numeric' {
  if (/int/i.test(native)) return 'integer';
  if (/char|clob|text/i.test(native)) return 'text';
  if (/blob|^(any)?$/i.test(native)) return 'none';
  return /real|floa|doub/i.test(native) ? 'real' : 'numeric';
}

/** What a declared type says that its column holds. SQLite enforces none of it. */
export function declaredType(native: string): LogicalType | undefined {
  const [first, second = 0] = /\(([\d\s,]+)\)/.exec(native)?.[1]?.split(',').map(Number) ?? [];
  const name = native
    .toLowerCase()
    .replace(/\s*\(.*\)/, '')
    .trim();
  if (/^(decimal|numeric|number|decimal_text)$/.test(name) && (first || name === 'decimal_text')) {
    return first ? { kind: 'decimal', precision: Math.max(first, second), scale: second } : { kind: 'decimal' };
  }
  const precision = Math.min(first ?? 6, 12);
  if (/^bool(ean)?$/.test(name)) return { kind: 'boolean' };
  if (name === 'date' || name === 'uuid') return { kind: name };
  if (name === 'time') return { kind: 'time', precision };
  if (/^(datetime|timestamp)$/.test(name)) return { kind: 'timestamp', precision };
  if (name === 'timestamptz') return { kind: 'instant', precision };
  if (name.includes('blob') && affinityOf(native) === 'none') return { kind: 'binary' };
  const byAffinity: Record<string, LogicalType> = {
    integer: { kind: 'integer', bytes: 8 },
    real: { kind: 'float', bytes: 8 },
    text: { kind: 'text', length: first || undefined },
  };
  return byAffinity[affinityOf(native)];
}

function fitsInNumber({ precision = Infinity, scale = 0 }: { precision?: number; scale?: number }): boolean {
  return precision <= (scale === 0 ? INTEGER_DIGITS : REAL_DIGITS);
}

/** These have numeric affinity all the same. */
const MEANT_FOR_TEXT = /^(jsonb?|string|guid|uniqueidentifier|xml)$/i;

/** Numeric affinity turns text that looks like a number into one, which may read back in another spelling. */
export function limitOf({ native }: Column): Converter | undefined {
  if (!MEANT_FOR_TEXT.test(native)) return undefined;
  const survives = (value: string): boolean =>
    /^(0|-?[1-9]\d{0,17})$/.test(value) || !/^\s*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?\s*$/i.test(value);
  return (value) => (survives(value) ? value : { cause: 'would be stored as a number' });
}

/** What a column of a declared type keeps exactly. */
export function logicalType(native: string): LogicalType {
  const [type, affinity] = [declaredType(native), affinityOf(native)];
  if (type?.kind === 'text' || MEANT_FOR_TEXT.test(native)) return { kind: 'text' };
  if (type && (type.kind !== 'decimal' || affinity === 'text' || fitsInNumber(type))) return type;
  return affinity === 'none' ? { kind: 'variant' } : { kind: 'float', bytes: 8 };
}

export function typeFor(type: LogicalType): TypeChoice {
  const as = (native: string): TypeChoice => ({ native, type });
  const asText = (native: string, measure: boolean): TypeChoice => ({
    native,
    type,
    measure,
    remark: 'which keeps every digit as text',
  });
  switch (type.kind) {
    case 'integer':
      if (type.bytes < 8 || !type.unsigned) return { native: 'INTEGER', type: { kind: 'integer', bytes: 8 } };
      return { ...asText('DECIMAL_TEXT(20,0)', true), type: { kind: 'decimal', precision: 20, scale: 0 } };
    case 'decimal':
      if (type.precision === undefined) return asText('DECIMAL_TEXT', true);
      return fitsInNumber(type)
        ? as(`NUMERIC(${type.precision},${type.scale ?? 0})`)
        : asText(`DECIMAL_TEXT(${type.precision},${type.scale ?? 0})`, false);
    case 'float':
      return { native: 'REAL', type: { kind: 'float', bytes: 8 } };
    case 'text':
      return as(type.length ? `${type.padded ? 'CHAR' : 'VARCHAR'}(${type.length})` : 'TEXT');
    case 'binary':
      return as('BLOB');
    case 'time':
    case 'timestamp':
    case 'instant':
      return as(
        `${{ time: 'TIME', timestamp: 'DATETIME', instant: 'TIMESTAMPTZ' }[type.kind]}${type.precision > 6 ? `(${type.precision})` : ''}`,
      );
    // A column declared JSON would turn the document 1.10 into the number 1.1.
    case 'json':
    case 'duration':
      return as('TEXT');
    case 'variant':
      return as('');
    default:
      return as(type.kind.toUpperCase());
  }
}

export function isUsualType(native: string): boolean {
  return declaredType(native) !== undefined || MEANT_FOR_TEXT.test(native) || /^(numeric|decimal|any)$/i.test(native);
}
