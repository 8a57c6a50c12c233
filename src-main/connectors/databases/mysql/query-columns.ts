import type { FieldPacket } from 'mysql2';
import type { Column } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { MOST_DIGITS, isSpatial, logicalType } from './types.ts';

/** https://dev.mysql.com/doc/dev/mysql-server/latest/field__types_8h.html */
const plainTypes: Record<number, string> = {
  4: 'float',
  5: 'double',
  10: 'date',
  13: 'year',
  14: 'date',
  245: 'json',
  255: 'geometry',
};
const integerTypes: Record<number, string> = { 1: 'tinyint', 2: 'smallint', 3: 'int', 8: 'bigint', 9: 'mediumint' };
const timeTypes: Record<number, string> = { 7: 'timestamp', 11: 'time', 12: 'datetime' };
const [NULL_TYPE, BIT, DECIMAL] = [6, 16, 246];
const [UNSIGNED, ZEROFILL, BINARY_CHARSET] = [32, 64, 63];
const LONGEST_VARCHAR = 1024;

function nativeOf({ columnType = 0, columnLength = 0, decimals, flags, characterSet }: FieldPacket): string {
  const isUnsigned = (Number(flags) & UNSIGNED) !== 0;
  const sign = `${isUnsigned ? ' unsigned' : ''}${Number(flags) & ZEROFILL ? ' zerofill' : ''}`;
  if (columnType in integerTypes) return `${integerTypes[columnType]}${sign}`;
  if (columnType in timeTypes) return `${timeTypes[columnType]}(${Math.min(decimals, 6)})`;
  if (columnType === BIT) return `bit(${columnLength})`;
  if (columnType === DECIMAL) {
    return `decimal(${Math.min(Math.max(columnLength - Number(decimals > 0) - Number(!isUnsigned), decimals, 1), MOST_DIGITS)},${decimals})${sign}`;
  }
  const isBinary = characterSet === BINARY_CHARSET && columnType !== NULL_TYPE;
  const length = Math.max(Math.ceil(columnLength / (isBinary ? 1 : 4)), 1);
  const long = isBinary ? 'longblob' : 'longtext';
  return (
    plainTypes[columnType] ?? (length > LONGEST_VARCHAR ? long : `${isBinary ? 'varbinary' : 'varchar'}(${length})`)
  );
}

/** A column of a query's result. Text lengths come in bytes of utf8mb4. */
export function queryColumn(field: FieldPacket): Column {
  const native = nativeOf(field);
  const type = logicalType(native) ?? { kind: 'text' };
  return {
    name: field.name,
    native,
    type,
    nullable: true,
    zeroDates: familyOf(type) === 'moment',
    reparsed: native === 'json',
    spatial: isSpatial(native),
  };
}
