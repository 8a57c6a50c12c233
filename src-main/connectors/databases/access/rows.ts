import type { Value } from '../../../engine/rows/codec.ts';
import type { Definition, Field } from './definition.ts';
import { MEMO, OLE, YES_NO, typeOf } from './fields.ts';
import type { AccessFile } from './file.ts';

const DATA_PAGE = 1;
/** A row that has moved leaves a pointer, and is marked as deleted where it now is. */
const [DELETED, MOVED] = [0x8000, 0x4000];
const [IN_ROW, IN_ONE_RECORD] = [2, 1];
const [TRUE, FALSE] = [Buffer.of(1), Buffer.of(0)];

/** A memo or an OLE object. Its first word has its length, and in the top two bits where it is. */
function longValue(file: AccessFile, header: Buffer): Buffer {
  if (header.length === 0) return header;
  const [length, place] = [header.readUInt32LE() & 0x3fffffff, header.readUInt32LE() >>> 30];
  const parts: Buffer[] = [];
  if (place === IN_ROW) parts.push(header.subarray(12));
  else if (place === IN_ONE_RECORD) parts.push(file.follow(header.readUInt32LE(4)).bytes);
  else {
    for (let next = header.readUInt32LE(4), left = length; next !== 0 && left > 0 && parts.length < file.pageCount;) {
      const { bytes } = file.follow(next);
      parts.push(bytes.subarray(4));
      [next, left] = [bytes.readUInt32LE(), left - (bytes.length - 4)];
    }
  }
  const value = Buffer.concat(parts);
  if (value.length < length) throw new RangeError('a long value is cut short');
  return value.subarray(0, length);
}

/** Where each variable-length value starts, and the last one ends. They are listed backward from `end`. */
function variableOffsets(row: Buffer, end: number, isJet3: boolean): number[] {
  const offsets: number[] = [];
  if (!isJet3) {
    for (let at = 0, count = row.readUInt16LE(end - 2); at <= count; at++)
      offsets.push(row.readUInt16LE(end - 4 - 2 * at));
    return offsets;
  }
  // Access 97's offsets are single bytes. A list of jumps names the first value past each further 256 bytes.
  const jumps = row.subarray(end - 1 - ((row.length - 1) >> 8), end - 1);
  for (let at = 0, count = row.readUInt8(end - 1); at <= count; at++) {
    const passed = jumps.reduce((sum, first) => sum + Number(first <= at), 0);
    offsets.push(row.readUInt8(end - 2 - jumps.length - at) + 256 * passed);
  }
  return offsets;
}

function crack(file: AccessFile, table: Definition, fields: Field[], row: Buffer): (Buffer | null)[] {
  const countBytes = file.isJet3 ? 1 : 2;
  const count = row.readUIntLE(0, countBytes);
  const mask = row.length - ((count + 7) >> 3);
  let offsets: number[] | undefined;
  return fields.map(({ type: stored, resultType: type = stored, number, place, isFixed, bytes, isCalculated }) => {
    // A row is not rewritten when a field is added to its table.
    const isSet = number < count && Boolean(row.readUInt8(mask + (number >> 3)) & (1 << (number & 7)));
    if (type === YES_NO && !isCalculated) return isSet ? TRUE : FALSE;
    if (!isSet) return null;
    if (!isFixed) offsets ??= table.hasVariableFields ? variableOffsets(row, mask, file.isJet3) : [];
    const [start, end] = isFixed
      ? [countBytes + place, countBytes + place + bytes]
      : [offsets?.[place], offsets?.[place + 1]];
    if (start === undefined || end === undefined || start > end || end > mask)
      throw new RangeError('a row is malformed');
    const value = type === MEMO || type === OLE ? longValue(file, row.subarray(start, end)) : row.subarray(start, end);
    // A calculated value is stored, after a header that ends with its length.
    const result = isCalculated && value.length >= 20 ? value.subarray(20, 20 + value.readUInt32LE(16)) : value;
    return isCalculated && result.length === 0 ? null : result;
  });
}

/** The bytes of some fields in each of a table's rows. */
export function* rawRows(file: AccessFile, table: Definition, fields: Field[]): Generator<(Buffer | null)[]> {
  for (const number of file.parts.findMapPages(file.follow(table.usageMap).bytes, file)) {
    const page = file.getPage(number);
    if (page[0] !== DATA_PAGE || page.readUInt32LE(4) !== table.page)
      throw new RangeError(`page ${number} is not its table's`);
    for (let at = 0; at < file.recordCount(page); at++) {
      let { bytes, flags } = file.record(page, at);
      if (flags & DELETED) continue;
      for (let moves = 0; flags & MOVED && moves < 100; moves++) ({ bytes, flags } = file.follow(bytes.readUInt32LE()));
      yield crack(file, table, fields, bytes);
    }
  }
}

export function* spelledRows(file: AccessFile, table: Definition, fields: Field[]): Generator<Value[]> {
  const spells = fields.map((field) => typeOf(field, file).spell);
  for (const row of rawRows(file, table, fields))
    yield row.map((bytes, at) => bytes && spells[at]!(bytes, fields[at]!, file));
}
