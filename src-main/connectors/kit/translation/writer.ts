/** A destination's `SqlWriter`, made from its vendor's spelling. */
import type { Column, Index, Table, TableRef } from '../../../../src-shared/schema.ts';
import type { Batch } from '../../../engine/source.ts';
import type { ParsedIndex, SqlWriter, WriteContext } from '../../../engine/translation/contract.ts';
import { type Expression, type Origin, partsIn, refuse, uses } from '../../../engine/translation/tree.ts';
import { type Dialect, nameSequence } from '../sql/dialect.ts';
import { STAGING_PREFIX } from '../sql/staging.ts';
import { asCondition, asNumber, is, isCall } from './build.ts';
import type { Spelling } from './spelling.ts';
import { asText } from './text.ts';
import { TreeWriter, kindOf } from './write.ts';

/** Runs a query that has these columns. It fails at the deadline, and leaves its connection fit for other work. `filtered` is the table whose filter it may hold. */
export type RunProof = (columns: Column[], sql: string, deadline: number, filtered?: TableRef) => AsyncIterable<Batch>;

/** An index to write, with `write` for its expressions. */
export interface IndexWriting extends Pick<Index, 'name' | 'unique'> {
  parts: { value: Expression; descending: boolean }[];
  where?: Expression;
  /** The table in the copy. */
  table: Table;
  write: (value: Expression) => string;
  /** The copy's column, if the value is nothing more than that. */
  columnOf: (value: Expression) => Column | undefined;
}

/** What a destination does for a translation. */
export interface TranslatingDestination extends Pick<SqlWriter, 'onUpdate'> {
  spelling: Spelling;
  /** Refuses a check, a formula or an index that uses a column which the vendor keeps out of those. */
  vetUse?(column: Column, table: Table): void;
  formula(sql: string, column: Column, isVirtual: boolean, table: Table): ReturnType<SqlWriter['formula']>;
  /** Default: its expressions and its WHERE, as in PostgreSQL and SQLite. */
  index?(index: IndexWriting): ReturnType<SqlWriter['index']>;
  /** What stands for a table's staged rows in a query that ends at the deadline. */
  staged(table: Table, use: { deadline: number; isJoined: boolean }): string;
  run: RunProof;
}

/** Gives a query's columns names of our own, by their position. */
export function numbered(sql: string, given: Column[], dialect: Dialect): { columns: Column[]; sql: string } {
  const columns = given.map((column, at) => ({ ...column, name: `c${at + 1}`, nullable: true }));
  const names = nameSequence(
    dialect,
    columns.map(({ name }) => name),
  );
  return { columns, sql: `WITH ${STAGING_PREFIX}rows (${names}) AS (${sql}) SELECT * FROM ${STAGING_PREFIX}rows` };
}

/** The value for a column that may have another type in the copy than in the source. */
function retypedFor(value: Expression, { table, column }: Origin, { copies }: WriteContext): Expression {
  const { to, isRecoded } = copies.column(table, column);
  const kind = kindOf(to);
  const uuid = partsIn(value).find((part) => part.node === 'call' && part.operation === 'randomUuid');
  if (kind === 'uuid' && uuid) return uuid as Expression;
  if (kind === 'boolean' && isCall(value, 'booleanToInteger')) return asCondition(value);
  if (!isRecoded) {
    if (is(value, kind)) return value;
    if (kind === 'text' && is(value, 'uuid')) return asText(value);
    if ((kind === 'integer' || kind === 'decimal') && value.type.scale === 0 && is(value, 'integer', 'decimal'))
      return value;
    if (kind === 'integer' && is(value, 'boolean')) return asNumber(value);
  }
  return refuse('its column has another type in the copy');
}

function standardIndex(
  { parts, where, write, columnOf }: IndexWriting,
  { dialect }: Spelling,
): Pick<Index, 'columns' | 'sql'> {
  const list = parts.map(({ value, descending }) => {
    const column = columnOf(value);
    return `${column ? dialect.name(column.name) : `(${write(value)})`}${descending ? ' DESC' : ''}`;
  });
  return { columns: [], sql: `(${list.join(', ')})${where ? ` WHERE ${write(where)}` : ''}` };
}

export function openWriter(destination: TranslatingDestination): SqlWriter {
  const { spelling } = destination;
  const { dialect } = spelling;

  /** Writes part of a table's definition. */
  const stored = (value: Expression, table: TableRef, context: WriteContext): string => {
    if (uses(value, 'now') || uses(value, 'randomUuid')) refuse('it depends on the clock or on chance');
    for (const part of partsIn(value)) {
      const origin = part.node === 'column' && part.type.origin;
      if (origin)
        destination.vetUse?.(context.copies.column(table, origin.column).to, context.copies.table(table).target);
    }
    return new TreeWriter(spelling, context, true).write(value);
  };

  const indexWriting = (
    index: ParsedIndex & Pick<Index, 'name' | 'unique'>,
    table: TableRef,
    context: WriteContext,
  ): IndexWriting => ({
    ...index,
    parts: index.parts.map(({ tree, key, descending }) => ({ value: index.unique ? key : tree, descending })),
    where: index.where?.tree,
    table: context.copies.table(table).target,
    write: (value) => stored(value, table, context),
    columnOf: ({ type: { origin } }) => origin && context.copies.column(table, origin.column).to,
  });

  return {
    check: stored,
    default: (value, column, context) =>
      `(${new TreeWriter(spelling, context, false).write(retypedFor(value, column, context))})`,
    formula(value, column, context) {
      const { to } = context.copies.column(column.table, column.column);
      // The column must be one that the vendor can compute with.
      spelling.operand?.('', to);
      return destination.formula(
        stored(retypedFor(value, column, context), column.table, context),
        to,
        column.isVirtual,
        context.copies.table(column.table).target,
      );
    },
    index(index, table, context) {
      const writing = indexWriting(index, table, context);
      return destination.index?.(writing) ?? standardIndex(writing, spelling);
    },
    view({ target, names, query }, context) {
      if (uses(query, 'randomUuid')) refuse('it depends on chance');
      const select = new TreeWriter(spelling, context, false).query(query, names);
      return `CREATE VIEW ${dialect.name(target.name)} AS ${select}`;
    },
    onUpdate: destination.onUpdate,
    read(query, context, { columns, deadline, now }) {
      const isJoined = partsIn(query).some(({ node }) => node === 'join' || node === 'subquery' || node === 'view');
      const staging = { table: (table: Table): string => destination.staged(table, { deadline, isJoined }), now };
      const rows = numbered(new TreeWriter(spelling, context, false, staging).query(query), columns, dialect);
      return destination.run(rows.columns, rows.sql, deadline);
    },
  };
}
