/** Those that describe tables take the tables' ids as $1, and run with only pg_catalog on the search path. */
import type { Query } from '../../kit/sql/records.ts';
import { collationName } from './objects/spelling.ts';
import { FIRST_USER_OID } from './user-types.ts';

/** Puts ids in the place of $1, for a query that is sent together with others. */
export function withIds<Row>(sql: Query<Row>, oids: number[]): Query<Row> {
  return sql.replaceAll(/\$1\b/g, `'{${oids.join()}}'::oid[]`);
}

const OWN_SCHEMA = "n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'";

const inExtension = (catalog: string, id: string): string =>
  `EXISTS (SELECT FROM pg_depend WHERE classid = '${catalog}'::regclass AND objid = ${id} AND deptype = 'e')`;

const HAS_NO_COLUMNS =
  'NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)';

/** The table `c` has no columns, and neither partitions nor a parent. */
export const IS_BARE_TABLE = `relkind = 'r' AND ${HAS_NO_COLUMNS} AND c.oid NOT IN (SELECT inhrelid FROM pg_inherits)`;

const rowsOf = (table: string): string =>
  `CASE WHEN ${table}.reltuples > 0 THEN ${table}.reltuples::float8
    ELSE coalesce(nullif(pg_stat_get_live_tuples(${table}.oid), 0), greatest(${table}.relpages, 0) * 50.0)::float8 END`;

export const columnNames = (table: string, numbers: string): string =>
  `ARRAY(SELECT attname::text FROM unnest(${numbers}) WITH ORDINALITY k(number, place)
    JOIN pg_attribute ON attrelid = ${table} AND attnum = number ORDER BY place)`;

/**
 * Whether a sequence is one column's counter, and so a part of its table: the column owns it, draws on it plainly, and
 * shares it with nothing but its own partitions. Any other sequence is an object of its own.
 */
export function isCounterSequence(id: string): string {
  return `EXISTS (SELECT FROM pg_depend owner WHERE owner.classid = 'pg_class'::regclass AND owner.objid = ${id} AND owner.refclassid = owner.classid
    AND (owner.deptype = 'i' OR owner.deptype = 'a' AND (
      SELECT bool_or(ad.adrelid = owner.refobjid) AND bool_and(CASE
          WHEN ad.adrelid <> owner.refobjid THEN pg_partition_root(ad.adrelid) IS NOT DISTINCT FROM owner.refobjid
          WHEN ad.adnum <> owner.refobjsubid OR ad.adbin::text LIKE '%{VAR %' THEN false
          ELSE pg_get_expr(ad.adbin, 0) = 'nextval(''' || replace(${id}::regclass::text, '''', '''''') || '''::regclass)' END)
      FROM pg_depend draw JOIN pg_attrdef ad ON (ad.tableoid, ad.oid) = (draw.classid, draw.objid)
      WHERE draw.refclassid = owner.classid AND draw.refobjid = ${id})))`;
}

export interface RelationRow {
  oid: number;
  schema: string;
  name: string;
  /** `pg_class.relkind`, or `x` for a partition, `e` for what belongs to an extension and `z` for a table without columns. */
  kind: string;
  /** For a partition: the partitioned table at the top. */
  root: number | null;
  /** It inherits from a table, or one inherits from it. */
  inherits: boolean;
  /** Row security applies to this login. */
  hidesRows: boolean;
  readable: boolean;
  rows: number;
  comment: string | null;
  options: string | null;
}

export const RELATIONS: Query<RelationRow> = `
  SELECT c.oid, n.nspname AS schema, c.relname AS name, has_table_privilege(c.oid, 'SELECT') AS readable,
    CASE WHEN c.relispartition THEN pg_partition_root(c.oid)::oid END AS root,
    c.relkind = 'r' AND NOT c.relispartition AND (c.relhassubclass OR c.oid IN (SELECT inhrelid FROM pg_inherits)) AS inherits,
    c.relrowsecurity AND row_security_active(c.oid) AS "hidesRows",
    CASE WHEN ${inExtension('pg_class', 'c.oid')} THEN 'e' WHEN c.relispartition THEN 'x' WHEN ${HAS_NO_COLUMNS} THEN 'z' ELSE c.relkind::text END AS kind,
    CASE WHEN c.relkind = 'p' THEN (SELECT coalesce(sum(${rowsOf('p')}), 0) FROM pg_inherits JOIN pg_class p ON p.oid = inhrelid WHERE inhparent = c.oid)
      ELSE ${rowsOf('c')} END AS rows,
    d.description AS comment, CASE WHEN c.relkind = 'r' THEN '(' || array_to_string(c.reloptions, ', ') || ')' END AS options
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
  WHERE ${OWN_SCHEMA} AND c.relkind IN ('r', 'p', 'v', 'm', 'f') ORDER BY n.nspname, c.relname`;

