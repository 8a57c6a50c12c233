/** https://docs.oracle.com/en/database/oracle/oracle-database/19/refrn/static-data-dictionary-views.html */
import type { TableRef } from '../../../../src-shared/schema.ts';
import { singleQuoted } from '../../kit/sql/dialect.ts';

export const OWN = "SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA')";

/** A list may have 1,000 items. Callers pick their rows out of the whole schema's when there are more. */
function among(column: string, tables: TableRef[]): string {
  return tables.length > 1000 ? '1 = 1' : `${column} IN (${tables.map(({ name }) => singleQuoted(name)).join(', ')})`;
}

export interface ObjectRow {
  name: string;
  type: string;
}

/** What shares the tables' name space. A materialized view is listed as a table too. */
export const OBJECTS = `
  SELECT object_name AS "name", object_type AS "type" FROM all_objects
  WHERE owner = ${OWN} AND generated = 'N' AND secondary = 'N' AND object_name NOT LIKE 'BIN$%'
    AND object_type IN ('VIEW', 'MATERIALIZED VIEW', 'SEQUENCE', 'SYNONYM', 'PROCEDURE', 'FUNCTION', 'PACKAGE', 'TYPE')
  UNION ALL SELECT table_name, 'OBJECT TABLE' FROM all_object_tables WHERE owner = ${OWN} AND nested = 'NO'
  ORDER BY 1`;

export interface TableRow {
  name: string;
  estimate: string | null;
  temporary: 'Y' | 'N';
}

/** DROPPED is not tested: it may be NULL for a partitioned table, and the view has no dropped ones. */
export const TABLES = `
  SELECT table_name AS "name", num_rows AS "estimate", temporary AS "temporary" FROM all_tables
  WHERE owner = ${OWN} AND nested = 'NO' AND secondary = 'N' AND NVL(iot_type, 'IOT') = 'IOT'
    AND table_name NOT LIKE 'MLOG$%' AND table_name NOT LIKE 'RUPD$%'
  ORDER BY table_name`;

export interface ColumnRow {
  table: string;
  name: string;
  type: string;
  precision: string | null;
  scale: string | null;
  characters: string;
  bytes: string;
  unit: string | null;
  nullable: 'Y' | 'N';
  virtual: 'YES' | 'NO';
  onNull: 'YES' | 'NO';
  comment: string | null;
  /** The default, or a virtual column's formula. */
  sql: string | null;
}

/** Invisible columns are the user's too, and come last. */
export const columnsSql = (tables: TableRef[]): string => `
  SELECT c.table_name AS "table", c.column_name AS "name", c.data_type AS "type", c.data_precision AS "precision",
    c.data_scale AS "scale", c.char_length AS "characters", c.data_length AS "bytes", c.char_used AS "unit",
    c.nullable AS "nullable", c.virtual_column AS "virtual", c.default_on_null AS "onNull", m.comments AS "comment",
    c.data_default AS "sql"
  FROM all_tab_cols c
  LEFT JOIN all_col_comments m ON m.owner = c.owner AND m.table_name = c.table_name AND m.column_name = c.column_name
  WHERE c.owner = ${OWN} AND c.user_generated = 'YES' AND ${among('c.table_name', tables)}
  ORDER BY c.table_name, c.column_id NULLS LAST, c.internal_column_id`;

export const commentsSql = (tables: TableRef[]): string => `
  SELECT table_name AS "table", comments AS "comment" FROM all_tab_comments
  WHERE owner = ${OWN} AND comments IS NOT NULL AND ${among('table_name', tables)}`;

export interface CounterRow {
  table: string;
  name: string;
  kind: 'ALWAYS' | 'BY DEFAULT';
  /** E.g. `START WITH: 1, INCREMENT BY: 1, …`. */
  options: string;
  /** The first value that is not handed out or cached. NULL if the login may not see the sequence. */
  next: string | null;
}

export const countersSql = (tables: TableRef[]): string => `
  SELECT i.table_name AS "table", i.column_name AS "name", i.generation_type AS "kind", i.identity_options AS "options",
    s.last_number AS "next"
  FROM all_tab_identity_cols i LEFT JOIN all_sequences s ON s.sequence_owner = i.owner AND s.sequence_name = i.sequence_name
  WHERE i.owner = ${OWN} AND ${among('i.table_name', tables)}`;

export interface ConstraintRow {
  table: string;
  name: string;
  type: 'P' | 'U' | 'C';
  status: 'ENABLED' | 'DISABLED';
  validated: 'VALIDATED' | 'NOT VALIDATED';
  generated: 'USER NAME' | 'GENERATED NAME';
  deferrable: 'DEFERRABLE' | 'NOT DEFERRABLE';
  deferred: 'DEFERRED' | 'IMMEDIATE';
  index: string | null;
  column: string | null;
  sql: string | null;
}

export const constraintsSql = (tables: TableRef[]): string => `
  SELECT c.table_name AS "table", c.constraint_name AS "name", c.constraint_type AS "type", c.status AS "status",
    c.validated AS "validated", c.generated AS "generated", c.deferrable AS "deferrable", c.deferred AS "deferred",
    c.index_name AS "index", k.column_name AS "column", c.search_condition AS "sql"
  FROM all_constraints c LEFT JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
  WHERE c.owner = ${OWN} AND c.constraint_type IN ('P', 'U', 'C') AND ${among('c.table_name', tables)}
  ORDER BY c.table_name, c.constraint_name, k.position`;

