/** Two vendors may spell one value differently. This says which spellings count as the same. */
import type { Column } from '../../../src-shared/schema.ts';
import { NULL_FIELD, decodeField, encodeField } from '../rows/codec.ts';
import { comparable } from '../values/comparable.ts';
import { plainJson } from '../values/json.ts';
import { plainNumber } from '../values/numbers.ts';
import { trimFraction } from '../values/times.ts';
import { familyOf, hasClock, holds } from '../values/types.ts';
import type { Form } from './digests.ts';

export type Side = 'source' | 'destination';
export type ColumnPair = Record<'from' | 'to', Column>;
type Normaliser = (field: string) => string;

/** How the rows of two sides are matched. Both give the same columns, spelt for the destination's types. */
export interface Matching {
  columns: ColumnPair[];
  /** The places of the columns that tell rows apart. Without any, only whole rows match. */
  key: number[];
  /** Both ends are of one vendor, so a column of one type must be the same byte for byte: 1.50 is not 1.5. */
  isStrict?: boolean;
  /** Nothing has kept the destination from rounding, so rows that are spelt alike may differ all the same. */
  mayBeRounded?: boolean;
}

export function plainJsonField(field: string): string {
  return encodeField(plainJson(decodeField(field) ?? ''));
}

const isPadded = ({ from, to }: ColumnPair): boolean =>
  to.type.kind === 'text' && [from.type, to.type].some((type) => type.kind === 'text' && type.padded);

/** A JSON type may store a document in a form of its own. */
const isRespeltJson = ({ from, to }: ColumnPair): boolean =>
  to.type.kind === 'json' && (to.native !== from.native || Boolean(from.reparsed));

function isVerbatim({ from, to }: ColumnPair, isStrict = false): boolean {
  return isStrict && from.native === to.native && from.type.kind === to.type.kind && !from.reparsed;
}

/** A float prints a number that it has rounded just as the number itself is spelt. */
export function mayRound({ from, to }: ColumnPair): boolean {
  return to.type.kind === 'float' && !holds(to.type, from.type);
}

/** Whether two values that count as the same may yet be stored differently, as 1.50 and 1.5 are in a decimal of any scale. */
export function hidesSpelling(column: ColumnPair, isStrict: boolean): boolean {
  const [from, to] = [column.from.type, column.to.type];
  if (isVerbatim(column, isStrict)) return false;
  if (to.kind === 'text') return !to.padded && (isPadded(column) || hasClock(from));
  return isRespeltJson(column) || (to.kind === 'decimal' && to.scale === undefined);
}

function valueNormaliser(column: ColumnPair, side: Side): Normaliser | undefined {
  const { from, to } = column;
  if (isPadded(column)) return comparable({ kind: 'text', padded: true });
  if (hasClock(from.type) && ['text', 'variant'].includes(to.type.kind)) return trimFraction;
  if (isRespeltJson(column)) return plainJsonField;
  const normalise = comparable(to.type);
  if (!normalise || side === 'destination' || !mayRound(column)) return normalise;
  // A number that the float would round must not pass for the rounded one.
  if (from.type.kind !== 'float') return plainNumber;
  return (field) =>
    Math.fround(Number(field)) === Number(field) ? normalise(field) : plainNumber(String(Number(field)));
}

/** For each column, a function that gives equal values one spelling, whichever end they come from. */
export function fieldSpellings(columns: ColumnPair[], side: Side, isStrict?: boolean): Normaliser[] {
  return columns.map((column) => {
    const normalise = isVerbatim(column, isStrict) ? undefined : valueNormaliser(column, side);
    return (field) => {
      // These escapes are optional: some writers use them and others leave the characters as they are.
      const plain = field.includes('\\') && /\\[bfv]/.test(field) ? encodeField(decodeField(field)) : field;
      return normalise && plain !== NULL_FIELD ? normalise(plain) : plain;
    };
  });
}

/** Gives equal rows one spelling. */
export function rowSpelling(columns: ColumnPair[], side: Side, isStrict?: boolean): (line: string) => string {
  const spellings = fieldSpellings(columns, side, isStrict);
  return (line) =>
    line
      .split('\t')
      .map((field, at) => spellings[at]?.(field) ?? field)
      .join('\t');
}

/** The commonest differences in spelling, which can be evened out in the bytes. Fields that then agree are equal. */
export function formsOf({ columns, isStrict }: Matching): Form[] {
  return columns.map((column): Form => {
    const { from, to } = column;
    if (isVerbatim(column, isStrict)) return 'exact';
    if (isPadded(column)) return 'padded';
    if (isRespeltJson(column)) return 'json';
    if ([from.type, to.type].some(({ kind }) => kind === 'boolean') && familyOf(to.type) === 'number') return 'boolean';
    return ['number', 'moment', 'time'].includes(familyOf(to.type)) ? 'fraction' : 'exact';
  });
}
