/** What PostgreSQL's casts mean. Its catalog also prints most constants as a cast of their text. */
import { type Expression, refuse } from '../../../../engine/translation/tree.ts';
import * as b from '../../../kit/translation/build.ts';
import * as dates from '../../../kit/translation/dates.ts';
import * as numbers from '../../../kit/translation/numbers.ts';
import * as texts from '../../../kit/translation/text.ts';

const UNITS: Record<string, string> = { year: 'year', mon: 'month', day: 'day' };

/** As the server prints one: `1 year 2 mons -3 days +04:05:06`. */
function intervalOf(written: string): Expression {
  const [, whole = '', sign, ...clock] =
    /^((?:[+-]?\d+ [a-z]+ ?)*)(?:([+-]?)(\d+):(\d\d):(\d\d))?$/.exec(written) ?? [];
  const amounts = [...whole.matchAll(/([+-]?\d+) ([a-z]+?)s?\b/g)].map(([, count, unit = '']) => ({
    count: Number(count),
    unit: UNITS[unit],
  }));
  const total = (unit: string): number => amounts.find((each) => each.unit === unit)?.count ?? 0;
  const seconds =
    sign === undefined ? 0 : clock.reduce((sum, part) => sum * 60 + Number(part), 0) * (sign === '-' ? -1 : 1);
  if ((amounts.length === 0 && sign === undefined) || amounts.some(({ unit }) => !unit))
    refuse(`it has the interval '${written}'`);
  const parts = Object.entries({ month: total('year') * 12 + total('month'), day: total('day'), second: seconds });
  return b.call(
    'interval',
    { kind: 'interval' },
    ...parts.flatMap(([unit, count]) => (count === 0 ? [] : [b.integer(count), b.text(unit)])),
  );
}

function toText(value: Expression): Expression {
  if (b.is(value, 'boolean')) return b.cases(value, b.text('true'), b.not(value), b.text('false'), b.NULL);
  if (value.type.isPadded) return texts.trimEnd(value);
  // An enum's text sorts as text.
  return Array.isArray(value.type.collation?.order) ? b.retyped(value, b.TEXT) : texts.asText(value);
}

export function castTo(value: Expression, type: string, [size, scale = 0]: number[]): Expression {
  const written = b.is(value, 'text') ? b.valueOf(value) : undefined;
  const number = (): Expression => (written === undefined ? value : numbers.numeral(written));
  switch (type) {
    case 'text':
    case 'varchar':
      return size === undefined ? toText(value) : texts.left(toText(value), b.integer(size));
    case 'bpchar':
      if (size !== undefined || !b.is(value, 'text')) break;
      return b.retyped(value, { ...b.derived(value.type), isPadded: written === undefined || written.endsWith(' ') });
    case 'int2':
    case 'int4':
    case 'int8':
      return b.retyped(numbers.nearestInteger(number()), { ...b.INTEGER, isBig: type === 'int8' });
    case 'numeric':
      return size === undefined
        ? numbers.toDecimal(number())
        : numbers.round(numbers.toDecimal(number()), b.integer(scale));
    case 'float4':
      if (value.node !== 'constant') break;
      return numbers.toFloat(number());
    case 'float8':
      return numbers.toFloat(number());
    case 'bool':
      return b.asCondition(value);
    case 'date':
    case 'timestamp':
    case 'timestamptz': {
      const kind = type === 'timestamptz' ? 'instant' : type;
      if (size !== undefined) break;
      if (written === 'now') return dates.toMoment(dates.NOW, kind);
      return written === undefined ? dates.toMoment(value, kind) : dates.momentConstant(written, kind);
    }
  }
  if (written !== undefined && type === 'time') return dates.momentConstant(written, 'time');
  if (written !== undefined && type === 'uuid') return b.retyped(value, { kind: 'uuid' });
  if (written !== undefined && type === 'interval') return intervalOf(written);
  return refuse(`its cast to ${type} has no translation`);
}
