import { plainNumber } from '../../../engine/values/numbers.ts';

/** The column types that the suite is written in. Text and bytes are given as they are, bytes in hex. */
export const edgeValues = {
  boolean: ['1', '0'],
  int16: ['-32768', '32767', '0'],
  int32: ['-2147483648', '2147483647', '0'],
  int64: ['-9223372036854775808', '9223372036854775807', '9007199254740993'],
  uint64: ['18446744073709551615', '9223372036854775808', '0'],
  decimal: ['99999999.99', '-99999999.99', '0.01', '0', '10'],
  wideDecimal: ['12345678901234567890.123456789012345678', '-0.000000000000000001', '1'],
  float32: ['0.1', '16777215', '3.4028234e+38', '-1.1754944e-38', '0'],
  float64: ['0.30000000000000004', '1.7976931348623157e+308', '-2.2250738585072014e-308', '5e-324', '1e+21', '0'],
  varchar: ['', ' ', 'NULL', '\\N', 'trailing  ', '😀'.repeat(20), '007', '1e5'],
  text: [
    '',
    'a\tb\nc\r\nd',
    '\\',
    '\\.',
    `'"\`;--`,
    '\b\f\v\x1a\x01\x7f',
    'é e\u0301 ß 中 \ufeff\ufffd',
    'long '.repeat(20_000),
  ],
  binary: ['', '00', 'ff005c0a090d', '5c4e', Buffer.from(Array.from({ length: 256 }, (_, at) => at)).toString('hex')],
  date: ['0001-01-01', '9999-12-31', '1582-10-10', '2024-02-29', '1969-12-31'],
  time: ['00:00:00', '23:59:59.999999', '02:30:00.000001'],
  duration: ['-838:59:59', '838:59:59', '-00:00:00.000001'],
  timestamp: [
    '0001-01-01 00:00:00',
    '9999-12-31 23:59:59.999999',
    '2024-03-10 02:30:00.123456',
    '1969-12-31 23:59:59.5',
  ],
  instant: ['1970-01-01 00:00:01', '2038-01-19 03:14:07.999999', '2024-11-03 05:30:00', '2024-11-03 06:30:00'],
  uuid: ['00000000-0000-0000-0000-000000000000', '123e4567-e89b-42d3-a456-426614174000'],
  json: ['{"a": [1.10, 9007199254740993], "b": "\\n\\\\"}', 'null', '"é"', '1.10'],
};

export type Kind = keyof typeof edgeValues;
export type Cell = string | null;

export interface ColumnSpec {
  name: string;
  kind: Kind;
  /** Standard SQL that follows the type. */
  rest?: string;
  /** An auto-increment primary key. */
  counter?: boolean;
}

export interface TableSpec {
  name: string;
  /** The first is a whole number that orders the rows. */
  columns: ColumnSpec[];
  /** In standard SQL. */
  constraints?: string[];
  rows: Cell[][];
}

export const isText = (kind: Kind) => ['varchar', 'text', 'json'].includes(kind);

/** Gives what a client printed the spelling that `edgeValues` uses. */
export function normalised(kind: Kind, printed: string): string {
  if (kind === 'boolean') return { t: '1', f: '0' }[printed] ?? printed;
  if (kind === 'float32') return String(Math.fround(Number(printed)));
  if (kind === 'float64') return String(Number(printed));
  if (/int|decimal/i.test(kind)) return plainNumber(printed);
  if (/time|duration|instant/.test(kind))
    return printed.replace(/\+00(:00)?$/, '').replace(/\.0+$|(\.\d*[1-9])0+$/, '$1');
  return kind === 'binary' ? printed.toLowerCase() : printed;
}
