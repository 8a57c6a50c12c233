import type { Column, TableRef } from '../../../../src-shared/schema.ts';
import type { Aggregate, Call, Constant, Expression, Operation, Ordering } from '../../../engine/translation/tree.ts';
import type { Dialect } from '../sql/dialect.ts';

/** Where an expression is being written. */
export interface Writing {
  write(value: Expression): string;
  /** The value as it must be written to be compared by character code. */
  compared(value: Expression, isOrdered: boolean): string;
  order(order: Ordering[]): string;
  caution(heading: string): void;
  /** In a check, a formula or an index, where only functions of the row itself are allowed. */
  isStored: boolean;
}

/** SQL with `$1` for the first argument and `$*` for all, or a function of the written arguments. */
export type Template = string | ((args: string[], call: Call, writing: Writing) => string);

/** How a vendor writes a tree. Whatever it writes can stand as an operand without parentheses around it. */
export interface Spelling {
  dialect: Dialect;
  /** A table or a view, as a view's definition names it. */
  relation(relation: TableRef): string;
  /** Beside the standard ones. What neither has is not translated. */
  operations: Partial<Record<Operation, Template>>;
  /** A constant that is not NULL, and neither plain text nor an exact number. */
  constant(value: string, type: Constant['type']): string;
  nullOf?(type: Constant['type']): string;
  /** Makes text compare by character code. `isColumn` is true for a bare column of a table. */
  comparedText(sql: string, how: { isOrdered: boolean; isColumn: boolean }): string;
  /** A column of the copy as an operand, where its type needs more than its name. */
  operand?(sql: string, column: Column): string;
  /** Has the last word on an aggregate, which `sql` spells in the standard way. */
  aggregate?(sql: string, aggregate: Aggregate, writing: Writing): string;
  list(aggregate: Aggregate, writing: Writing): string;
  /** Whether it takes NULLS FIRST and NULLS LAST, and where NULL comes in ascending order without them. */
  nulls: { hasClause: boolean; first: boolean };
  /** A limit that is none, where an offset needs one. */
  noLimit: string;
  lacksFullJoin?: boolean;
}
