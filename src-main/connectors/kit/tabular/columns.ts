import type { LogicalType } from '../../../../src-shared/schema.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { type Converter, converter } from '../../../engine/values/convert.ts';
import { familyOf } from '../../../engine/values/types.ts';
import type { DateFormat } from '../../../engine/values/date-formats.ts';
import { dateReader } from './dates.ts';
import { type Conventions, formatReading, MOST_MISSES, Profile, type Reading, readings } from './profile.ts';

/** A column whose type is given rather than found. */
export interface Declaration extends Conventions {
  type: LogicalType;
  formats: DateFormat[];
}

/** How a column's text becomes values. */
export interface Decision extends Conventions {
  type: LogicalType;
  formats?: DateFormat[];
  /** Takes trimmed text that is not empty. Absent where the file's spelling is a row's. */
  convert?: Converter;
  /** `convert` may refuse some of the file's values. */
  unproven?: boolean;
  /** How a column of numbers was read. */
  numbers?: Reading;
  /** Why the column is text although it looks like something else. It follows "because". */
  reason?: string;
}

export const TEXT: Decision = { type: { kind: 'text' } };
const STRICT = { nulInText: true, nonFiniteNumbers: false, farDates: false };
const WITH_UNIT = /^-?(\p{Sc} ?-?\d[\d.,]*|\d[\d.,]*(\s?[%\p{Sc}]|\s(\p{Lu}{3}|[a-z]{1,2})))$/u;
const SHORT_YEAR = /^\d\d?([-/.])(\d\d?|[a-z]{3})\1\d\d( \d\d?:\d\d.*)?$/i;

const families: Record<string, Reading['family'] | undefined> = { number: 'number', moment: 'date', time: 'date' };
const nouns = { boolean: 'true or false', number: 'a number', date: 'a date' };

const doubts = {
  number: 'may have a decimal mark or a thousands separator. The setting decimalMark (point or comma) decides',
  date: 'may have the day or the month first. The setting dateOrder (day-first or month-first) decides',
  boolean: '',
};

/** A profile that tries only what the declared type can be. In a sheet, real dates need no format. */
export function declaredProfile(declared: Declaration, isSheet: boolean): Profile {
  const family = declared.type.kind === 'boolean' ? 'boolean' : families[familyOf(declared.type)];
  if (family === 'date' && declared.formats.length > 0) {
    return new Profile([formatReading(declared.formats, isSheet ? dateReader('iso') : undefined)]);
  }
  const candidates = readings(declared).filter((each) => each.family === family);
  // Whoever declares a number wants 007 to be 7.
  const unpadded = ({ read, ...rest }: Reading): Reading => ({
    ...rest,
    read: (text) => read(text.replace(/^(-?)0+(?=\d+([.,]\d+)?$)/, '$1')),
  });
  return new Profile(family === 'number' ? candidates.map(unpadded) : candidates);
}

/** The readings of one family that every value suits. */
function suited({ readings: all }: Profile): Reading[] {
  const found = all.filter(({ misses }) => misses === 0);
  return found[0]?.formats ? found.slice(0, 1) : found.filter(({ family }) => family === found[0]?.family);
}

/** The conventions that some columns of a file prove, and none contradicts. */
export function conventionsOf(profiles: Profile[]): Conventions {
  const proofs = profiles.flatMap((profile) => {
    const [only, ...others] = suited(profile);
    const chosen = profile.readings.some((each) => each !== only && each.family === only?.family);
    return only && chosen && others.length === 0 && only.tally.type() ? [only.conventions] : [];
  });
  const agreed = <Key extends keyof Conventions>(key: Key): Conventions[Key] => {
    const [value, ...others] = new Set(proofs.flatMap((proof) => proof[key] ?? []));
    return others.length === 0 ? value : undefined;
  };
  return { decimalMark: agreed('decimalMark'), dateOrder: agreed('dateOrder') };
}

