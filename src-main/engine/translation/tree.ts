/**
 * SQL in no vendor's words. A source reads its own SQL into these trees, and a destination writes them in its own.
 * Each operation has one meaning, so whatever a vendor does beyond it, such as ignoring letter case, is spelt out.
 */
import type { TableRef } from '../../../src-shared/schema.ts';

/** Thrown for SQL that has no translation. The message ends the sentence "It is not carried, because …". */
export class Untranslatable extends Error {}

export function refuse(reason: string): never {
  throw new Untranslatable(reason);
}

/** How the source compares a text. */
export interface Collation {
  /** The letters whose case makes no difference. */
  ignoresCase?: 'ascii' | 'all';
  ignoresAccents?: boolean;
  ignoresTrailingSpaces?: boolean;
  /** By character code, by the rules of a language, or by the position among an enum's labels. */
  order: 'code' | 'language' | string[];
  /** A COLLATE clause names it, so it outranks those of columns. */
  isExplicit?: boolean;
}

/** A column of one of the source's tables. */
export interface Origin {
  table: TableRef;
  column: string;
}

/** `null` is the type of a bare NULL. A value of type `other` can only be passed on, and tested for NULL. */
export type ValueKind =
  | 'null'
  | 'boolean'
  | 'integer'
  | 'decimal'
  | 'float'
  | 'text'
  | 'date'
  | 'timestamp'
  | 'instant'
  | 'time'
  | 'interval'
  | 'uuid'
  | 'json'
  | 'other';

export interface ValueType {
  kind: ValueKind;
  /** The most fractional digits of a decimal or of a time's seconds. Absent where there is no such limit. */
  scale?: number;
  /** A decimal is rounded to this many digits when it is shown, though it has more while it is computed. */
  shownScale?: number;
  collation?: Collation;
  /** Text that is filled with spaces, which do not count. */
  isPadded?: boolean;
  /** The source stores the text in one byte a character (1), or in UTF-8 (8). */
  encoding?: 1 | 8;
  /** An integer of 8 bytes, where the source has smaller ones too. */
  isBig?: boolean;
  /** The source computes with whole numbers whenever the value happens to be one. */
  mayBeInteger?: boolean;
  /** Text that lists items in no particular order, with this between them. */
  unorderedBy?: string;
  /** The value is any one of several that the collation takes for equal. */
  isAnySpelling?: boolean;
  /** The column whose values these are, unchanged. */
  origin?: Origin;
}

export type Comparison = '=' | '<>' | '<' | '<=' | '>' | '>=';

export type DatePart =
  | 'year'
  | 'month'
  | 'day'
  | 'hour'
  | 'minute'
  | 'second'
  | 'microsecond'
  | 'dayOfWeek'
  | 'dayOfYear';

/** The fields of a date format. Numbers are filled with zeros, and names are English. */
export type DateField = Exclude<DatePart, 'microsecond' | 'dayOfWeek'> | 'monthName' | 'shortMonthName' | 'dayName';

/**
 * An operation gives NULL if any argument is NULL, unless standard SQL says otherwise. Text is compared by character
 * code, and counted in characters from 1.
 */
export type Operation =
  | Comparison
  /** `dayOfWeek` is 0 for Sunday. `second` is whole, and `microsecond` the rest. */
  | DatePart
  | ('and' | 'or' | 'not' | 'isNull' | 'isSame' | 'in' | 'coalesce' | 'nullIf' | 'greatest' | 'least')
  /** Pairs of a condition and its value, then the value for all else. */
  | 'case'
  /** The value itself, as the result of an expression rather than as a column. */
  | 'value'
  | ('add' | 'subtract' | 'multiply' | 'negate' | 'abs' | 'sign' | 'floor' | 'ceiling' | 'squareRoot')
  /** The divisor is never zero. `divideWhole` cuts toward zero, and a remainder has the dividend's sign. */
  | ('divide' | 'divideWhole' | 'remainder')
  /** To a constant number of digits, with halves away from zero. `roundToEven` takes a float to a whole number. */
  | ('round' | 'truncate' | 'roundToEven')
  /** `toInteger` takes a whole number, and `toDecimal` keeps 15 digits of a float. */
  | ('booleanToInteger' | 'toInteger' | 'toDecimal' | 'toFloat')
  | ('integerToText' | 'decimalToText' | 'uuidToText')
  | ('concat' | 'length' | 'utf8Length' | 'replace' | 'position' | 'repeat' | 'reverse' | 'upper' | 'lower')
  /** They change only the ASCII letters that their second argument lists. */
  | ('upperAscii' | 'lowerAscii')
  | 'withoutAccents'
  /** From a start of 1 or more, for a length of 0 or more if there is one. */
  | 'substring'
  /** Of one constant character. */
  | ('trimStart' | 'trimEnd')
  /** To a constant length, with one constant character. Longer text is cut at its end. */
  | ('padStart' | 'padEnd')
  /** A backslash escapes `%`, `_` and itself. */
  | 'like'
  /** A constant regular expression, as `portablePattern` spells it, is found somewhere in the text. */
  | 'matches'
  /** An instant's clock is that of the session's time zone. */
  | ('toDate' | 'toTimestamp' | 'toInstant' | 'utcTimestamp' | 'withoutFraction')
  /** Adding months gives the month's last day where it lacks the day. `interval` is only ever an argument of a sum. */
  | ('addDays' | 'addSeconds' | 'addMonths' | 'interval')
  /** Whole days or seconds since the start of 1970. */
  | ('epochDays' | 'epochSeconds')
  /** A date, then constants in turn: plain text, a `DateField`, plain text, and so on. */
  | 'format'
  /** A document, then the constant keys of a path. `jsonText` is NULL for a JSON null. `jsonAt` is only an argument. */
  | ('jsonAt' | 'jsonText' | 'isJsonNull' | 'isJson')
  | ('now' | 'randomUuid');

