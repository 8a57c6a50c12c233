/** DDL in standard SQL, as the steps of a swap. */
import { isDeepStrictEqual } from 'node:util';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Index, type Table, type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { oneOf } from '../../../engine/notes.ts';
import { type Dialect, nameSequence } from './dialect.ts';
import { fragment } from './guard.ts';
import { foreignKeySql, indexParts, unvalidated } from './keys.ts';
import type { DdlCompiler, LiveKey, SqlVendor, Step } from './vendor.ts';

/** A primary key, a unique constraint or an index. */
export interface Key extends Index {
  isPrimary?: boolean;
}

export function keysOf({ name, primaryKey, indexes }: Table): Key[] {
  if (!primaryKey) return indexes;
  const columns = primaryKey.columns.map((column) => ({ name: column }));
  return [
    { name: primaryKey.name ?? name, unique: true, constraint: true, isPrimary: true, columns, sql: primaryKey.sql },
    ...indexes,
  ];
}

export function notCarriedNote(what: string, table: TableRef): Note {
  const subject = `${what} of "${tableLabel(table)}"`;
  return { kind: 'not-carried', message: `${subject} is not carried.`, ...oneOf('Not carried', subject) };
}

/** A column as staging needs it, with nothing that would change or compute a value. */
export function plainColumn({ name, type, native, nullable, collationSql }: Column): Column {
  return { name, type, native, nullable, collationSql };
}

/** Takes an added column away again, unless someone has put a value into it. */
export function undoColumn(
  { dialect, swap }: { dialect: Dialect; swap: Pick<SqlVendor['swap'], 'ddl'> },
  table: TableRef,
  name: string,
): Step {
  return {
    sql: [`ALTER TABLE ${dialect.table(table)} DROP ${swap.ddl === 'commits' ? 'COLUMN ' : ''}${dialect.name(name)}`],
    unless: `SELECT count(*) FROM ${dialect.table(table)} WHERE ${dialect.name(name)} IS NOT NULL`,
    refused: notCarriedNote('The removal of a column', table),
  };
}

export class Ddl {
  private readonly dialect: Dialect;
  private readonly compiler: Omit<DdlCompiler, 'alterSql'>;

  constructor({ dialect, compiler }: { dialect: Dialect; compiler: Omit<DdlCompiler, 'alterSql'> }) {
    [this.dialect, this.compiler] = [dialect, compiler];
  }

  create(table: TableRef, columns: Column[], ...constraints: string[]): string {
    const parts = [...columns.map((column) => this.compiler.columnSql(column)), ...constraints];
    return `CREATE TABLE ${this.name(table)} (${parts.join(', ')})`;
  }

  drop(table: TableRef): string {
    return this.compiler.dropTableSql?.(this.name(table)) ?? `DROP TABLE ${this.name(table)}`;
  }

  dropConstraint(table: TableRef, name: string): string {
    return `ALTER TABLE ${this.name(table)} DROP CONSTRAINT ${this.dialect.name(name)}`;
  }

  dropKey(table: TableRef, key: Key): string {
    if (key.constraint) return this.dropConstraint(table, key.name);
    const name = this.name({ schema: table.schema, name: key.name });
    return this.compiler.dropIndexSql?.(this.name(table), name) ?? `DROP INDEX ${name}`;
  }

  keySql(table: TableRef, key: Key): string {
    const { dialect } = this;
    if (!key.constraint) return this.index(table, key);
    const columns = nameSequence(dialect, key.columns);
    const kind = key.isPrimary ? 'PRIMARY KEY' : 'UNIQUE';
    return `ALTER TABLE ${this.name(table)} ADD CONSTRAINT ${dialect.name(key.name)} ${kind} ${key.sql === undefined ? `(${columns})` : fragment(key.sql, dialect.syntax)}`;
  }

  /** Builds a key, or a plain index if its values are not unique here. `as` stands in for it in the statements. */
  key(table: TableRef, key: Key, as = { table, key }): Step {
    const what = key.isPrimary ? 'The primary key' : `Index "${key.name}"`;
    const message = `${what} of "${tableLabel(table)}" arrives as a plain index: its values are not unique by the destination's rules.`;
    const plain = [this.index(as.table, { ...as.key, unique: false })];
    return {
      sql: [this.keySql(as.table, as.key)],
      refused: notCarriedNote(what, table),
      otherwise: key.unique ? { sql: plain, done: { kind: 'not-carried', message } } : undefined,
    };
  }