/** Every relation's name, and for an index or a sequence the table that it goes with. */
export const NAMES: Query<NameRow> = `
  SELECT c.oid, nspname AS schema, relname AS name, relkind::text AS kind, coalesce(indrelid, refobjid) AS table
  FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_index ON indexrelid = c.oid
  LEFT JOIN pg_depend ON relkind = 'S' AND classid = 'pg_class'::regclass AND objid = c.oid AND refclassid = classid AND deptype IN ('a', 'i')
  WHERE ${OWN_SCHEMA}`;

export interface NameRow {
  oid: number;
  schema: string;
  name: string;
  kind: string;
  table: number | null;
}

/** `more` is a further condition on the tables without columns. */
export const tablesNotCopied = (more = 'true'): string => `
  SELECT 'Tables without columns' AS kind, relname AS name FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE relkind = 'r' AND ${OWN_SCHEMA} AND ${HAS_NO_COLUMNS} AND ${more}
  UNION ALL
  SELECT 'Relations of an unknown kind', relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE relkind <> ALL('{r,i,S,t,v,m,c,f,p,I}') AND ${OWN_SCHEMA}`;

export const LOOSE_OBJECTS = `
  SELECT DISTINCT 'Routines' AS kind, p.proname AS name FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
  WHERE p.oid >= ${FIRST_USER_OID} AND ${OWN_SCHEMA}
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = p.oid AND deptype IN ('e', 'i'))
  UNION ALL
  SELECT 'Sequences that no column uses', relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE relkind = 'S' AND ${OWN_SCHEMA}
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('e', 'i'))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND refobjid = c.oid)
  UNION ALL ${tablesNotCopied()}
  ORDER BY 1, 2`;

/** Where a currency has cents, as the C locale's does, amounts in SQL are then spelt as the destination reads them. */
export const SETTINGS: Query<SettingsRow> = `
  SELECT getdatabaseencoding()::text AS encoding, digits AS "moneyDigits", CASE WHEN digits = 2 THEN set_config('lc_monetary', 'C', true) END
  FROM scale(0::money::numeric) digits`;

export interface SettingsRow {
  encoding: string;
  moneyDigits: number;
}

export interface ColumnRow {
  table: number;
  number: number;
  name: string;
  type: number;
  /** For the type of a table's rows, or an array of them: that table. */
  rowsOf: number | null;
  /** The table declares it, and does not only inherit it. */
  isLocal: boolean;
  native: string;
  nullable: boolean;
  expression: string | null;
  /** `s` for stored, `v` for virtual, or empty. */
  generated: string;
  /** The name of its NOT NULL constraint, from version 18 on. */
  notNull: string | null;
  inheritsNotNull: boolean;
  /** `a` for always, `d` for by default, or empty. */
  identity: string;
  collation: string | null;
  comment: string | null;
}

export const COLUMNS: Query<ColumnRow> = `
  SELECT attrelid AS table, attnum AS number, attname AS name, atttypid AS type, format_type(atttypid, atttypmod) AS native,
    attislocal AS "isLocal", (SELECT nullif(typrelid, 0) FROM pg_type WHERE oid = coalesce(nullif(t.typelem, 0), t.oid)) AS "rowsOf",
    NOT attnotnull OR convalidated IS FALSE AS nullable, conname AS "notNull", conislocal IS FALSE AS "inheritsNotNull",
    pg_get_expr(adbin, adrelid) AS expression, attgenerated::text AS generated,
    attidentity::text AS identity, description AS comment,
    CASE WHEN attcollation <> t.typcollation THEN ${collationName('attcollation')} END AS collation
  FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
  LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  LEFT JOIN pg_constraint ON conrelid = attrelid AND contype = 'n' AND conkey[1] = attnum
  LEFT JOIN pg_description ON objoid = attrelid AND classoid = 'pg_class'::regclass AND objsubid = attnum
  WHERE attrelid = ANY($1) AND attnum > 0 AND NOT attisdropped ORDER BY attrelid, attnum`;

export interface IndexRow {
  table: number;
  name: string;
  primary: boolean;
  unique: boolean;
  constraint: boolean;
  /** It is over whole columns and all rows, so other vendors have its like. */
  plain: boolean;
  columns: string[];
  descending: boolean[];
  sql: string;
}