export type Aggregation =
  /** `count` without an argument counts rows. `list` joins text with its second argument, a constant. */
  | ('count' | 'sum' | 'min' | 'max' | 'list')
  /** Only over a window. */
  | ('rowNumber' | 'rank' | 'denseRank' | 'lag' | 'lead');

export interface Ordering {
  by: Expression;
  descending: boolean;
  nullsFirst: boolean;
}

interface Node {
  type: ValueType;
  args: Expression[];
}

/** `value` is spelt as in a row. */
export interface Constant extends Node {
  node: 'constant';
  value: string | null;
}

/** `relation` is the alias of an item of a FROM clause, and `at` the position among its columns. */
export interface ColumnValue extends Node {
  node: 'column';
  relation: string;
  at: number;
}

export interface Call extends Node {
  node: 'call';
  operation: Operation;
}

export interface Aggregate extends Node {
  node: 'aggregate';
  aggregation: Aggregation;
  /** Takes one value of those that agree in this. */
  distinctBy?: Expression;
  order: Ordering[];
  /** With the standard's default frame. */
  window?: { partition: Expression[]; order: Ordering[] };
}

/** For `in`, the one argument is looked for among the query's rows. */
export interface Subquery extends Node {
  node: 'subquery';
  use: 'value' | 'exists' | 'in';
  query: Query;
}

export type Expression = Constant | ColumnValue | Call | Aggregate | Subquery;

/** Each alias is unique in its whole statement. */
export type From =
  | { node: 'table'; alias: string; table: TableRef }
  | { node: 'view'; alias: string; view: TableRef }
  | { node: 'subquery'; alias: string; query: Query }
  | { node: 'join'; kind: 'inner' | 'left' | 'right' | 'full'; left: From; right: From; on?: Expression };

export interface OutputColumn {
  name: string;
  type: ValueType;
}

export interface Select {
  node: 'select';
  columns: OutputColumn[];
  values: Expression[];
  isDistinct?: boolean;
  from?: From;
  where?: Expression;
  groupBy: Expression[];
  having?: Expression;
  order: Ordering[];
  limit?: number;
  offset?: number;
}

export interface Compound {
  node: 'compound';
  columns: OutputColumn[];
  operator: 'UNION' | 'UNION ALL' | 'INTERSECT' | 'EXCEPT';
  left: Query;
  right: Query;
}

export type Query = Select | Compound;

type Part = Expression | From | Query;

function childrenOf(part: Part): (Part | undefined)[] {
  const keys = (order: Ordering[] = []): Expression[] => order.map(({ by }) => by);
  switch (part.node) {
    case 'select':
      return [...part.values, part.from, part.where, ...part.groupBy, part.having, ...keys(part.order)];
    case 'compound':
      return [part.left, part.right];
    case 'join':
      return [part.left, part.right, part.on];
    case 'subquery':
      return [...('args' in part ? part.args : []), part.query];
    case 'aggregate':
      return [
        ...part.args,
        part.distinctBy,
        ...keys(part.order),
        ...(part.window?.partition ?? []),
        ...keys(part.window?.order),
      ];
    default:
      return 'args' in part ? part.args : [];
  }
}

/** A tree's root and all below it, each once. Views are not entered. */
export function partsIn(root: Part): Part[] {
  const found = new Set([root]);
  // A set's iterator also visits what is added on the way.
  for (const part of found) for (const child of childrenOf(part)) if (child) found.add(child);
  return [...found];
}

export function uses(root: Part, operation: Operation): boolean {
  return partsIn(root).some((part) => part.node === 'call' && part.operation === operation);
}

/** The alias of the table in its own checks, formulas and indexes. */
export const OWN_TABLE = 'own table';

export function selectOf(values: Expression[], rest: Partial<Select> = {}): Select {
  const columns = values.map(({ type }, at) => ({ name: `c${at + 1}`, type }));
  return { node: 'select', columns, values, groupBy: [], order: [], ...rest };
}
