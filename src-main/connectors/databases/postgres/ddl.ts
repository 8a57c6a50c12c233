import type { Column, Table, TableRef } from '../../../../src-shared/schema.ts';
import { joinClauses } from '../../kit/sql/clauses.ts';
import { type Dialect, doubleQuoted, nameSequence } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { indexParts } from '../../kit/sql/keys.ts';
import { syntax, textLiteral } from './dialect.ts';
import { restorable } from './restorable.ts';
import { TEMPORAL } from './versions.ts';

export const CHECK_VIOLATION = '23514';

const BIGINT_MAX = 2n ** 63n - 1n;

export const checked = (sql: string): string => restorable(fragment(sql, syntax));

export function typeSql({ native, collationSql }: Column): string {
  return `${checked(native)}${collationSql === undefined ? '' : ` COLLATE ${checked(collationSql)}`}`;
}

export function defaultSql(dialect: Dialect, column: Column): string | undefined {
  if (column.defaultSql !== undefined) return `(${checked(column.defaultSql)})`;
  if (column.default?.kind === 'value') return dialect.literal(column.default.value, column.type);
  if (column.default?.kind !== 'now') return undefined;
  if (column.type.kind === 'text') return "to_char(CURRENT_TIMESTAMP AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')";
  return (
    { date: 'CURRENT_DATE', time: 'LOCALTIME', duration: 'LOCALTIME' }[column.type.kind as string] ??
    'CURRENT_TIMESTAMP'
  );
}

export function columnSql(dialect: Dialect, column: Column): string {
  const fallback = defaultSql(dialect, column);
  return joinClauses(
    `${doubleQuoted(column.name)} ${typeSql(column)}`,
    column.generatedSql === undefined
      ? fallback && `DEFAULT ${fallback}`
      : `GENERATED ALWAYS AS (${checked(column.generatedSql)}) ${column.virtual ? 'VIRTUAL' : 'STORED'}`,
    !column.nullable && column.notNull && `CONSTRAINT ${doubleQuoted(column.notNull.name)}`,
    !column.nullable && 'NOT NULL',
  );
}

/** The columns that get a sequence of their own. One with a default draws on a shared sequence instead. */
export function countedColumns({ columns }: Table): Column[] {
  return columns.filter(({ counter, defaultSql: shared }) => counter && shared === undefined);
}

/** Gives a column its sequence, at the source's position. One that has run out stays so. */
export function counterSql(dialect: Dialect, table: TableRef, column: Column, sequence: TableRef): string[] {
  const { next = '1', step = 1 } = column.counter ?? {};
  const bits = column.type.kind === 'integer' ? BigInt(column.type.bytes * 8) : 64n;
  const canBeIdentity = column.type.kind === 'integer' && !column.nullable;
  const lowest = BigInt(next) < 1n && step > 0 ? ` MINVALUE ${next}` : '';
  const [, kind = 'BY DEFAULT', given] = /^(ALWAYS|BY DEFAULT|SERIAL) ([\w -]*)$/.exec(column.counterSql ?? '') ?? [];
  const options = given ?? `INCREMENT ${step}${lowest}${step < 0 ? ` MAXVALUE ${next}` : ''}`;
  const most = BigInt(/MAXVALUE (-?\d+)/.exec(options)?.[1] ?? (canBeIdentity ? 2n ** (bits - 1n) - 1n : BIGINT_MAX));
  const least = BigInt(/MINVALUE (-?\d+)/.exec(options)?.[1] ?? -BIGINT_MAX);
  const within = column.sequence?.isUsed ? `${BigInt(next) - BigInt(step)}, true` : `${next}, false`;
  const position = BigInt(next) > most ? `${most}, true` : BigInt(next) < least ? `${least}, true` : within;

  const [name, alter] = [
    dialect.table(sequence),
    `ALTER TABLE ${dialect.table(table)} ALTER ${doubleQuoted(column.name)}`,
  ];
  const make =
    canBeIdentity && kind !== 'SERIAL'
      ? [`${alter} ADD GENERATED ${kind} AS IDENTITY (SEQUENCE NAME ${name} ${options})`]
      : [
          `CREATE SEQUENCE ${name} ${options} OWNED BY ${dialect.table(table)}.${doubleQuoted(column.name)}`,
          `${alter.replace('TABLE', 'TABLE ONLY')} SET DEFAULT nextval(${textLiteral(name)})`,
        ];
  return [...make, `SELECT setval(${textLiteral(name)}, ${position})`];
}

function commentSql(target: string, comment?: string): string[] {
  return comment ? [`COMMENT ON ${target} IS ${textLiteral(comment.replaceAll('\0', ''))}`] : [];
}

interface Creation {
  /** Its rows only pass through, so it needs neither the log nor options. */
  isPassing?: boolean;
  isUnlogged?: boolean;
  /** The names in SQL of the tables that it inherits from. */
  parents?: string[];
}

