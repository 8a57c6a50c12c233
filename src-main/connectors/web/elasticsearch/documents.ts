// Rows as documents. A document's source keeps every digit, whatever its field's type indexes.
import { createHash } from 'node:crypto';
import type { Column, LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import type { Value } from '../../../engine/rows/codec.ts';
import { comparable } from '../../../engine/values/comparable.ts';
import { STRING_OR_NUMBER } from '../../../engine/values/json.ts';
import { toJson } from '../../kit/json/values.ts';
import { SAFE_DIGITS } from '../../kit/tabular/numbers.ts';

const ID_BYTES = 512;
/** A longer term is refused, and a character can have four bytes. */
const KEYWORD_CHARACTERS = 8191;
const TEXT: LogicalType = { kind: 'text' };

export type Field = Pick<Column, 'name' | 'type' | 'native'>;

export function typeFor(type: LogicalType): TypeChoice {
  switch (type.kind) {
    case 'boolean':
    case 'date':
    case 'binary':
      return { native: type.kind, type: { kind: type.kind } };
    case 'integer':
      return {
        native: type.unsigned && type.bytes === 8 ? 'unsigned_long' : 'long',
        type: type.bytes < 8 ? { kind: 'integer', bytes: 8 } : type,
      };
    case 'decimal': {
      const remark =
        (type.precision ?? Infinity) > SAFE_DIGITS
          ? `which is searched by ${SAFE_DIGITS} digits and stored with all`
          : undefined;
      return { native: 'double', type: { kind: 'decimal' }, remark };
    }
    case 'float':
      return { native: 'double', type };
    case 'timestamp':
    case 'instant':
      return type.precision <= 9
        ? { native: 'date', type: { ...type, precision: 9 } }
        : { native: 'keyword', type: TEXT };
    case 'time':
    case 'duration':
    case 'uuid':
      return { native: 'keyword', type };
    default:
      return { native: 'text', type: TEXT };
  }
}

/** For a type that the user chooses. */
const logicalTypes: Record<string, LogicalType> = {
  boolean: { kind: 'boolean' },
  long: { kind: 'integer', bytes: 8 },
  integer: { kind: 'integer', bytes: 4 },
  short: { kind: 'integer', bytes: 2 },
  double: { kind: 'decimal' },
  date: { kind: 'timestamp', precision: 9 },
  date_nanos: { kind: 'timestamp', precision: 9 },
  binary: { kind: 'binary' },
};

export function logicalType(native: string): LogicalType | undefined {
  return Object.hasOwn(logicalTypes, native) ? logicalTypes[native] : undefined;
}

export function propertiesOf(fields: Field[]): Record<string, object> {
  const mapping = (type: string): object =>
    type === 'text'
      ? { type, fields: { keyword: { type: 'keyword', ignore_above: 256 } } }
      : { type, ...(type === 'keyword' && { ignore_above: KEYWORD_CHARACTERS }) };
  return Object.fromEntries(fields.map(({ name, native }) => [name, mapping(native)]));
}

/** As in a JSON file, but for bytes. */
export function fieldWriter(type: LogicalType): (value: string) => string {
  return type.kind === 'binary'
    ? (value) => `"${Buffer.from(value.slice(2), 'hex').toString('base64')}"`
    : toJson(type);
}

/** The inverse of `fieldWriter`, after `parseExactly`. */
export function fromJson({ kind }: LogicalType, value: string | boolean | null | undefined): Value {
  if (typeof value !== 'string') return value == null ? null : value ? 't' : 'f';
  if (kind === 'binary') return `\\x${Buffer.from(value, 'base64').toString('hex')}`;
  return kind === 'timestamp' || kind === 'instant' ? value.replace('T', ' ').replace(/Z$/, '+00') : value;
}

/** Parses JSON with each number as its text, which a double would round. */
export function parseExactly(json: string): unknown {
  return JSON.parse(json.replace(STRING_OR_NUMBER, (token) => (token[0] === '"' ? token : `"${token}"`)));
}

export function documentWriter(fields: Field[]): (row: Value[]) => string {
  const names = fields.map(({ name }) => `${JSON.stringify(name)}:`);
  const writers = fields.map(({ type }) => fieldWriter(type));
  return (row) => `{${row.map((value, at) => names[at] + (value === null ? 'null' : writers[at]!(value))).join(',')}}`;
}

/** A row's id: its key's one value, or a JSON array of several. Undefined without a key, or with NULL in it. */
export function idWriter(fields: Field[], key: string[]): (row: Value[]) => string | undefined {
  const positions = key.map((name) => fields.findIndex((field) => field.name === name));
  const spellings = positions.map((at) => comparable(fields[at]?.type ?? TEXT) ?? String);
  return (row) => {
    if (key.length === 0 || positions.some((at) => row[at] == null)) return undefined;
    const values = positions.map((at, part) => spellings[part]!(row[at]!));
    const id = values.length === 1 ? values[0]! : JSON.stringify(values);
    return id !== '' && Buffer.byteLength(id) <= ID_BYTES ? id : createHash('sha256').update(id).digest('hex');
  };
}
