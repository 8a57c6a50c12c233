import type { LogicalType } from '../../../../src-shared/schema.ts';

/** A column as the driver describes it. */
export interface Described {
  name: string;
  /** One of the `SQL_…` codes of ODBC's sql.h and sqlext.h. */
  dataType: number;
  columnSize: number;
  decimalDigits: number;
  /** The system's own word for the type, in lower case. It is empty where that is not known. */
  typeName: string;
}

export const [LONG_TEXT, LONG_BINARY, LONG_WIDE_TEXT] = [-1, -4, -10];
export const WIDE_TEXT = [-8, -9, LONG_WIDE_TEXT];

/** From msodbcsql.h. */
const [SQL_SERVER_TIME, SQL_SERVER_INSTANT] = [-154, -155];

const integerBytes: Record<number, number> = { [-6]: 2, 5: 2, 4: 4, [-5]: 8 };
const ZONED = /timestamptz|timestamp.* with (local )?time zone|datetimeoffset/;

/** Undefined for a type that only its own system understands. */
export function logicalType({ dataType, columnSize, decimalDigits, typeName }: Described): LogicalType | undefined {
  const length = columnSize > 0 ? columnSize : undefined;
  const precision = Math.min(Math.max(decimalDigits, 0), 12);
  const bytes = integerBytes[dataType];
  if (bytes) return { kind: 'integer', bytes, unsigned: typeName.includes('unsigned') || undefined };
  if (ZONED.test(typeName) || dataType === SQL_SERVER_INSTANT) return { kind: 'instant', precision };
  const isExact = length !== undefined && decimalDigits >= 0 && decimalDigits <= length;
  const types: [codes: number[], LogicalType][] = [
    [[-7], { kind: 'boolean' }],
    [[2, 3], isExact ? { kind: 'decimal', precision: length, scale: decimalDigits } : { kind: 'decimal' }],
    [[7], { kind: 'float', bytes: 4 }],
    // Oracle's driver calls a NUMBER without a precision a float.
    [[6, 8], typeName === 'number' ? { kind: 'decimal' } : { kind: 'float', bytes: 8 }],
    [[1, -8], { kind: 'text', length, padded: length !== undefined }],
    [[12, -9], { kind: 'text', length }],
    [[LONG_TEXT, LONG_WIDE_TEXT], { kind: 'text' }],
    [[-2, -3], { kind: 'binary', length }],
    [[LONG_BINARY], { kind: 'binary' }],
    [[9, 91], { kind: 'date' }],
    [[10, 92, SQL_SERVER_TIME], { kind: 'time', precision }],
    [[11, 93], { kind: 'timestamp', precision }],
    [[-11], { kind: 'uuid' }],
  ];
  return types.find(([codes]) => codes.includes(dataType))?.[1];
}
