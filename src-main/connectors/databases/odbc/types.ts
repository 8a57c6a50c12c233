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
  switch (dataType) {
    case -7:
      return { kind: 'boolean' };
    case 2:
    case 3:
      return length && decimalDigits >= 0 && decimalDigits <= length
        ? { kind: 'decimal', precision: length, scale: decimalDigits }
        : { kind: 'decimal' };
    case 7:
      return { kind: 'float', bytes: 4 };
    case 6:
    case 8:
      // Oracle's driver calls a NUMBER without a precision a float.
      return typeName === 'number' ? { kind: 'decimal' } : { kind: 'float', bytes: 8 };
    case 1:
    case -8:
      return { kind: 'text', length, padded: length !== undefined };
    case 12:
    case -9:
      return { kind: 'text', length };
    case LONG_TEXT:
    case LONG_WIDE_TEXT:
      return { kind: 'text' };
    case -2:
    case -3:
      return { kind: 'binary', length };
    case LONG_BINARY:
      return { kind: 'binary' };
    case 9:
    case 91:
      return { kind: 'date' };
    case 10:
    case 92:
    case SQL_SERVER_TIME:
      return { kind: 'time', precision };
    case 11:
    case 93:
      return { kind: 'timestamp', precision };
    case -11:
      return { kind: 'uuid' };
    default:
      return undefined;
  }
}