export interface ForeignKeyRow extends Omit<ConstraintRow, 'type' | 'index' | 'sql'> {
  onDelete: 'NO ACTION' | 'CASCADE' | 'SET NULL';
  column: string;
  /** Both are NULL for the session's schema. */
  schema: string | null;
  parentSchema: string | null;
  parent: string;
  parentColumn: string;
}

/** With the keys by which other schemas refer to this one, as far as the login can see their tables. */
export const FOREIGN_KEYS = `
  SELECT NULLIF(c.owner, ${OWN}) AS "schema", c.table_name AS "table", c.constraint_name AS "name", c.status AS "status", c.validated AS "validated",
    c.generated AS "generated", c.delete_rule AS "onDelete", c.deferrable AS "deferrable", c.deferred AS "deferred",
    k.column_name AS "column", NULLIF(p.owner, ${OWN}) AS "parentSchema", p.table_name AS "parent", p.column_name AS "parentColumn"
  FROM all_constraints c
  JOIN all_cons_columns k ON k.owner = c.owner AND k.constraint_name = c.constraint_name
  JOIN all_cons_columns p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name AND p.position = k.position
  WHERE ${OWN} IN (c.owner, c.r_owner) AND c.constraint_type = 'R'
  ORDER BY c.owner, c.table_name, c.constraint_name, k.position`;

export interface IndexRow {
  table: string;
  name: string;
  type: string;
  uniqueness: 'UNIQUE' | 'NONUNIQUE';
  column: string;
  order: 'ASC' | 'DESC';
  /** A descending column is an expression too: its quoted name. */
  sql: string | null;
}

export const indexesSql = (tables: TableRef[]): string => `
  SELECT i.table_name AS "table", i.index_name AS "name", i.index_type AS "type", i.uniqueness AS "uniqueness",
    k.column_name AS "column", k.descend AS "order", e.column_expression AS "sql"
  FROM all_indexes i
  JOIN all_ind_columns k ON k.index_owner = i.owner AND k.index_name = i.index_name
  LEFT JOIN all_ind_expressions e ON e.index_owner = k.index_owner AND e.index_name = k.index_name AND e.column_position = k.column_position
  WHERE i.table_owner = ${OWN} AND i.index_type <> 'LOB' AND ${among('i.table_name', tables)}
  ORDER BY i.table_name, i.index_name, k.column_position`;

export const KEY_NAMES = `
  SELECT table_name AS "table", index_name AS "name" FROM all_indexes WHERE owner = ${OWN}
  UNION SELECT table_name, constraint_name FROM all_constraints WHERE owner = ${OWN} AND constraint_type <> 'C'`;

export type TriggerLine = { name: string; status: string; line: string | null };

/** A trigger has no lines if it is another schema's, or if the login may not see them. */
export const triggersSql = (tables: TableRef[]): string => `
  SELECT t.table_name AS "table", t.trigger_name AS "name", t.status AS "status", s.text AS "line"
  FROM all_triggers t
  LEFT JOIN all_source s ON s.owner = t.owner AND s.owner = t.table_owner AND s.name = t.trigger_name AND s.type = 'TRIGGER'
  WHERE t.table_owner = ${OWN} AND ${among('t.table_name', tables)} ORDER BY t.table_name, t.trigger_name, s.line`;

/** The ALL_ views show only the owner all of a table's grants. The DBA_ ones take SELECT_CATALOG_ROLE. */
export function grantsSql(tables: TableRef[], views: 'all' | 'dba'): string {
  const where = `${views === 'all' ? 'table_schema' : 'owner'} = ${OWN} AND grantee <> USER AND ${among('table_name', tables)}`;
  return `
    SELECT table_name AS "table", grantee AS "grantee", privilege AS "privilege", grantable AS "grantable", NULL AS "column"
    FROM ${views}_tab_privs WHERE ${where}
    UNION SELECT table_name, grantee, privilege, grantable, column_name FROM ${views}_col_privs WHERE ${where}`;
}

/** A view of things that belong to tables, and its columns for the schema, the table and the thing's name. */
export type Belongings = [view: string, schema: string, table: string, name: string];

export const belongingsSql = (tables: TableRef[], [view, schema, table, name]: Belongings): string => `
  SELECT DISTINCT ${table} AS "table", ${name} AS "name" FROM ${view} WHERE ${schema} = ${OWN} AND ${among(table, tables)}`;

export const viewsSql = (tables: TableRef[]): string => `
  SELECT referenced_name AS "table", name AS "name" FROM all_dependencies
  WHERE owner = ${OWN} AND type = 'VIEW' AND referenced_owner = owner AND referenced_type = 'TABLE' AND ${among('referenced_name', tables)}`;

/** It takes SELECT_CATALOG_ROLE. */
export const HOLDERS = `
  SELECT DISTINCT 'session ' || s.sid || ' (user ' || s.username || ', ' || s.program || ', ' || LOWER(s.status) || ')'
  FROM v$locked_object l JOIN v$session s ON s.sid = l.session_id JOIN all_objects o ON o.object_id = l.object_id
  WHERE o.owner = ${OWN} AND SUBSTR(o.object_name, 1, 11) <> '_dataportal' AND s.sid <> SYS_CONTEXT('USERENV', 'SID')`;
