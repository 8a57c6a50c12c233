/**
 * An extension marks the tables, rows and sequences that hold its users' data rather than its own. Each such row is
 * one object, so that rows which others added at the destination stay theirs.
 * https://www.postgresql.org/docs/current/extend-extensions.html#EXTEND-EXTENSIONS-CONFIG-TABLES
 */
import { textLiteral } from '../dialect.ts';

export interface ConfiguredRelation {
  extension: string;
  schema: string;
  name: string;
  /** Its name in SQL. */
  sql: string;
  isSequence: boolean;
  readable: boolean;
  /** A WHERE clause that chooses the users' rows, or empty. */
  condition: string;
  /** The primary key's columns, in SQL. */
  key: string | null;
}

/** Takes the extensions' ids as $1. */
export const CONFIGURED_RELATIONS = `
  SELECT extname AS extension, nspname AS schema, relname AS name, c.oid::regclass::text AS sql, relkind = 'S' AS "isSequence",
    has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE') AND NOT row_security_active(c.oid) AS readable, condition,
    (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY(conkey)
      WHERE conrelid = c.oid AND contype = 'p') AS key
  FROM pg_extension e, unnest(extconfig, extcondition) WITH ORDINALITY config(id, condition, place)
  JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace WHERE e.oid = ANY($1) ORDER BY e.oid, place`;

export interface ConfigurationRow {
  key: string;
  sql: string;
  undo: string | null;
}

/** Gives a `ConfigurationRow` for each of the users' rows. */
export function configurationRowsSql({ sql, isSequence, condition, key }: ConfiguredRelation): string {
  const name = textLiteral(sql);
  if (isSequence) {
    return `SELECT 'position' AS key, format('ALTER SEQUENCE %s RESTART %s', ${name}, last_value + is_called::int * seqincrement) AS sql, NULL AS undo
      FROM ${sql} JOIN pg_sequence ON seqrelid = ${name}::regclass WHERE is_called OR last_value <> seqstart`;
  }
  const identity = key === null ? 'md5(ROW(r.*)::text)' : `ROW(${key})::text`;
  return `SELECT DISTINCT btrim(${identity}, '()') AS key,
      format('INSERT INTO %1$s OVERRIDING SYSTEM VALUE SELECT (%2$L::%1$s).*', ${name}, ROW(r.*)::text) AS sql,
      format('DELETE FROM %s r WHERE %s = %L', ${name}, ${textLiteral(identity)}, ${identity}) AS undo
    FROM (SELECT * FROM ${sql} ${condition}) r ORDER BY 1`;
}
