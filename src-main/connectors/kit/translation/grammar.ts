import type { Column } from '../../../../src-shared/schema.ts';
import type { Collation, Comparison, Expression, ValueType } from '../../../engine/translation/tree.ts';
import type { Respelt } from './parser.ts';

/** A function or an operator. The pair gives the numbers of arguments that it takes, where it takes more than one way. */
export type Builder =
  | ((...args: Expression[]) => Expression)
  | [counts: number[] | 'many', (...args: Expression[]) => Expression];

/** What a vendor's SQL means. */
export interface Grammar {
  /** Puts the vendor's SQL into words that the parser takes. */
  respell(sql: string): Respelt;
  /** Equal for two spellings of one column's name. */
  foldName(name: string): string;
  /** Equal for two spellings of one table's or alias's name. */
  foldTableName(name: string): string;
  /** The name that stands before the tables and views which have no schema of their own. */
  defaultSchema: string;
  /** Adds what is particular to the vendor to the type that a column's logical type suggests. */
  columnType(column: Column, type: ValueType): ValueType;
  number(digits: string): Expression;
  /** Functions by their lower-case names, and operators by their signs. What is not here is not translated. */
  functions: Record<string, Builder>;
  cast(value: Expression, type: string, sizes: number[]): Expression;
  collation(name: string): Collation;
  /** The collation by which some texts are compared with each other. */
  collationOf(values: Expression[]): Collation;
  /** Prepares two values for a comparison, where the vendor has ways of its own. */
  operands?(operator: Comparison, a: Expression, b: Expression): [Comparison, Expression, Expression];
  /** Makes the values of a CASE or a UNION one kind, where they are not all numbers or all of one kind. */
  mixed(values: Expression[]): Expression[];
  /** A value as a query gives it out. */
  result(value: Expression): Expression;
  /** The sum and the average of a column, as `aggregate` builds them or with more around them. */
  sum(value: Expression, aggregate: (value: Expression) => Expression): Expression;
  average(sum: Expression, count: Expression): Expression;
  /** The arguments of the function that joins a group's texts, as the value and its separator. */
  lists: Record<string, (...args: Expression[]) => [Expression, Expression]>;
  /** In ascending order. */
  nullsFirst: boolean;
  /** Its catalog names each column with its table, so a bare name in a later clause is one of the select list. */
  qualifiesColumns?: boolean;
  /** A subquery that stands for one value gives its first row, rather than an error, if it has several. */
  takesFirstRow?: boolean;
}