  foreignKey(table: TableRef, key: Omit<LiveKey, 'table'>, as = { table, key }): Step {
    const { dialect, compiler } = this;
    const clause = foreignKeySql(dialect, as.key, this.name(as.key.parent));
    const step = this.validated(table, `Foreign key "${key.name}"`, clause, as.table);
    if (key.isDisabled && compiler.unenforcedSql)
      return { sql: [compiler.unenforcedSql(this.name(table), clause)], refused: step.refused };
    if (key.isDisabled && step.otherwise) {
      const off = compiler.disableSql?.(this.name(table), dialect.name(key.name)) ?? [];
      return { sql: step.otherwise.sql.concat(off), refused: step.refused };
    }
    if (!compiler.indexesForeignKeys) return step;
    const columns = key.columns.map((name) => ({ name }));
    return { ...step, otherwise: { sql: [this.index(table, { name: key.name, unique: false, columns })] } };
  }

  check(table: TableRef, { name, sql }: Table['checks'][number], as = { table, name }): Step {
    const { dialect } = this;
    const check = `CHECK (${fragment(sql, dialect.syntax)})`;
    const clause = as.name === undefined ? check : `CONSTRAINT ${dialect.name(as.name)} ${check}`;
    return this.validated(table, `The check "${name ?? sql}"`, clause, as.table);
  }

  checks(table: Table): Step[] {
    return table.checks.map((check) => this.check(table, check));
  }

  /** `kept` is the existing table, if that stays. */
  defaults(table: Table, kept?: Table): Step[] {
    return table.columns.flatMap((column, at) => {
      const differs = !isDeepStrictEqual(column.default, kept?.columns[at]?.default);
      const sql = differs && !column.counter && this.compiler.defaultSql?.(this.name(table), column);
      return sql ? { sql: [sql], refused: notCarriedNote(`The default of column "${column.name}"`, table) } : [];
    });
  }

  counters(table: Table): Step[] {
    return table.columns
      .flatMap((column) => (column.counter ? this.counter(table, column, BigInt(column.counter.next)) : []))
      .filter(({ sql }) => sql.length > 0);
  }

  counter(table: TableRef, column: Column, next: bigint): Step {
    const sql = this.compiler.counterSql?.(this.name(table), column, next) ?? [];
    return { sql, refused: notCarriedNote(`The position of the counter "${column.name}"`, table) };
  }

  comments(table: Table): Step[] {
    const { dialect, compiler } = this;
    const on = (comment = '', column?: string): string[] => {
      const fitting = comment && new TextEncoder().encodeInto(comment, new Uint8Array(compiler.commentBytes ?? 0)).read;
      if (!fitting) return [];
      const [text, name] = [comment.slice(0, fitting), this.name(table)];
      const what = column === undefined ? `TABLE ${name}` : `COLUMN ${name}.${dialect.name(column)}`;
      return [
        compiler.commentSql?.(table, text, column) ??
          `COMMENT ON ${what} IS ${dialect.literal(text, { kind: 'text' })}`,
      ];
    };
    const sql = [...on(table.comment), ...table.columns.flatMap(({ name, comment }) => on(comment, name))];
    return sql.length > 0 ? [{ sql, refused: notCarriedNote('A comment', table) }] : [];
  }

  private validated(table: TableRef, what: string, clause: string, on: TableRef): Step {
    const lenient = this.compiler.unvalidatedSql?.(this.name(on), clause);
    const otherwise = lenient === undefined ? undefined : { sql: [lenient], done: unvalidated(what, table) };
    return { sql: [`ALTER TABLE ${this.name(on)} ADD ${clause}`], refused: notCarriedNote(what, table), otherwise };
  }

  private index(table: TableRef, index: Index): string {
    const name = this.name({ schema: table.schema, name: index.name });
    return (
      this.compiler.createIndexSql?.(this.name(table), name, index) ??
      `CREATE ${index.unique ? 'UNIQUE ' : ''}INDEX ${name} ON ${this.name(table)} (${indexParts(this.dialect, index)})`
    );
  }

  private name(table: TableRef): string {
    return this.dialect.table(table);
  }
}
