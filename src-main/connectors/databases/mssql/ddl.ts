import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column, Index } from '../../../../src-shared/schema.ts';
import { shortened } from '../../../../src-shared/wording.ts';
import { joinClauses } from '../../kit/sql/clauses.ts';
import { singleQuoted } from '../../kit/sql/dialect.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { indexParts } from '../../kit/sql/keys.ts';
import { depthChange, tokenize } from '../../kit/sql/lexer.ts';
import type { DdlCompiler, Renaming } from '../../kit/sql/vendor.ts';
import { BINARY_COLLATION, DEFAULT_SCHEMA, dialectIn, quoted, syntax, textLiteral } from './dialect.ts';
import { baseName } from './types.ts';

/** For names of columns and for constants, which need no schema. */
const dialect = dialectIn(DEFAULT_SCHEMA);

function malformed(sql: string): DataPortalError {
  return new DataPortalError('usage', `The SQL "${shortened(sql, 80)}" must be one clause.`);
}

/** T-SQL needs no semicolon between statements, so SQL from a user or a source must also have the expected shape. */
function shaped(sql: string, shape: RegExp): string {
  if (shape.test(sql)) return sql;
  throw malformed(sql);
}

export function checkedType(native: string): string {
  return shaped(native, /^(double precision|\w+ ?(\( ?(max|\d+( ?, ?\d+)?) ?\))?)$/i);
}

/** What follows the name of an index or a key: `CLUSTERED (a, b) INCLUDE (c) WHERE (…)`. */
export function checkedIndex(sql: string): string {
  let depth = 0;
  for (const token of tokenize(fragment(sql, syntax), syntax)) {
    depth += depthChange(token);
    const isAllowed =
      depth > 0
        ? !/^select$/i.test(token.text)
        : /^(\s+|\)|(NON)?CLUSTERED|COLUMNSTORE|INCLUDE|WHERE)$/.test(token.text);
    if (!isAllowed) throw malformed(sql);
  }
  return sql;
}

export function collateSql({ native, collationSql = BINARY_COLLATION }: Column): string {
  return /^n?((var)?char|text)$/.test(baseName(native)) ? ` COLLATE ${shaped(collationSql, /^\w+$/)}` : '';
}

function defaultSql({ default: value, defaultSql: sql, type }: Column): string | undefined {
  if (sql !== undefined) return `(${fragment(sql, syntax)})`;
  if (value?.kind === 'value') return dialect.literal(value.value, type);
  if (value?.kind !== 'now') return undefined;
  return type.kind === 'instant' ? 'SYSDATETIMEOFFSET()' : 'SYSDATETIME()';
}

function columnSql(column: Column): string {
  const { name, native, nullable, counter, counterSql: seed = '1', generatedSql } = column;
  if (generatedSql !== undefined) {
    const [, formula = '', persisted = ''] = /^(.*?)( PERSISTED)?$/s.exec(generatedSql) ?? [];
    return `${quoted(name)} AS (${fragment(formula, syntax)})${persisted && `${persisted}${nullable ? '' : ' NOT NULL'}`}`;
  }
  const fallback = defaultSql(column);
  return joinClauses(
    `${quoted(name)} ${checkedType(native)}${collateSql(column)}`,
    counter ? `IDENTITY(${shaped(seed, /^-?\d+$/)}, ${counter.step ?? 1})` : fallback && `DEFAULT ${fallback}`,
    nullable ? 'NULL' : 'NOT NULL',
  );
}

/** A column that is defined anew without its mask would show its values. */
function alterSql(table: string, column: Column): string[] {
  const { name, native, nullable } = column;
  const type = `${checkedType(native)}${collateSql(column)}`;
  const masked = `SELECT 1 FROM sys.columns WHERE object_id = OBJECT_ID(${textLiteral(table)}) AND name = ${textLiteral(name)} AND is_masked = 1`;
  const refusal = textLiteral(`The masked column "${name.replaceAll('%', '%%')}" is not altered. Change it yourself.`);
  return [
    `IF EXISTS (${masked}) RAISERROR (${refusal}, 16, 1)`,
    `ALTER TABLE ${table} ALTER COLUMN ${quoted(name)} ${type} ${nullable ? 'NULL' : 'NOT NULL'}`,
  ];
}

