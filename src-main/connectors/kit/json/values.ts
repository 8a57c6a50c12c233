// How a value of each logical type is written as JSON, and read back. Numbers stay text all the way.
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { JSON_NUMBER, unquoted } from './text.ts';

const NUMBER = new RegExp(`^${JSON_NUMBER}$`);

/** NaN and the infinities, which JSON lacks, are strings. */
function numberJson(value: string): string {
  if (NUMBER.test(value)) return value;
  const plain = plainNumber(value);
  return NUMBER.test(plain) ? plain : JSON.stringify(value);
}

/** ISO 8601, but for the far dates that it cannot spell. */
const momentJson = (value: string): string =>
  /^\d{4}-\d\d-\d\d [\d:.]+(\+00)?$/.test(value)
    ? `"${value.slice(0, 10)}T${value.endsWith('+00') ? `${value.slice(11, -3)}Z` : value.slice(11)}"`
    : JSON.stringify(value);

/** The JSON of a value that is spelt as in a row. It has no line ends. */
export function toJson(type: LogicalType): (value: string) => string {
  if (type.kind === 'boolean') return (value) => (value === 't' ? 'true' : 'false');
  if (familyOf(type) === 'number') return numberJson;
  if (type.kind === 'timestamp' || type.kind === 'instant') return momentJson;
  // Valid JSON has these only between its tokens.
  if (type.kind === 'json') return (value) => value.trim().replace(/[\r\n]/g, ' ');
  return (value) => JSON.stringify(value);
}

/** The inverse of `toJson`. */
export function fromJson({ kind }: LogicalType): (json: string) => string {
  if (kind === 'boolean') return (json) => json.charAt(0);
  if (kind === 'json') return String;
  if (kind === 'timestamp' || kind === 'instant') return (json) => unquoted(json).replace('T', ' ').replace('Z', '+00');
  return (json) => (json.startsWith('"') ? unquoted(json) : json);
}
