/**
 * A large object is stored apart from the row that holds its number, and outlives it. A copy carries the content. In
 * PostgreSQL it makes new objects, lists them in a table of its own, and unlinks each once no column refers to it.
 * https://www.postgresql.org/docs/current/largeobjects.html
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, tableLabel } from '../../../../src-shared/schema.ts';
import type { StageRequest } from '../../../engine/destination.ts';
import { listed, partOf } from '../../../engine/notes.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { Relation } from '../../kit/sql/reading.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { checked, typeSql } from './ddl.ts';
import type { PgSession } from './session.ts';
import { hasLateDefault } from './staged-member.ts';

/** Ends the name of a table that lists the objects which runs have made. */
export const OBJECT_LIST = '_objects';
/** A pattern for the names of those tables. */
export const OBJECT_LISTS = `^${STAGING_PREFIX}.*${OBJECT_LIST}$`;

/** Unlinking an object takes one of the server's lock slots. */
const PER_TRANSACTION = 500;

const OBJECTS = 'SELECT oid FROM pg_catalog.pg_largeobject_metadata';

/** Only `oid`, and a domain over it, is an unsigned integer in PostgreSQL. */
const isOid = ({ type }: Column): boolean => type.kind === 'integer' && Boolean(type.unsigned);

/** Makes each column that holds the number of some large object stand for the contents. `session` is in the snapshot. */
export async function findLargeObjects(
  session: PgSession,
  relations: Relation[],
  isOwnVendor: boolean,
): Promise<Note[]> {
  const notes: Note[] = [];
  for (const { table, from } of relations) {
    for (const column of table.columns.filter(isOid)) {
      const sql = `SELECT FROM ${from} WHERE EXISTS (${OBJECTS}) AND ${doubleQuoted(column.name)} IN (${OBJECTS}) LIMIT 1`;
      const mayRead = from.startsWith('(') || (await isReadable(session, from, column));
      const holdsSome = mayRead && (await session.rowsAsUser(sql)).length > 0;
      // The extension `lo` has a domain for just this purpose.
      if (!holdsSome && !/(^|\.)lo$/.test(column.native)) continue;
      const fallback = column.default && { kind: 'expression' };
      Object.assign(column, {
        type: { kind: 'binary' },
        largeObject: true,
        opaque: true,
        default: fallback,
        counter: undefined,
      });
      const heading = "Large objects arrive under new numbers, and belong to the destination's login";
      if (isOwnVendor)
        notes.push(listed('caution', heading, partOf(tableLabel(table), column.name), tableLabel(table)));
    }
  }
  return notes;
}

/** A column that the login may not read can still be left out of the transfer. */
function isReadable(session: PgSession, from: string, { name }: Column): Promise<boolean> {
  return session.holds("SELECT has_column_privilege($1::text, $2::text, 'SELECT')", from.replace(/^ONLY /, ''), name);
}

/** A table as its rows are first loaded, with contents in the place of numbers. */
export function withContents(table: Table, { merge }: StageRequest): Table {
  const key = table.columns.find(({ name, largeObject }) => largeObject && merge?.key?.includes(name));
  if (key) {
    const message = advised`"${key.name}" holds large objects, which get new numbers, so it cannot be the key. ${remedy('Choose another', { option: 'key' })}.`;
    throw new DataPortalError('usage', message);
  }
  const loaded = (column: Column): Column => ({
    ...column,
    native: 'bytea',
    default: undefined,
    defaultSql: undefined,
  });
  return { ...table, columns: table.columns.map((column) => (column.largeObject ? loaded(column) : column)) };
}

/** Turns a staged table's contents into objects, which `list` is made to name. To be run as one transaction. */
export function storeObjectsSql(table: Table, staged: string, list: string, isUnlogged: boolean): string[] {
  const columns = table.columns.filter(({ largeObject }) => largeObject);
  if (columns.length === 0) return [];
  return [
    `CREATE ${isUnlogged ? 'UNLOGGED ' : ''}TABLE ${list} (id oid PRIMARY KEY)`,
    ...columns.flatMap((column) => {
      const name = doubleQuoted(column.name);
      const fallback =
        column.defaultSql === undefined || hasLateDefault(column, table)
          ? ''
          : `, ALTER ${name} SET DEFAULT (${checked(column.defaultSql)})`;
      return [
        `ALTER TABLE ${staged} ALTER ${name} TYPE ${typeSql(column)} USING pg_catalog.lo_from_bytea(0, ${name})${fallback}`,
        `INSERT INTO ${list} SELECT ${name} FROM ${staged} WHERE ${name} IS NOT NULL`,
      ];
    }),
  ];
}

/** Every column of the database that could refer to an object. */
const HOLDERS = `
  WITH RECURSIVE types(id) AS (SELECT 'oid'::regtype::oid UNION SELECT oid FROM pg_type JOIN types ON id IN (typbasetype, typelem))
  SELECT format(CASE typcategory WHEN 'A' THEN 'SELECT unnest(%I)::oid FROM ONLY %s' ELSE 'SELECT %I::oid FROM ONLY %s' END, attname, c.oid::regclass) AS sql
  FROM pg_attribute JOIN types ON id = atttypid JOIN pg_type t ON t.oid = id JOIN pg_class c ON c.oid = attrelid JOIN pg_namespace n ON n.oid = relnamespace
  WHERE attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'm') AND relispopulated AND nspname !~ '^pg_' AND nspname <> 'information_schema'
    AND relname !~ '${OBJECT_LISTS}'`;

/** Unlinks the listed objects that no column refers to. It fails, and keeps them, if a column cannot be read whole. */
export async function freeLargeObjects(session: PgSession, [list, ...others]: string[]): Promise<void> {
  if (list === undefined) return;
  const setup = "SET LOCAL lock_timeout = '10s'; SET LOCAL row_security = off";
  for (const other of others)
    await session.run(setup, `INSERT INTO ${list} TABLE ${other} ON CONFLICT DO NOTHING`, `DROP TABLE ${other}`);
  const holders = await session.column(HOLDERS);
  const unused = await session.column<number>(`${setup}; ${[`TABLE ${list}`, ...holders].join(' EXCEPT ')}`);
  for (const some of inGroups(unused, PER_TRANSACTION)) {
    const ids = `'{${some.join()}}'::oid[]`;
    await session.run(
      setup,
      `SELECT lo_unlink(oid) FROM pg_largeobject_metadata WHERE oid = ANY(${ids})`,
      `DELETE FROM ${list} WHERE id = ANY(${ids})`,
    );
  }
  if ((await session.rows(`SELECT FROM ${list} LIMIT 1`)).length === 0) await session.run(setup, `DROP TABLE ${list}`);
}
