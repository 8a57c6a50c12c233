import type { Column } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';

const CAST = String.raw`(?:::[\w ."]+(?:\([\d,]+\))?[\w ]*(?:\[\])?)`;
const CONSTANT = new RegExp(
  String.raw`^\(*(?:'((?:[^']|'')*)'|(-?\d+(?:\.\d+)?)|(true|false))${CAST}?(?:\)${CAST}?)*$`,
);
const NOW =
  /^\(*(now\(\)|(transaction|statement|clock)_timestamp\(\)|(CURRENT_|LOCAL)(DATE|TIME|TIMESTAMP)(\(\d\))?|'now'::text)(\)::[\w (),]+)?$/;

/** Says what a default, as the server spells it, means for a column of a known type. */
export function portableDefault(sql: string, { type }: Pick<Column, 'type'>): Column['default'] {
  if (/^NULL(::|$)/.test(sql)) return undefined;
  if (NOW.test(sql) && ['moment', 'time'].includes(familyOf(type))) return { kind: 'now' };
  const [, text, number, truth] = CONSTANT.exec(sql) ?? [];
  const value = text?.replaceAll("''", "'") ?? number ?? (type.kind === 'boolean' ? truth?.charAt(0) : truth);
  if (value === undefined) return { kind: 'expression' };
  return {
    kind: 'value',
    value: sql.endsWith('::money')
      ? value.replace(/^(-?)\$(.*)/, (_, sign: string, amount: string) => sign + amount.replaceAll(',', ''))
      : value,
  };
}
