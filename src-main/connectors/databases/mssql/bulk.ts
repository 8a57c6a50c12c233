/** Rows in the three TDS types that the driver does not change. See [MS-TDS] 2.2.6.1 and 2.2.5.2.3. */
import { type BulkLoad, TYPES } from 'tedious';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { type Value, decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { fullOffset } from './dialect.ts';
import { SHORT_BYTES, baseName, declaredLength } from './types.ts';

const ROW_TOKEN = 0xd1;
/** The least float of each size that SQL Server holds. It would make a smaller one zero. */
const LEAST_FLOAT = { 4: 2 ** -126, 8: 2 ** -1022 };

/** How a column's values travel. A long one is `(max)`. */
export interface Carrier {
  column: Column;
  type: 'nvarchar' | 'varbinary' | 'float';
  isLong: boolean;
  /** The bytes that a short value may have. The server would drop the excess in silence if it were spaces. */
  room: number;
}

export function carrierOf(column: Column): Carrier {
  const { type, native } = column;
  const units = baseName(native) === 'nvarchar' ? declaredLength(native) : undefined;
  const short = { column, isLong: false, room: units === undefined ? SHORT_BYTES : units * 2 };
  if (type.kind === 'float') return { ...short, type: 'float' };
  if (type.kind === 'binary') return { ...short, type: 'varbinary', isLong: (type.length ?? Infinity) > SHORT_BYTES };
  const isLong = type.kind === 'json' || (type.kind === 'text' && (type.length ?? Infinity) * 4 > SHORT_BYTES);
  return { ...short, type: 'nvarchar', isLong: isLong && units === undefined };
}

/** Declares the carriers as the columns `c0`, `c1` and so on. */
export function declareColumns(load: BulkLoad, carriers: Carrier[]): void {
  const types = { nvarchar: TYPES.NVarChar, varbinary: TYPES.VarBinary, float: TYPES.Float };
  carriers.forEach(({ type, isLong }, at) => {
    const length = isLong ? Infinity : type === 'nvarchar' ? SHORT_BYTES / 2 : SHORT_BYTES;
    load.addColumn(`c${at}`, types[type], { length: type === 'float' ? undefined : length, nullable: true });
  });
}

function misfit({ column }: Carrier, value: string): DataPortalError {
  return new DataPortalError('value', `The ${column.native} column "${column.name}" cannot hold ${shown(value)}.`);
}

function writeFloat(out: Buffer, at: number, carrier: Carrier, value: string): number {
  const bytes = carrier.column.type.kind === 'float' ? carrier.column.type.bytes : 8;
  const number = bytes === 4 ? Math.fround(Number(value)) : Number(value);
  if (!Number.isFinite(number) || (number !== 0 && Math.abs(number) < LEAST_FLOAT[bytes])) throw misfit(carrier, value);
  return out.writeDoubleLE(number, out.writeUInt8(8, at));
}

function writeBytes(out: Buffer, at: number, { column: { type } }: Carrier, value: string): number {
  if (type.kind === 'binary') return out.write(value.slice(2), at, 'hex');
  if (type.kind === 'boolean') return out.write(value === 't' ? '1' : '0', at, 'utf16le');
  return out.write(type.kind === 'instant' ? fullOffset(value) : value, at, 'utf16le');
}

/** Gives the position after the value. */
function writeValue(out: Buffer, at: number, carrier: Carrier, value: Value): number {
  if (carrier.type === 'float') return value === null ? out.writeUInt8(0, at) : writeFloat(out, at, carrier, value);
  if (carrier.column.trims && value?.endsWith(carrier.type === 'varbinary' ? '00' : ' ')) throw misfit(carrier, value);
  if (!carrier.isLong) {
    const length = value === null ? 0 : writeBytes(out, at + 2, carrier, value);
    if (length > carrier.room) throw misfit(carrier, value ?? '');
    return out.writeUInt16LE(value === null ? 0xffff : length, at) + length;
  }
  // Its length as "NULL" or "unknown", one chunk unless it is empty, and an empty chunk.
  const start = out.writeBigInt64LE(value === null ? -1n : -2n, at);
  if (value === null) return start;
  const length = writeBytes(out, start + 4, carrier, value);
  return out.writeUInt32LE(0, length > 0 ? out.writeUInt32LE(length, start) + length : start);
}

export function encodeBatch(batch: Batch, carriers: Carrier[]): Buffer {
  // A byte takes two at most, and no value has more than 16 round it.
  const out = Buffer.allocUnsafe(2 * batch.data.length + batch.rows * (1 + 16 * carriers.length));
  let at = 0;
  for (const row of decodeRows(batch)) {
    out[at++] = ROW_TOKEN;
    for (let index = 0; index < carriers.length; index++)
      at = writeValue(out, at, carriers[index] as Carrier, row[index] ?? null);
  }
  return out.subarray(0, at);
}
