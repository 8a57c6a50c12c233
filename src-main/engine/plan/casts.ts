/** Finds the type that the user's rules give a column, and reads such a rule: `timestamptz using unix seconds`. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { Column, LogicalType, Table } from '../../../src-shared/schema.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { hasWildcard, matchesWildcard } from '../../../src-shared/wildcards.ts';
import { columnOf, nameList } from '../../../src-shared/wording.ts';
import { type Cast, castStep, loadEncodings } from '../values/casts.ts';
import { type TimeUnit, timeUnits } from '../values/spans.ts';
import { familyOf } from '../values/types.ts';

export type Casts = Transfer['casts'];

/** Standard SQL's several names for one type. A catalog shows one, and users may write another. */
const SYNONYMS: [RegExp, string][] = [
  [/^(integer|int4)\b/, 'int'],
  [/^int2\b/, 'smallint'],
  [/^int8\b/, 'bigint'],
  [/^bool\b/, 'boolean'],
  [/^numeric\b/, 'decimal'],
  [/^char(acter)? varying\b/, 'varchar'],
  [/^character\b/, 'char'],
  [/^(time(?:stamp)?)(\(\d+\))? without time zone$/, '$1$2'],
  [/^(time(?:stamp)?)(\(\d+\))? with time zone$/, '$1tz$2'],
];

function plainType(native: string): string {
  const spaced = native.trim().toLowerCase().replace(/\s+/g, ' ');
  const tight = spaced.replace(/ ?([(,]) ?/g, '$1').replace(/ \)/g, ')');
  return SYNONYMS.reduce((name, [synonym, usual]) => name.replace(synonym, usual), tight);
}

