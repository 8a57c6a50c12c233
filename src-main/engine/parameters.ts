import { DataPortalError } from '../../src-shared/errors.ts';
import { describeMissing, effectiveValue, type ParameterUses } from '../../src-shared/parameters.ts';
import { advised, remedy } from '../../src-shared/remedies.ts';
import type { Parameter } from '../../src-shared/transfer.ts';
import { nameList, shown } from '../../src-shared/wording.ts';
import type { BoundValue } from './source.ts';
import { parseMoment } from './values/times.ts';

/** By lower-case parameter name. */
export type Values = Record<string, BoundValue>;

export function checkedValue({ name, type }: Parameter, given: string): BoundValue {
  const value = type === 'text' ? given : given.trim();
  const wrong = (expected: string): DataPortalError =>
    new DataPortalError('usage', `The parameter "${name}" must be ${expected}, which ${shown(value)} is not.`);
  if (value.includes('\0')) throw wrong('free of NUL characters');
  if (value && type === 'number' && !/^[+-]?(\d+\.?\d*|\.\d+)$/.test(value)) throw wrong('a number such as 12.5');
  if (value && type === 'date' && !parseMoment(value)) throw wrong('a date such as 2024-03-10 or 2024-03-10 14:30:00');
  return { type, value };
}

/** Checks a run's values against the declared parameters. A transfer that declares none takes any, as text. */
export function bindParameters(transfer: ParameterUses, given: Record<string, string> = {}): Values {
  const declared = transfer.parameters ?? [];
  const parameters: Parameter[] =
    declared.length > 0 ? declared : Object.keys(given).map((name) => ({ name, type: 'text' }));
  const names = parameters.map(({ name }) => name);
  const unknown = Object.keys(given).find((key) => !names.some((name) => name.toLowerCase() === key.toLowerCase()));
  if (unknown !== undefined) {
    throw new DataPortalError('usage', `The transfer has no parameter "${unknown}". It has ${nameList(names)}.`);
  }
  const byName = new Map(Object.entries(given).map(([name, value]) => [name.toLowerCase(), value]));
  return Object.fromEntries(
    parameters.map((parameter) => {
      const value = effectiveValue(parameter, byName.get(parameter.name.toLowerCase()), transfer);
      if (value === undefined) throw new DataPortalError('usage', describeMissing(parameter));
      return [parameter.name.toLowerCase(), checkedValue(parameter, value)];
    }),
  );
}

export function valueOf(name: string, values: Values = {}): BoundValue {
  const value = Object.hasOwn(values, name.toLowerCase()) ? values[name.toLowerCase()] : undefined;
  if (value) return value;
  throw new DataPortalError(
    'usage',
    advised`The parameter "${name}" has no value. Declare it, or ${remedy('give it a value', { option: 'values', parameter: { name } })}.`,
  );
}

/** Puts values in place of `:Name` and `Instance(Name)`, in a setting that is not SQL. */
export function substitute(text: string, values: Values): string {
  return text.replace(
    /:([A-Za-z_]\w*)|Instance\((\w+)\)/gi,
    (_, plain?: string, instance?: string) => valueOf(plain ?? instance ?? '', values).value,
  );
}
