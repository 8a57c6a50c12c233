/** The ways in which applications keep a value in a type that does not say what it is. */
import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import { styledName } from '../../../src-shared/name-styles.ts';
import type { Column, LogicalType } from '../../../src-shared/schema.ts';
import { toSingleKeys } from '../values/json.ts';
import { MIDNIGHT, parseMoment } from '../values/times.ts';

export interface Candidate {
  /** What the values are. It follows "holds". */
  holds: string;
  /** The last two have no logical type. */
  type: LogicalType | 'shape' | 'address';
  using?: string;
  /** Whether a column is worth reading. */
  suits(column: Column): boolean;
  /** Whether its declared type is reason enough, so that it needs no rows to show it. */
  isDeclared?(column: Column): boolean;
  /** Whether a value is of this kind. It must also convert exactly. */
  bears?(value: string): boolean;
  /** A value that is of this kind but shows nothing, as 0 for no time. */
  blank?: string;
}

const named = ({ name }: Column, words: RegExp): boolean => words.test(styledName(name, 'snake'));
const isText = ({ type, opaque }: Column): boolean => type.kind === 'text' && !opaque;
const lengthOf = ({ type }: Column): number => ('length' in type && type.length) || Infinity;
const isFlagType = ({ native }: Column): boolean => /^(tinyint\(1\)|(decimal|numeric|number)\(1(,0)?\)$)/i.test(native);
const isChecksum = (column: Column): boolean => named(column, /md5|hash|sum|digest|etag|passw|secret|salt/);
const isTimeNumber = (column: Column): boolean =>
  column.type.kind === 'integer' &&
  named(column, /time|date|clock|stamp|created|modified|updated|changed|expire|(^|_)(at|ts|on)$/);

/** From 1973 to 2100, in seconds. Smaller numbers are more likely to be anything else. */
function unixTimes(unit: string, perSecond: number): Candidate {
  return {
    holds: `Unix times in ${unit}`,
    type: { kind: 'instant', precision: Math.log10(perSecond) },
    using: `unix ${unit}`,
    suits: isTimeNumber,
    bears: (value) => Number(value) >= 1e8 * perSecond && Number(value) < 4.1e9 * perSecond,
    blank: '0',
  };
}

const hasOffset = (value: string): boolean => value.length > 10 && /(Z|[+-]\d\d(:?\d\d)?)$/.test(value);

/** The first that a column bears is suggested. */
export const CANDIDATES: Candidate[] = [
  { holds: 'shapes', type: 'shape', suits: ({ spatial }) => Boolean(spatial), isDeclared: () => true },
  {
    holds: 'only 0 and 1',
    type: { kind: 'boolean' },
    suits: (column) =>
      !column.counter && (isFlagType(column) || (column.type.kind === 'integer' && named(column, /^(is|has|can)_/))),
    isDeclared: isFlagType,
  },
  {
    holds: 'only numbers below 2^63',
    type: { kind: 'integer', bytes: 8 },
    suits: ({ type }) => type.kind === 'integer' && type.bytes === 8 && Boolean(type.unsigned),
    isDeclared: () => true,
  },
  {
    holds: 'only words for true and false',
    type: { kind: 'boolean' },
    suits: ({ type }) => type.kind === 'text',
    bears: (value) => !/\d/.test(value),
  },
  {
    holds: 'UUIDs',
    type: { kind: 'uuid' },
    suits: (column) =>
      !isChecksum(column) &&
      (isText(column) ? lengthOf(column) >= 32 : column.type.kind === 'binary' && lengthOf(column) === 16),
  },
  {
    holds: 'JSON',
    type: { kind: 'json' },
    suits: (column) => isText(column) || column.type.kind === 'json',
    bears: (value) => /^\s*[[{]/.test(value) && typeof toSingleKeys(value) === 'string' && !value.includes('\\u0000'),
  },
  {
    holds: 'dates',
    type: { kind: 'date' },
    suits: isText,
    bears: (value) => value.length === 10 && parseMoment(value)?.time === MIDNIGHT,
  },
  { holds: 'times with their offsets', type: { kind: 'instant', precision: 6 }, suits: isText, bears: hasOffset },
  {
    holds: 'dates with times',
    type: { kind: 'timestamp', precision: 6 },
    suits: isText,
    bears: (value) => !hasOffset(value),
  },
  {
    holds: 'only times of day',
    type: { kind: 'time', precision: 6 },
    suits: ({ type }) => type.kind === 'duration',
    bears: (value) => !value.startsWith('24'),
  },
  {
    holds: 'IP addresses',
    type: 'address',
    suits: ({ type }) => type.kind === 'text',
    bears: (value) => z.regexes.ipv4.test(value) || z.regexes.ipv6.test(value),
  },
  unixTimes('seconds', 1),
  unixTimes('milliseconds', 1000),
  {
    holds: 'UTF-8 text',
    type: { kind: 'text' },
    suits: ({ type, opaque }) => type.kind === 'binary' && !opaque,
    bears(value) {
      const bytes = Buffer.from(value.slice(2), 'hex');
      return isUtf8(bytes) && !/[^\P{Cc}\t\n\r]/u.test(bytes.toString());
    },
    blank: '\\x',
  },
];
