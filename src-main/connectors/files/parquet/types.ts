// The two type maps. The annotations are those of the format's LogicalTypes.md.
import type { SchemaElement, TimeUnit } from 'hyparquet';
import { parseFileType, spellFileType } from '../../../../src-shared/file-types.ts';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import * as spelling from './spelling.ts';

/** The format has no limit, but most of its readers have this one. */
export const DECIMAL_DIGITS = 38;
const UNIT_DIGITS: Record<TimeUnit, number> = { MILLIS: 3, MICROS: 6, NANOS: 9 };

export function nativeOf(type: LogicalType): string {
  if (type.kind === 'integer') return `${type.unsigned ? 'u' : ''}int${8 * type.bytes}`;
  return type.kind === 'float' ? `float${8 * type.bytes}` : spellFileType(type);
}

export interface Meaning extends Pick<Column, 'type' | 'opaque' | 'untyped'> {
  native?: string;
  spell: spelling.Speller;
}

function integerMeaning(bits: number, isSigned: boolean): Meaning {
  const type: LogicalType = { kind: 'integer', bytes: bits / 8, ...(!isSigned && { unsigned: true }) };
  return { type, spell: isSigned ? spelling.spellInteger : spelling.spellUnsigned };
}

function clockMeaning(kind: string, unit: TimeUnit, isInstant: boolean): Meaning {
  const precision = UNIT_DIGITS[unit];
  if (kind === 'TIME') return { type: { kind: 'time', precision }, spell: spelling.timeSpeller(precision) };
  const spell = spelling.timestampSpeller(precision, isInstant);
  return { type: { kind: isInstant ? 'instant' : 'timestamp', precision }, spell };
}

const TEXT: Meaning = { type: { kind: 'text' }, spell: spelling.spellText };
const BINARY: Meaning = { type: { kind: 'binary' }, spell: spelling.spellBinary };

const byAnnotation: Record<string, Meaning | undefined> = {
  STRING: TEXT,
  UTF8: TEXT,
  ENUM: TEXT,
  JSON: { type: { kind: 'json' }, spell: spelling.spellText },
  UUID: { type: { kind: 'uuid' }, spell: spelling.spellUuid },
  DATE: { type: { kind: 'date' }, spell: spelling.spellDate },
  FLOAT16: { type: { kind: 'float', bytes: 4 }, native: 'float16', spell: spelling.spellFloat16 },
  INTERVAL: { type: { kind: 'text' }, native: 'interval', opaque: true, spell: spelling.spellInterval },
  NULL: { ...TEXT, native: 'null', untyped: true },
};

const byStorage: Record<string, Meaning | undefined> = {
  BOOLEAN: { type: { kind: 'boolean' }, spell: spelling.spellBoolean },
  INT32: integerMeaning(32, true),
  INT64: integerMeaning(64, true),
  INT96: { type: { kind: 'timestamp', precision: 9 }, native: 'int96', spell: spelling.spellInt96 },
  FLOAT: { type: { kind: 'float', bytes: 4 }, spell: spelling.spellFloat },
  DOUBLE: { type: { kind: 'float', bytes: 8 }, spell: spelling.spellDouble },
};

/** A leaf of the schema. Older writers give only a converted type, whose timestamps are all in UTC. */
export function meaningOf(element: SchemaElement): Meaning {
  const { logical_type: logical, converted_type: converted } = element;
  if (logical?.type === 'INTEGER') return integerMeaning(logical.bitWidth, logical.isSigned);
  if (logical?.type === 'TIME' || logical?.type === 'TIMESTAMP')
    return clockMeaning(logical.type, logical.unit, logical.isAdjustedToUTC);
  if (logical?.type === 'DECIMAL' || converted === 'DECIMAL') {
    const { precision, scale = 0 } = logical?.type === 'DECIMAL' ? logical : element;
    return { type: { kind: 'decimal', precision, scale }, spell: spelling.decimalSpeller(scale) };
  }
  const [kind = '', detail = ''] = converted?.split('_') ?? [];
  if (kind === 'INT' || kind === 'UINT') return integerMeaning(Number(detail), kind === 'INT');
  if (kind === 'TIME' || kind === 'TIMESTAMP') return clockMeaning(kind, detail as TimeUnit, true);
  const known = byAnnotation[converted ?? ''] ?? byAnnotation[logical?.type ?? ''];
  if (known) return known;
  const stored = byStorage[element.type ?? ''] ?? BINARY;
  // An annotation that is not known here, such as GEOMETRY, leaves the stored value, and is reported.
  const annotation = converted ?? (logical && ((logical.type as string | undefined) ?? 'unknown'));
  return annotation ? { ...stored, native: annotation.toLowerCase(), opaque: true } : stored;
}