/** The first row of a table gets the value that its counter was set to, and any later row the one after. */
function counterSql(table: string, { counter }: Column, next: bigint): string[] {
  const name = /^[ -~]*$/.test(table) ? singleQuoted(table) : textLiteral(table);
  const reseed = (value: bigint): string => `DBCC CHECKIDENT (${name}, RESEED, ${value}) WITH NO_INFOMSGS`;
  return [`IF EXISTS (SELECT 1 FROM ${table}) ${reseed(next - BigInt(counter?.step ?? 1))} ELSE ${reseed(next)}`];
}

export function countedInsertSql(table: string, insert: string): string {
  return `SET IDENTITY_INSERT ${table} ON; ${insert}; SET IDENTITY_INSERT ${table} OFF`;
}

function createIndexSql(table: string, _: string, index: Index): string {
  const sql = index.sql === undefined ? `(${indexParts(dialect, index)})` : checkedIndex(index.sql);
  const [, kind, rest] = /^([A-Z ]*?) ?(\(.*)?$/s.exec(sql) ?? [];
  return joinClauses('CREATE', index.unique && 'UNIQUE', kind, `INDEX ${quoted(index.name)} ON ${table}`, rest);
}

/** `path` is a schema and an object, or a schema, a table and an index. */
function renameSql(path: string[], to: string, kind: 'OBJECT' | 'INDEX'): string {
  const object = path.map((name) => (/^[a-z_]\w*$/i.test(name) ? name : quoted(name))).join('.');
  return `EXEC sp_rename ${textLiteral(object)}, ${textLiteral(to)}, '${kind}'`;
}

/** Where Microsoft's tools keep a description. It holds 7,500 bytes. */
function commentSql(schema: string, table: string, comment: string, column?: string): string {
  const path = ['SCHEMA', schema, 'TABLE', table, ...(column === undefined ? [] : ['COLUMN', column])];
  return `EXEC sp_addextendedproperty ${['MS_Description', comment, ...path].map(textLiteral).join(', ')}`;
}

export function compilerIn(schema: string): DdlCompiler {
  return {
    ...{ columnSql, counterSql, alterSql, createIndexSql, countedInsertSql },
    unvalidatedSql: (table, clause) => `ALTER TABLE ${table} WITH NOCHECK ADD ${clause}`,
    disableSql: (table, name) => `ALTER TABLE ${table} NOCHECK CONSTRAINT ${name}`,
    commentBytes: 3750,
    commentSql: (table, comment, column) => commentSql(table.schema ?? schema, table.name, comment, column),
    upsertSql: ({ live, staging, match, updated }) =>
      `UPDATE t SET ${updated.map((name) => `${name} = s.${name}`).join(', ')} FROM ${live} t JOIN ${staging} s ON ${match}`,
  };
}

export function renamingIn(schema: string, renamesConstraints: boolean): Renaming {
  return {
    tableSql: (from, to) => renameSql([from.schema ?? schema, from.name], to, 'OBJECT'),
    indexSql: (from, to, table) => renameSql([table.schema ?? schema, table.name, from.name], to, 'INDEX'),
    constraintSql(table, from, to) {
      // A failure inside sp_rename may take the transaction with it.
      const isFree = `OBJECT_ID(${textLiteral(dialectIn(schema).table({ schema: table.schema, name: to }))}) IS NULL`;
      const rename = renameSql([table.schema ?? schema, from], to, 'OBJECT');
      return renamesConstraints
        ? [`IF ${isFree} ${rename} ELSE RAISERROR ('Another object has that name.', 16, 1)`]
        : [];
    },
  };
}
