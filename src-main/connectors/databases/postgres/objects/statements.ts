/** The statements that make, change and drop an object. */
import type { DatabaseObject, ObjectRef } from '../../../../../src-shared/database-objects.ts';
import type { TableRef } from '../../../../../src-shared/schema.ts';
import { type Dialect, doubleQuoted } from '../../../kit/sql/dialect.ts';
import { textLiteral } from '../dialect.ts';
import { restorable } from '../restorable.ts';
import { COLUMN_COMMENT, COMMENT, CONSTRAINT_COMMENT, SHAPE, UNVALIDATED_CHECK } from './definitions.ts';
import { BARE_TABLE, isRoutine } from './kinds.ts';

function keywordOf(object: ObjectRef): string {
  return isRoutine(object) ? 'ROUTINE' : object.kind === BARE_TABLE ? 'TABLE' : object.kind.toUpperCase();
}

/** What follows DROP, ALTER and COMMENT ON, such as `ROUTINE "public"."total"(integer)`. */
export function targetOf(dialect: Dialect, object: ObjectRef): string {
  const { kind, schema, name, signature = '', table } = object;
  const keyword = keywordOf(object);
  if (isRoutine(object)) return `ROUTINE ${dialect.table(object)}(${signature})`;
  if (kind === 'operator') return `OPERATOR ${dialect.table({ schema, name: '' }).slice(0, -2)}${name} (${signature})`;
  if (kind.startsWith('operator ')) return `${keyword} ${dialect.table(object)} USING ${doubleQuoted(signature)}`;
  if (kind === 'cast') return `CAST (${name})`;
  if (kind === 'schema' || kind === 'extension') return `${keyword} ${doubleQuoted(name)}`;
  if (kind === 'index') return `INDEX ${dialect.table({ schema: table?.schema, name })}`;
  if (table && kind !== 'statistics') return `${keyword} ${doubleQuoted(name)} ON ${dialect.table(table)}`;
  return `${keyword} ${dialect.table(object)}`;
}

/** It takes along all that uses the object, which the caller must have checked. */
export function dropSql(dialect: Dialect, object: ObjectRef): string {
  const keywords = keywordOf(object);
  return `DROP ${keywords} IF EXISTS${targetOf(dialect, object).slice(keywords.length)} CASCADE`;
}

export function createSql({ sql }: DatabaseObject): string {
  return restorable(sql);
}

/** The statement names the table itself, so that one which has another name in the copy is closed too. */
export function rowSecuritySql(dialect: Dialect, { name, table }: ObjectRef): string {
  return `ALTER TABLE ${dialect.table(table as TableRef)} ${name === 'forced' ? 'FORCE' : 'ENABLE'} ROW LEVEL SECURITY`;
}

export function bareRowsSql(dialect: Dialect, table: DatabaseObject): string[] {
  if (!/^\d+$/.test(table.state ?? '')) return [];
  const name = dialect.table(table);
  return [`DELETE FROM ONLY ${name}`, `INSERT INTO ${name} SELECT FROM generate_series(1, ${table.state})`];
}

export function canChangeInPlace(from: DatabaseObject, to: DatabaseObject): boolean {
  return to.settings?.[SHAPE] !== undefined && from.settings?.[SHAPE] === to.settings[SHAPE];
}

/** Gives the existing object of its name this definition, and keeps its grants and all that uses it. */
export function changeSql(object: DatabaseObject): string {
  const sql = createSql(object);
  if (object.kind === 'extension') return sql.replace(/^CREATE( EXTENSION (?:"[^"]*"|[^" ])+)/, 'ALTER$1 SET');
  if (object.kind !== 'sequence') return sql.replace(/^CREATE/, 'CREATE OR REPLACE');
  // Its present position may lie outside the new bounds.
  return `${sql.replace(/^CREATE (UNLOGGED )?/, 'ALTER ')}${object.state === undefined ? '' : ' RESTART'}`;
}

/** A view with the right columns and no other use, which stands in while the functions of a cycle are made. */
export function standInSql(dialect: Dialect, view: DatabaseObject): string {
  return `CREATE VIEW ${dialect.table(view)} AS SELECT ${view.settings?.[SHAPE] ?? ''}`;
}

function settingsWith(prefix: string, object: DatabaseObject | undefined): [name: string, value: string][] {
  return Object.entries(object?.settings ?? {}).flatMap(([key, value]): [string, string][] =>
    key.startsWith(prefix) ? [[key.slice(prefix.length), value]] : [],
  );
}

export function hasUnvalidatedChecks(domain: DatabaseObject): boolean {
  return settingsWith(UNVALIDATED_CHECK, domain).length > 0;
}

/** Such checks are off while rows are loaded, since the source's rows need not meet them. */
export function unvalidatedChecksSql(dialect: Dialect, domain: DatabaseObject, action: 'ADD' | 'DROP'): string[] {
  return settingsWith(UNVALIDATED_CHECK, domain).map(
    ([name, check]) =>
      `ALTER DOMAIN ${dialect.table(domain)} ${action} CONSTRAINT ${doubleQuoted(name)} ${action === 'ADD' ? restorable(check) : ''}`,
  );
}

/** Gives an object its comments. `present` is the object as it stands, unless it was just made. */
export function commentsSql(dialect: Dialect, object: DatabaseObject, present?: DatabaseObject): string[] {
  const wanted = object.settings ?? {};
  // An extension comes with a comment of its own, as does the schema that every database has.
  const hasOwn = object.kind === 'extension' || (object.kind === 'schema' && object.name === 'public');
  const had = present?.settings ?? (hasOwn ? { [COMMENT]: '' } : {});
  return Object.keys({ ...had, ...wanted }).flatMap((key) => {
    const [text, name] = [wanted[key], dialect.table(object)];
    const isCheck = key.startsWith(CONSTRAINT_COMMENT);
    const check = key.slice(CONSTRAINT_COMMENT.length);
    const isRemade = isCheck && UNVALIDATED_CHECK + check in had;
    if (!key.startsWith(COMMENT) || text === (isRemade ? undefined : had[key])) return [];
    const target = isCheck
      ? `CONSTRAINT ${doubleQuoted(check)} ON DOMAIN ${name}`
      : key === COMMENT
        ? targetOf(dialect, object)
        : `COLUMN ${name}.${doubleQuoted(key.slice(COLUMN_COMMENT.length))}`;
    return `COMMENT ON ${target} IS ${text === undefined ? 'NULL' : textLiteral(text)}`;
  });
}

/**
 * Puts a sequence at the source's position. With `onlyForward`, one that is further along stays. The ALTER gives the
 * sequence new storage, and only because of that does a rollback undo the `setval`.
 */
export function positionSql(dialect: Dialect, sequence: DatabaseObject, onlyForward: boolean): string[] {
  const [, last, isCalled] = /^(-?\d+) (true|false)$/.exec(sequence.state ?? '') ?? [];
  if (last === undefined) return [];
  const name = dialect.table(sequence);
  const set = `SELECT setval(${textLiteral(name)}, ${last}, ${isCalled})`;
  if (!onlyForward) return [`ALTER SEQUENCE ${name} RESTART`, set];
  const sign = sequence.sql.includes(' INCREMENT -') ? '-' : '';
  const keepsPosition = `ALTER SEQUENCE ${name} ${sequence.sql.endsWith('NO CYCLE') ? 'NO ' : ''}CYCLE`;
  return [
    keepsPosition,
    `${set} FROM ${name} WHERE (${sign}last_value::numeric, is_called) < (${sign}(${last}), ${isCalled})`,
  ];
}