function storedType(type: LogicalType): LogicalType {
  switch (type.kind) {
    case 'integer':
      return { ...type, bytes: 2 ** Math.ceil(Math.log2(type.bytes)) };
    case 'decimal': {
      const { scale = 0 } = type;
      const precision = Math.max(type.precision ?? Infinity, scale, 1);
      return precision > DECIMAL_DIGITS ? { kind: 'text' } : { kind: 'decimal', precision, scale };
    }
    case 'time':
      return { kind: 'time', precision: type.precision > 6 ? 9 : 6 };
    case 'timestamp':
    case 'instant':
      return { kind: type.kind, precision: type.precision > 6 ? 9 : type.precision > 3 ? 6 : 3 };
    case 'binary':
      return { kind: 'binary' };
    // Parquet's INTERVAL has no sign, and only milliseconds.
    case 'duration':
    case 'variant':
    case 'text':
      return { kind: 'text' };
    default:
      return type;
  }
}

export function typeFor(wanted: LogicalType): TypeChoice {
  const type = storedType(wanted);
  // Nanoseconds reach only from 1677 to 2262, so they are used only where a value needs them.
  const hasNanoseconds = type.kind !== 'decimal' && 'precision' in type && type.precision === 9;
  const measure = hasNanoseconds || (wanted.kind === 'decimal' && type.kind === 'text');
  return { native: nativeOf(type), type, measure };
}

export function logicalType(native: string): LogicalType | undefined {
  const [, unsigned, bits] = /^(u?)int(8|16|32|64)$/i.exec(native) ?? [];
  if (bits) return integerMeaning(Number(bits), !unsigned).type;
  if (/^float(32|64)$/i.test(native)) return { kind: 'float', bytes: native.endsWith('32') ? 4 : 8 };
  const type = parseFileType(native);
  return type && storedType(type);
}

/**
 * How a column of one of `typeFor`'s types is declared. Integers have a converted type alone, because the library
 * writes the width of a logical one in a form that other readers refuse.
 */
export function elementFor(type: LogicalType): Omit<SchemaElement, 'name'> {
  switch (type.kind) {
    case 'boolean':
      return { type: 'BOOLEAN' };
    case 'integer': {
      const converted_type = `${type.unsigned ? 'U' : ''}INT_${8 * type.bytes}` as 'INT_8';
      return { type: type.bytes > 4 ? 'INT64' : 'INT32', converted_type };
    }
    case 'decimal': {
      const { precision = DECIMAL_DIGITS, scale = 0 } = type;
      const storage: Omit<SchemaElement, 'name'> =
        precision > 18
          ? { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16 }
          : { type: precision > 9 ? 'INT64' : 'INT32' };
      return {
        ...storage,
        converted_type: 'DECIMAL',
        precision,
        scale,
        logical_type: { type: 'DECIMAL', precision, scale },
      };
    }
    case 'float':
      return { type: type.bytes === 4 ? 'FLOAT' : 'DOUBLE' };
    case 'date':
      return { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } };
    case 'time':
    case 'timestamp':
    case 'instant': {
      const unit = type.precision > 6 ? 'NANOS' : type.precision > 3 ? 'MICROS' : 'MILLIS';
      const isAdjustedToUTC = type.kind === 'instant';
      return {
        type: 'INT64',
        converted_type: isAdjustedToUTC && unit !== 'NANOS' ? `TIMESTAMP_${unit}` : undefined,
        logical_type: { type: type.kind === 'time' ? 'TIME' : 'TIMESTAMP', isAdjustedToUTC, unit },
      };
    }
    case 'uuid':
      return { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, logical_type: { type: 'UUID' } };
    case 'json':
      return { type: 'BYTE_ARRAY', converted_type: 'JSON', logical_type: { type: 'JSON' } };
    case 'binary':
      return { type: 'BYTE_ARRAY' };
    default:
      return { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } };
  }
}
