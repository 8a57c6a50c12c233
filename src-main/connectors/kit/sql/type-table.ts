/** A vendor's types as tables, from logical types to its own and back. */
import type { LogicalType } from '../../../../src-shared/schema.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { digitsOf } from '../../../engine/values/types.ts';

type TypeOf<Kind> = LogicalType & { kind: Kind };
/** Without a `type`, or as a bare name, the vendor's type holds the logical one as it is. */
export type Choice = string | (Omit<TypeChoice, 'type'> & Partial<TypeChoice>);
type Rule<Kind> = Choice | ((type: TypeOf<Kind>) => Choice);
export type TypeTable = { [Kind in LogicalType['kind']]: Rule<Kind> };

/** A destination's `typeFor`. */
export function typeChooser(table: TypeTable): (type: LogicalType) => TypeChoice {
  return (type) => {
    const rule = table[type.kind] as Rule<LogicalType['kind']>;
    const choice = typeof rule === 'function' ? rule(type) : rule;
    return { type, ...(typeof choice === 'string' ? { native: choice } : choice) };
  };
}

export const jsonRule = (native: string): Choice => ({ native, remark: 'which keeps its text as it is' });

/** Text goes into the `sized` type up to its longest, and otherwise into the `long` one. */
export function textUpTo(longest: number, sized: (length: number) => string, long: string): TextChooser {
  return (length) =>
    length && length <= longest
      ? { native: sized(length), type: { kind: 'text', length } }
      : { native: long, type: { kind: 'text' } };
}
type TextChooser = (length?: number) => TypeChoice;

/** Numbers with more digits than the vendor's type has go into `text`, if their values need them. */
export function digitsRule(
  most: number,
  text: TextChooser,
  sized: (precision: number, scale: number) => Choice,
): (type: LogicalType) => Choice {
  return (type) => {
    const { whole = 0, scale = 0 } = digitsOf(type) ?? {};
    const precision = Math.max(whole + scale, scale, 1);
    return precision > most ? { ...text(precision + '-0.'.length), measure: true } : sized(precision, scale);
  };
}

/** Bytes go into the `sized` type up to its longest, and otherwise into the `long` one. */
export function bytesRule(longest: number, sized: (length: number) => string, long: string): Rule<'binary'> {
  return ({ length }) => (length && length <= longest ? sized(length) : { native: long, type: { kind: 'binary' } });
}

/** Times with more digits of a second than the vendor's type has go into `text`, if their values need them. */
export function timeRule(mostDigits: number, text: TypeChoice, sized: (digits: number) => Choice): Rule<TimedKind> {
  return ({ precision }) => (precision > mostDigits ? { ...text, measure: true } : sized(precision));
}
type TimedKind = 'time' | 'duration' | 'timestamp' | 'instant';

/** What a vendor's type means, given the numbers in its parentheses. */
export type Meaning = (first?: number, second?: number) => LogicalType;
export type Meanings = [name: RegExp, meaning: LogicalType | Meaning][];

export function meaningOf(meanings: Meanings, name: string, sizes: (number | undefined)[]): LogicalType | undefined {
  const meaning = meanings.find(([pattern]) => pattern.test(name))?.[1];
  return typeof meaning === 'function' ? meaning(...sizes) : meaning && { ...meaning };
}

/** A table with entries for some kinds of logical type. */
export type ByKind<Entry> = Partial<Record<LogicalType['kind'], Entry>>;