const unqualified = (type: string): string => type.replace(/^(\w+|"[^"]*")\./, '');

/** How closely a cast's source type fits: 3 exactly, 2 but for its sizes or schema, 1 by wildcards, 0 not at all. */
export function closeness(sourceType: string, { native }: Column): number {
  const [given, type] = [plainType(sourceType), plainType(native)];
  if (given === type) return 3;
  const unsized = type.replace(/\(.*\)/s, '').replace(/ srid \d+$/, '');
  if ([type, unsized].map(unqualified).includes(unqualified(given))) return 2;
  return hasWildcard(given) && matchesWildcard(given, type) ? 1 : 0;
}

/** The rule of the cast that fits a column most closely. Of two patterns, the longer one counts. Their order does not. */
export function castRuleFor(column: Column, casts: Casts = {}): string | undefined {
  const fitting = Object.keys(casts)
    .sort()
    .filter((type) => !column.implicit && closeness(type, column) > 0);
  const [best] = fitting.sort((a, b) => closeness(b, column) - closeness(a, column) || b.length - a.length);
  return best === undefined ? undefined : casts[best];
}

/** Names the casts that apply to no column, as when a type is misspelt. */
export function idleCasts(tables: Table[], casts: Casts = {}): Note[] {
  const fitsAny = (type: string): boolean =>
    tables.some(({ columns }) => columns.some((column) => closeness(type, column) > 0));
  const idle = Object.keys(casts).filter((type) => !fitsAny(type));
  if (idle.length === 0) return [];
  const message = `No chosen column has the type ${nameList(idle)}, so nothing is cast from it. A dry run shows the source's types.`;
  return [{ kind: 'caution', message }];
}

const UNIT = `(?<unit>${Object.keys(timeUnits).join('|')})`;
const READING = String.raw`(?<unix>unix\s+)?${UNIT}|pattern\s+(?<pattern>.+?)|encoding\s+(?<encoding>\S+)`;
const ZONE = String.raw`zone\s+(?<zone>\S+)(?:\s+(?<repeated>earlier|later))?`;
const USING = new RegExp(String.raw`^(?:(?:${READING})(?:\s+|$))?(?:${ZONE})?$`, 'is');
const FORMS =
  '"unix seconds", a unit such as "microseconds", "pattern dd/MM/yyyy", "zone Europe/Berlin" or "encoding windows-1252"';

function wrongRule(rule: string, problem: string, cause?: unknown): DataPortalError {
  return new DataPortalError('usage', `The type "${rule}" ${problem}.`, { cause });
}

/** Splits a rule into the destination's type and what follows `using`. */
export function parseTypeRule(rule: string): { native: string; cast?: Cast } {
  // The word may also be an enum's label.
  const [, native, rest] = /^((?:[^']|'[^']*')+?)\s+using(?:\s+(.*))?$/is.exec(rule.trim()) ?? [];
  if (native === undefined) return { native: rule };
  const parts = rest === undefined ? undefined : USING.exec(rest)?.groups;
  if (!parts) throw wrongRule(rule, `is not understood. After "using", write ${FORMS}`);
  const { unix, unit, pattern, encoding, zone, repeated } = parts;
  const cast: Cast = {
    unit: unit?.toLowerCase() as TimeUnit | undefined,
    isUnixTime: unix !== undefined,
    pattern: pattern?.replace(/^(["'])((?:(?!\1).)*)\1$/s, '$2'),
    encoding,
    zone,
    repeated: repeated?.toLowerCase() as Cast['repeated'],
  };
  return { native, cast };
}

/** Refuses a malformed rule before anything is read, and loads what the others need. */
export async function prepareTypeRules({ casts = {}, shapes = {} }: Pick<Transfer, 'casts' | 'shapes'>): Promise<void> {
  const ofColumns = Object.values(shapes).flatMap(({ columns = {} }) => Object.values(columns));
  for (const rule of [...Object.values(casts), ...ofColumns.flatMap(({ type }) => type ?? [])]) {
    const { cast } = parseTypeRule(rule);
    if (cast?.encoding) await loadEncodings();
    try {
      if (cast) castStep({ kind: 'text' }, cast);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      throw wrongRule(rule, `names an unknown ${cast?.encoding ? 'encoding' : 'time zone'}`, error);
    }
  }
}

/** Why a cast cannot lead from one type to the other, if it cannot. */
function obstacle(cast: Cast | undefined, from: LogicalType, to: LogicalType): string | undefined {
  const [source, target] = [familyOf(from), familyOf(to)];
  const isLoose = (family: string): boolean => family === 'text' || family === 'variant';
  if (!cast) {
    if (source === 'number' && target === 'moment') return 'add "using unix seconds" or "using pattern yyyyMMdd"';
    return source === 'number' && target === 'time' ? 'add a unit, as in "using seconds"' : undefined;
  }
  if (cast.encoding && source !== 'binary' && source !== 'variant') return 'only bytes have an encoding';
  const read = cast.toNumber ? [cast.isUnixTime ? 'moment' : 'time'] : cast.unit ? ['number'] : undefined;
  if (read && !isLoose(source) && !read.includes(source)) return 'its values are not what that unit converts';
  if (cast.zone && !cast.unit && !cast.pattern && !isLoose(source) && source !== 'moment')
    return 'only dates have a time zone';
  const result = castStep(from, cast).type;
  if (cast.zone && result.kind === 'timestamp' && to.kind === 'instant') return 'both ends have a time zone already';
  const fits = isLoose(target) || result.kind === 'text' || familyOf(result) === target;
  return fits ? undefined : 'that type does not hold what the rule gives';
}

/** The cast of a column's rule, fitted to its two types. `to` is absent where the type has no logical equivalent. */
export function castBetween(rule: string, table: string, from: Column, to?: LogicalType): Cast | undefined {
  const { cast: given } = parseTypeRule(rule);
  const cast = given && { ...given, toNumber: Boolean(given.unit && to && familyOf(to) === 'number') };
  const problem = from.untyped ? undefined : obstacle(cast, from.type, to ?? { kind: 'text' });
  if (problem === undefined) return cast;
  const change = remedy('Change the rule', { option: 'type', table, column: from.name });
  const message = advised`The ${from.native} ${columnOf(table, from.name)} cannot become "${rule}": ${problem}. ${change}.`;
  throw new DataPortalError('usage', message, { tables: [table] });
}

/** Dates whose text sorts as they do. */
const YEAR_FIRST = /^yyyy([^a-z]*MM([^a-z]*dd(([^a-z]|T|'T')*HH([^a-z]*mm([^a-z]*ss(\.?f+)?)?)?)?)?)$/;

/** A bound of a range of source values, as the destination has it. Undefined where the cast does not keep their order. */
export function castBound(bound: string, from: LogicalType, cast: Cast): string | undefined {
  const { type, convert } = castStep(from, cast, true);
  const isReordered =
    (cast.zone && type.kind === 'timestamp') ||
    (cast.pattern ? !YEAR_FIRST.test(cast.pattern) : cast.unit && !cast.toNumber && familyOf(from) !== 'number');
  const value = isReordered ? undefined : convert(bound);
  return typeof value === 'string' ? value : undefined;
}