/** Makes a table's columns and comments under another name. */
export function createTableSql(dialect: Dialect, table: Table, as: TableRef, creation: Creation): string[] {
  const { isPassing, isUnlogged, parents = [] } = creation;
  const { partitionKeySql, unlogged, inherits } = table.layout ?? {};
  const name = dialect.table(as);
  const isInherited = (column: Column): boolean => inherits?.columns.includes(column.name) ?? false;
  const withOwnNotNull = table.columns.map((column) =>
    inherits?.checks.includes(column.notNull?.name ?? '') ? { ...column, nullable: true } : column,
  );
  const columns = withOwnNotNull.filter((column) => !isInherited(column)).map((column) => columnSql(dialect, column));
  const requiring = ({ name: column, notNull }: Column): string =>
    notNull
      ? `ADD CONSTRAINT ${doubleQuoted(notNull.name)} NOT NULL ${doubleQuoted(column)}`
      : `ALTER ${doubleQuoted(column)} SET NOT NULL`;
  const create = joinClauses(
    `CREATE ${(isPassing || isUnlogged || unlogged) && !partitionKeySql ? 'UNLOGGED ' : ''}TABLE ${name} (${columns.join(', ')})`,
    parents.length > 0 && `INHERITS (${parents.join(', ')})`,
    partitionKeySql && `PARTITION BY ${checked(partitionKeySql)}`,
    table.optionsSql && !isPassing && `WITH ${checked(table.optionsSql)}`,
  );
  return [
    create,
    ...withOwnNotNull
      .filter((column) => isInherited(column) && !column.nullable)
      .map((column) => `ALTER TABLE ${name} ${requiring(column)}`),
    ...commentSql(`TABLE ${name}`, table.comment),
    ...table.columns.flatMap((column) => commentSql(`COLUMN ${name}.${doubleQuoted(column.name)}`, column.comment)),
  ];
}

/** A key, index or check, to be built once the rows are in. */
export interface KeyJob {
  /** E.g. `Index "by_name"`. */
  what: string;
  /** The part that can run beside the table's other jobs. */
  build?: string;
  /** The part that needs the table to itself. */
  attach?: string;
  /** The index's name while it is staged, and afterwards. */
  names?: [string, string];
  unvalidated?: boolean;
  /** The source's own SQL in it. */
  sql?: string;
}

/** The jobs for a table that has the name `as` now. Once that is its own name, its indexes get theirs too. */
export function keyJobs(dialect: Dialect, table: Table, as: TableRef): KeyJob[] {
  const on = dialect.table(as);
  const keys = [
    ...(table.primaryKey ? [table.primaryKey] : []).map(({ name = `${table.name}_pkey`, columns, sql }) => ({
      name,
      sql,
      unique: true,
      constraint: 'PRIMARY KEY',
      what: 'The primary key',
      parts: nameSequence(dialect, columns),
    })),
    ...table.indexes.map((index) => ({
      ...index,
      constraint:
        index.constraint && index.columns.every(({ prefix, descending }) => !prefix && !descending)
          ? 'UNIQUE'
          : undefined,
      what: `Index "${index.name}"`,
      parts: indexParts(dialect, index),
    })),
  ];
  return [
    ...keys.map(({ name, sql, unique, constraint, what, parts }, at): KeyJob => {
      const names: [string, string] = [as.name === table.name ? name : `${as.name}_i${at}`, name];
      const [staged, add] = [doubleQuoted(names[0]), `ALTER TABLE ${on} ADD CONSTRAINT ${doubleQuoted(names[0])}`];
      const isPlain =
        sql === undefined || (/^(PRIMARY KEY|UNIQUE) \([^()]*\)$/.test(sql) && !sql.endsWith(`${TEMPORAL})`));
      if (constraint && !isPlain) return { what, names, sql, attach: `${add} ${checked(sql)}` };
      // A partitioned table cannot make a constraint of an index that is there already.
      if (constraint && table.layout?.partitionKeySql)
        return { what, names, sql, attach: `${add} ${constraint} (${parts})` };
      const build = `CREATE ${unique ? 'UNIQUE ' : ''}INDEX ${staged} ON ${on} ${isPlain ? `(${parts})` : checked(sql)}`;
      return { what, names, sql, build, attach: constraint && `${add} ${constraint} USING INDEX ${staged}` };
    }),
    ...table.checks.map(({ name = `${table.name}_check`, sql, unvalidated, unenforced, noInherit }) => ({
      sql,
      what: `The check "${name}"`,
      attach: `ALTER TABLE ${on} ADD CONSTRAINT ${doubleQuoted(name)} CHECK (${checked(sql)})${noInherit ? ' NO INHERIT' : ''}${unenforced ? ' NOT ENFORCED' : ''}${unvalidated ? ' NOT VALID' : ''}`,
      unvalidated,
    })),
    ...table.columns.flatMap(({ name, notNull }): KeyJob[] => {
      if (!notNull?.unvalidated) return [];
      const attach = `ALTER TABLE ${on} ADD CONSTRAINT ${doubleQuoted(notNull.name)} NOT NULL ${doubleQuoted(name)} NOT VALID`;
      return [{ what: `The constraint "${notNull.name}"`, attach, unvalidated: true }];
    }),
  ];
}
