import type { LogicalType } from '../../../../src-shared/schema.ts';
import { converter } from '../../../engine/values/convert.ts';

const CONSTANT = /^(?:N?'((?:[^']|'')*)'|(-?[\d.]+(?:e[+-]?\d+)?))$/i;

/** A default that is a standard string or a number, spelt as in a row of its column's type. */
export function constantDefault(sql: string, type: LogicalType): string | undefined {
  const [, text, number] = CONSTANT.exec(sql) ?? [];
  const spelt = text?.replaceAll("''", "'") ?? number;
  if (spelt === undefined || type.kind === 'binary') return undefined;
  const value = converter({ kind: 'text' }, type, { nulInText: true, nonFiniteNumbers: false, farDates: false })(spelt);
  return typeof value === 'string' ? value : undefined;
}