export const INDEXES: Query<IndexRow> = `
  SELECT indrelid AS table, c.relname AS name, indisprimary AS primary, indisunique AS unique, k.oid IS NOT NULL AS constraint,
    indexprs IS NULL AND indpred IS NULL AND NOT indisexclusion AND amname IN ('btree', 'hash') AS plain,
    ${columnNames('indrelid', 'indkey[0:indnkeyatts - 1]')} AS columns,
    ARRAY(SELECT option & 1 = 1 FROM unnest(indoption) option) AS descending,
    coalesce(pg_get_constraintdef(k.oid), substr(pg_get_indexdef(indexrelid), 1 + length(format('CREATE %sINDEX %I ON %s%s ',
      CASE WHEN indisunique THEN 'UNIQUE ' END, c.relname, CASE WHEN c.relkind = 'I' THEN 'ONLY ' END, indrelid::regclass)))) AS sql
  FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = c.relam
  LEFT JOIN pg_constraint k ON conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u', 'x')
  WHERE indrelid = ANY($1) AND indisvalid ORDER BY indexrelid`;

export interface ConstraintRow {
  table: number;
  name: string;
  valid: boolean;
  /** The table declares it, and does not only inherit it. */
  isLocal: boolean;
  noInherit: boolean;
  /** These two are null before version 18. */
  enforced: boolean | null;
  period: boolean | null;
  /** For a check. */
  expression: string | null;
  columns: string[];
  parentSchema: string;
  parentName: string;
  parentColumns: string[];
  onDelete: string;
  onUpdate: string;
  onDeleteColumns: string[];
  deferrable: 'IMMEDIATE' | 'DEFERRED' | null;
  matchFull: boolean;
}

export const CONSTRAINTS: Query<ConstraintRow> = `
  SELECT conrelid AS table, conname AS name, convalidated AS valid, conislocal AS "isLocal", connoinherit AS "noInherit", pg_get_expr(conbin, conrelid) AS expression,
    (fields ->> 'conenforced')::boolean AS enforced, (fields ->> 'conperiod')::boolean AS period,
    ${columnNames('conrelid', 'conkey')} AS columns, ${columnNames('confrelid', 'confkey')} AS "parentColumns",
    ${columnNames('conrelid', "translate(fields ->> 'confdelsetcols', '[]', '{}')::int2[]")} AS "onDeleteColumns",
    nspname AS "parentSchema", relname AS "parentName", confdeltype::text AS "onDelete", confupdtype::text AS "onUpdate",
    CASE WHEN condeferred THEN 'DEFERRED' WHEN condeferrable THEN 'IMMEDIATE' END AS deferrable, confmatchtype = 'f' AS "matchFull"
  FROM pg_constraint k CROSS JOIN to_jsonb(k) fields LEFT JOIN pg_class p ON p.oid = confrelid LEFT JOIN pg_namespace n ON n.oid = p.relnamespace
  WHERE conrelid = ANY($1) AND contype IN ('c', 'f') AND conparentid = 0 ORDER BY k.oid`;

export interface UseRow {
  table: number;
  /** 0 for a check or an index. */
  column: number;
  catalog: string;
  oid: number;
  extension: string | null;
  schema: string | null;
}

/** The database's own objects that columns, defaults, checks and indexes use. */
export const USES: Query<UseRow> = `
  SELECT part.table, greatest(part.column, d.objsubid) AS column, d.refclassid::regclass::text AS catalog, d.refobjid AS oid,
    e.extname AS extension, (SELECT nspname FROM pg_namespace WHERE oid = e.extnamespace) AS schema
  FROM (SELECT 'pg_attrdef'::regclass, oid, adrelid, adnum FROM pg_attrdef
    UNION ALL SELECT 'pg_constraint'::regclass, oid, conrelid, 0 FROM pg_constraint
    UNION ALL SELECT 'pg_class'::regclass, indexrelid, indrelid, 0 FROM pg_index
    UNION ALL SELECT 'pg_class'::regclass, oid, oid, 0 FROM pg_class) part(classid, objid, "table", "column")
  JOIN pg_depend d USING (classid, objid)
  LEFT JOIN pg_depend x ON x.classid = d.refclassid AND x.objid = d.refobjid AND x.deptype = 'e'
  LEFT JOIN pg_extension e ON e.oid = x.refobjid
  WHERE part.table = ANY($1) AND d.refobjid >= ${FIRST_USER_OID}
    AND d.refclassid = ANY('{pg_proc,pg_operator,pg_type,pg_collation,pg_opclass,pg_ts_config}'::regclass[])`;

export interface SequenceRow {
  table: number;
  column: number;
  schema: string;
  name: string;
  /** Its name as a default spells it. */
  reference: string;
  /** The table's name in SQL, if the login may read the column. */
  tableName: string | null;
  /** It serves this column alone. */
  owned: boolean;
  type: string;
  cache: string;
  step: string;
  start: string;
  /** Null before its first use. */
  last: string | null;
  readable: boolean;
  options: string;
}

