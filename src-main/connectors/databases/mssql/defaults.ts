import type { Column } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { constantDefault } from '../../kit/sql/defaults.ts';

const NOW = /^(getdate|getutcdate|sysdatetime|sysutcdatetime|sysdatetimeoffset|current_timestamp)(\(\))?$/i;

/** The server stores a default in parentheses, and a CAST as a CONVERT, which Babelfish does not. */
const WRAPPERS = [
  /^\((.*)\)$/s,
  /^CONVERT\(\[\w+\](?:\([\d,]+\))?,(N?'.*')\)$/s,
  /^CAST\((.*) AS \w+(?:\([\d,]+\))?\)$/s,
];

function bare(sql: string): string {
  const inner = WRAPPERS.map((wrapper) => wrapper.exec(sql)?.[1]).find((found) => found !== undefined);
  return inner === undefined ? sql : bare(inner);
}

export function readDefault(sql: string, column: Column): Pick<Column, 'default' | 'defaultSql'> {
  const inner = bare(sql);
  if (/^null$/i.test(inner)) return {};
  // A wall-clock column that is filled in UTC would get the local time in other vendors.
  const isNow = NOW.test(inner) && (column.type.kind === 'instant' || !/utc/i.test(inner));
  if (isNow && ['moment', 'time'].includes(familyOf(column.type))) return { default: { kind: 'now' }, defaultSql: sql };
  const isBytes = column.type.kind === 'binary' && /^0x[\da-f]*$/i.test(inner);
  const value = isBytes ? `\\x${inner.slice(2).toLowerCase()}` : constantDefault(inner, column.type);
  // Babelfish's CAST lacks the scale, so it would round.
  if (value !== undefined)
    return { default: { kind: 'value', value }, defaultSql: sql.startsWith('CAST') ? undefined : sql };
  return { default: { kind: 'expression' }, defaultSql: needsOthers(sql) ? undefined : sql };
}

/** Whether SQL uses a sequence or a user's function, which a copy lacks. The server stores both with their schema. */
export function needsOthers(sql: string): boolean {
  return /NEXT VALUE FOR|\]\.\[[^\]]*\]\(/i.test(sql);
}
