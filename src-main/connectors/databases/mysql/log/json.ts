/**
 * MySQL's binary JSON as the text that the server prints, with one character for each byte.
 * https://dev.mysql.com/doc/dev/mysql-server/latest/json__binary_8h.html
 */
import { decimalText, doubleText, integerText } from './numbers.ts';

const [LARGE_ARRAY, LITERAL, INT16, UINT16, UINT32, UINT64, DOUBLE, STRING, OPAQUE] = [3, 4, 5, 6, 8, 10, 11, 12, 15];
const LITERALS = ['null', 'true', 'false'];
const DECIMAL = 246;

/** A length has seven bits in each byte, and the eighth says that another byte follows. */
function sized(bytes: Buffer, start: number): Buffer {
  let [at, length] = [start, 0];
  do length += ((bytes[at] as number) & 0x7f) * 128 ** (at - start);
  while ((bytes[at++] as number) & 0x80);
  return bytes.subarray(at, at + length);
}

function containerText(bytes: Buffer, type: number, start: number): string | undefined {
  const [width, isObject] = [type & 1 ? 4 : 2, type < 2];
  const count = bytes.readUIntLE(start, width);
  const keys = start + 2 * width;
  const values = keys + (isObject ? count * (width + 2) : 0);
  const items: string[] = [];
  for (let item = 0; item < count; item++) {
    const entry = values + item * (width + 1);
    const itemType = bytes[entry] as number;
    // A value that fits in the place of its offset is stored there.
    const isInline = itemType >= LITERAL && itemType <= (width === 4 ? UINT32 : UINT16);
    const text = valueText(bytes, itemType, isInline ? entry + 1 : start + bytes.readUIntLE(entry + 1, width));
    if (text === undefined) return undefined;
    if (isObject) {
      const keyEntry = keys + item * (width + 2);
      const key = start + bytes.readUIntLE(keyEntry, width);
      const name = bytes.toString('latin1', key, key + bytes.readUInt16LE(keyEntry + width));
      items.push(`${JSON.stringify(name)}: ${text}`);
    } else items.push(text);
  }
  return isObject ? `{${items.join(', ')}}` : `[${items.join(', ')}]`;
}

function valueText(bytes: Buffer, type: number, start: number): string | undefined {
  if (type <= LARGE_ARRAY) return containerText(bytes, type, start);
  if (type === LITERAL) return LITERALS[bytes[start] as number];
  if (type <= UINT64) return integerText(bytes, start, 2 << ((type - INT16) >> 1), type % 2 === 0);
  if (type === DOUBLE) return doubleText(bytes.readDoubleLE(start)).replace(/^-?\d+$/, '$&.0');
  if (type === STRING) return JSON.stringify(sized(bytes, start).toString('latin1'));
  if (type !== OPAQUE || bytes[start] !== DECIMAL) return undefined;
  const decimal = sized(bytes, start + 1);
  return decimalText(decimal, 2, decimal[0] as number, decimal[1] as number);
}

/** Undefined for a document that holds a value of another SQL type, such as a date. */
export function jsonText(bytes: Buffer, start: number, end: number): string | undefined {
  return start === end ? 'null' : valueText(bytes, bytes[start] as number, start + 1);
}