export const SEQUENCES: Query<SequenceRow> = `
  SELECT uses.table, uses.column, nspname AS schema, relname AS name, seqrelid::regclass::text AS reference,
    CASE WHEN has_column_privilege(uses.table, uses.column::int2, 'SELECT') THEN uses.table::regclass::text END AS "tableName",
    EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = seqrelid AND refobjid = uses.table AND refobjsubid = uses.column)
      AND ${isCounterSequence('seqrelid')} AS owned,
    seqtypid::regtype::text AS type, seqcache AS cache,
    seqincrement AS step, seqstart AS start, has_sequence_privilege(seqrelid, 'SELECT') AS readable,
    CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END AS last,
    format('INCREMENT %s MINVALUE %s MAXVALUE %s %s', seqincrement, seqmin, seqmax, CASE WHEN seqcycle THEN 'CYCLE' ELSE 'NO CYCLE' END) AS options
  FROM (SELECT refobjid, adrelid, adnum FROM pg_attrdef a JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = a.oid AND refclassid = 'pg_class'::regclass
    UNION SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
  ) uses(sequence, "table", "column")
  JOIN pg_sequence ON seqrelid = uses.sequence JOIN pg_class c ON c.oid = seqrelid JOIN pg_namespace n ON n.oid = relnamespace
  WHERE uses.table = ANY($1)`;

export interface LayoutRow {
  table: number;
  unlogged: boolean;
  partitionKey: string | null;
  /** For a partition: which rows it takes. */
  bound: string | null;
  parents: number[];
}

export const LAYOUTS: Query<LayoutRow> = `
  SELECT oid AS table, relpersistence = 'u' AS unlogged, CASE relkind WHEN 'p' THEN pg_get_partkeydef(oid) END AS "partitionKey",
    pg_get_expr(relpartbound, oid) AS bound, ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = oid ORDER BY inhseqno) AS parents
  FROM pg_class WHERE oid = ANY($1) AND (relpersistence = 'u' OR relkind = 'p' OR oid IN (SELECT inhrelid FROM pg_inherits))`;

export interface AttachedRow {
  /** The narrowest request for objects with which it is carried. Null if it never is. */
  carriedWith?: 'needed' | 'all' | null;
  table: number;
  kind: string;
  name: string;
}

export const ATTACHED: Query<AttachedRow> = `
  SELECT tgrelid AS table, 'Triggers' AS kind, tgname AS name, 'all' AS "carriedWith" FROM pg_trigger WHERE tgrelid = ANY($1) AND NOT tgisinternal
  UNION ALL SELECT polrelid, 'Row security policies', polname, 'all' FROM pg_policy WHERE polrelid = ANY($1)
  UNION ALL SELECT ev_class, 'Rules', rulename, 'all' FROM pg_rewrite WHERE ev_class = ANY($1) AND rulename <> '_RETURN'
  UNION ALL SELECT inhparent, CASE WHEN relispartition THEN 'Partitions' ELSE 'Inheritance links' END, relname,
      CASE WHEN inhrelid = ANY($1) THEN 'needed' END
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid WHERE inhparent = ANY($1)
  UNION ALL SELECT stxrelid, 'Extended statistics', stxname, 'all' FROM pg_statistic_ext WHERE stxrelid = ANY($1)
  UNION ALL SELECT conrelid, 'NO INHERIT clauses', conname, CASE contype WHEN 'c' THEN 'needed' END
    FROM pg_constraint WHERE conrelid = ANY($1) AND connoinherit AND contype IN ('c', 'n')
  UNION ALL SELECT indrelid, 'CLUSTER marks', relname, 'all' FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = ANY($1) AND indisclustered
  UNION ALL SELECT c.oid, 'Table settings', setting, scope FROM pg_class c, LATERAL (VALUES
      (CASE WHEN relpersistence = 'u' THEN 'UNLOGGED' END, 'needed'), (CASE WHEN relreplident <> 'd' THEN 'REPLICA IDENTITY' END, 'all'),
      (CASE WHEN relrowsecurity THEN 'ROW LEVEL SECURITY' END, 'all'), (CASE WHEN reltablespace <> 0 THEN 'TABLESPACE' END, NULL),
      (CASE WHEN reloftype <> 0 THEN 'OF ' || reloftype::regtype END, 'all'),
      ((SELECT 'USING ' || amname FROM pg_am WHERE oid = relam AND amname <> 'heap'), NULL)) s(setting, scope)
    WHERE c.oid = ANY($1) AND relkind IN ('r', 'p') AND setting IS NOT NULL
  UNION ALL SELECT attrelid, 'Storage and statistics settings for columns', attname, 'all' FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = ANY($1) AND attnum > 0 AND (attstorage <> typstorage OR attstattarget >= 0 OR attoptions::text LIKE '%n_distinct%'
      OR CASE WHEN attlen < 0 THEN to_jsonb(a) ->> 'attcompression' <> '' END)
  ORDER BY 1, 2, 3`;