/** The reading that suits every value, or a sentence about the doubt between two. */
function choose(profile: Profile, { decimalMark, dateOrder }: Conventions): { reading?: Reading; doubt?: string } {
  const [first, second] = suited(profile);
  const example = first && second && profile.doubts[first.family];
  if (!first || !second) return { reading: first };
  if (example === undefined) return { reading: { ...first, conventions: {} } };
  const reading = [first, second].find(({ conventions }) =>
    first.family === 'number' ? conventions.decimalMark === decimalMark : conventions.dateOrder === dateOrder,
  );
  return reading ? { reading } : { doubt: `${shown(example)} ${doubts[first.family]}` };
}

function mostSuited({ readings: all }: Profile): Reading | undefined {
  return all.toSorted((a, b) => b.hits - a.hits)[0];
}

function whyText(profile: Profile, unit: string): string | undefined {
  const best = mostSuited(profile);
  if (best?.firstMiss && best.hits >= best.misses && (best.misses <= MOST_MISSES || best.hits > 4 * MOST_MISSES)) {
    const { text, line } = best.firstMiss;
    return /^0\d+$/.test(text)
      ? undefined
      : `${JSON.stringify(text.slice(0, 60))} on ${unit} ${line} is not ${nouns[best.family]}`;
  }
  if (WITH_UNIT.test(profile.first ?? '')) return `${shown(profile.first ?? '')} has a unit beside its number`;
  if (!SHORT_YEAR.test(profile.first ?? '')) return undefined;
  return `${shown(profile.first ?? '')} may be a date without its century. The setting dateFormats (such as dd/MM/yy) decides`;
}

function convertWith({ read, formats, family }: Reading, type: LogicalType, exact: boolean): Converter {
  const fit = converter({ kind: 'text' }, type, STRICT);
  const patterns = formats?.map(({ pattern }) => pattern).join(' or ');
  const misfit = { cause: `is not ${nouns[family]}${patterns ? ` of the format ${patterns}` : ''}` };
  return (text) => {
    const value = read(text) ?? (family === 'boolean' ? text : undefined);
    if (value === undefined) return misfit;
    if (exact) return value;
    if (family === 'date' && value.endsWith('+00') !== (type.kind === 'instant')) {
      return { cause: type.kind === 'instant' ? 'has no time zone' : 'has a time zone' };
    }
    return fit(value);
  };
}

/** Reads text as a declared date or time: by its formats, or else as ISO 8601. */
export function dateConverter({ type, formats }: Declaration): Converter {
  return convertWith(formatReading(formats, dateReader('iso')), type, false);
}

function decisionFor(reading: Reading, type: LogicalType): Decision {
  const exact = reading.misses === 0 && reading.tally.fits(type);
  const convert = exact && reading.plain ? undefined : convertWith(reading, type, exact);
  const numbers = reading.family === 'number' ? reading : undefined;
  return { type, ...reading.conventions, formats: reading.formats, convert, unproven: !exact, numbers };
}

/** The narrowest type that holds every value. `conventions` settle what the column's own values leave open. */
export function decide(profile: Profile, conventions: Conventions = {}, unit: string = 'line'): Decision {
  if (profile.values === 0) return TEXT;
  const { reading, doubt } = choose(profile, conventions);
  if (!reading) return { ...TEXT, reason: doubt ?? whyText(profile, unit) };
  const type = reading.tally.type();
  if (type) return decisionFor(reading, type);
  return reading.family === 'date' ? { ...TEXT, reason: 'it mixes dates, times of day or times with a zone' } : TEXT;
}

export function decideDeclared(profile: Profile, { type }: Declaration, conventions: Conventions): Decision {
  const { reading = mostSuited(profile), doubt } = choose(profile, conventions);
  if (!reading) return { type };
  if (doubt === undefined) return decisionFor(reading, type);
  const [a, b] = suited(profile);
  const convert = convertWith(reading, type, false);
  const unsure = { cause: doubts[reading.family] };
  return { type, unproven: true, convert: (text) => (a?.read(text) === b?.read(text) ? convert(text) : unsure) };
}
