/**
 * The objects of a database, and which uses which. The server records a dependency between two rows of its catalog,
 * such as a column's default and an array type. Here each row counts as the object that it is a part of.
 * https://www.postgresql.org/docs/current/catalog-pg-depend.html
 */
import { groupBy } from '../../../kit/sql/group.ts';
import { IS_BARE_TABLE, isCounterSequence } from '../catalog-queries.ts';
import type { PgSession } from '../session.ts';
import { FIRST_USER_OID } from '../user-types.ts';
import { BARE_TABLE } from './kinds.ts';

/** An object in the catalog. Tables and partitions are among them, with the kind `table`. */
export interface CatalogObject {
  /** The ids of its catalog and of its row. */
  id: string;
  oid: number;
  kind: string;
  schema: string | null;
  name: string;
  signature: string | null;
  /** The id of the table or view that it hangs on. For a partition, that of the partitioned table at the top. */
  table: string | null;
}

export interface Dependency {
  /** An object's id, or the server's description of something that is none of these objects. */
  user: string;
  used: string;
  /** It uses a type, which for a table or view is the type of its rows. */
  isByType: boolean;
  columns: string[] | null;
}

export const STANDARD_SCHEMA_COMMENT = 'standard public schema';

const named = (catalog: string, kind: string, prefix: string, signature = 'NULL', rest = ''): string =>
  `SELECT tableoid, oid, ${kind}, ${prefix}namespace, ${prefix}name, ${signature}, NULL FROM ${catalog} ${rest}`;
const global = (catalog: string, kind: string, name: string): string =>
  `SELECT tableoid, oid, '${kind}', 0, ${name}, NULL, NULL FROM ${catalog}`;
const method = (column: string): string => `(SELECT amname::text FROM pg_am a WHERE a.oid = ${column})`;

const CANDIDATES = [
  `SELECT tableoid, oid, CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'S' THEN 'sequence'
      WHEN 'f' THEN 'foreign table' ELSE CASE WHEN ${IS_BARE_TABLE} THEN '${BARE_TABLE}' ELSE 'table' END END, relnamespace, relname::text, NULL::text, CASE WHEN relispartition THEN pg_partition_root(oid)::oid END
    FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'f') OR relkind = 'S' AND NOT ${isCounterSequence('c.oid')}`,
  `SELECT i.tableoid, i.oid, 'index', 0, i.relname, NULL, indrelid FROM pg_index JOIN pg_class i ON i.oid = indexrelid
    JOIN pg_class c ON c.oid = indrelid WHERE c.relkind = 'm' AND indisvalid`,
  named('pg_type', "CASE typtype WHEN 'd' THEN 'domain' ELSE 'type' END", 'typ', 'NULL', 'WHERE typisdefined'),
  named(
    'pg_proc',
    "CASE prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END",
    'pro',
    'oidvectortypes(proargtypes)',
  ),
  named(
    'pg_operator',
    "'operator'",
    'opr',
    "concat(coalesce(nullif(oprleft, 0)::regtype::text, 'NONE'), ', ', coalesce(nullif(oprright, 0)::regtype::text, 'NONE'))",
    'WHERE oprcode <> 0',
  ),
  named('pg_opfamily', "'operator family'", 'opf', method('opfmethod')),
  named('pg_opclass', "'operator class'", 'opc', method('opcmethod')),
  named('pg_collation', "'collation'", 'coll'),
  named('pg_conversion', "'conversion'", 'con'),
  named('pg_ts_parser', "'text search parser'", 'prs'),
  named('pg_ts_template', "'text search template'", 'tmpl'),
  named('pg_ts_dict', "'text search dictionary'", 'dict'),
  named('pg_ts_config', "'text search configuration'", 'cfg'),
  "SELECT tableoid, oid, 'statistics', stxnamespace, stxname, NULL, stxrelid FROM pg_statistic_ext",
  "SELECT tableoid, oid, 'trigger', 0, tgname, NULL, tgrelid FROM pg_trigger WHERE NOT tgisinternal",
  "SELECT tableoid, oid, 'rule', 0, rulename, NULL, ev_class FROM pg_rewrite",
  "SELECT tableoid, oid, 'policy', 0, polname, NULL, polrelid FROM pg_policy",
  global('pg_cast', 'cast', "format('%s AS %s', castsource::regtype, casttarget::regtype)"),
  global('pg_extension', 'extension', 'extname'),
  `${global('pg_namespace', 'schema', 'nspname')} WHERE nspname !~ '^pg_'
    AND (nspname <> 'public' OR obj_description(oid, 'pg_namespace') IS DISTINCT FROM '${STANDARD_SCHEMA_COMMENT}')`,
].join('\n    UNION ALL ');

const classes = (names: string): string => `ANY('{${names}}'::regclass[])`;

/** One row, with the objects and the dependencies as JSON. The session must have only pg_catalog on its search path. */
export const GRAPH = `
  WITH RECURSIVE own AS (
    SELECT * FROM (${CANDIDATES}) c(class, oid, kind, namespace, name, signature, "table")
    WHERE (oid >= ${FIRST_USER_OID} OR kind = 'schema' AND name = 'public')
      AND namespace NOT IN (SELECT oid FROM pg_namespace WHERE nspname ~ '^pg_' OR nspname = 'information_schema')
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = class AND objid = oid AND objsubid = 0 AND deptype IN ('e', 'i', 'P'))
  ), object AS (
    SELECT class || ':' || oid AS id, * FROM own WHERE "table" IS NULL OR "table" IN (SELECT oid FROM own WHERE class = 'pg_class'::regclass)
  ), part(class, oid, id, kind) AS (
    SELECT class, oid, id, kind FROM object WHERE (kind, name) <> ('schema', 'public')
    UNION SELECT classid, objid, id, kind FROM part JOIN pg_depend ON refclassid = class AND refobjid = oid
    WHERE (deptype IN ('e', 'i', 'P') OR deptype = 'a' AND (kind = 'extension' AND refclassid = 'pg_class'::regclass
        OR classid = ${classes('pg_class,pg_attrdef,pg_constraint')} OR refclassid = 'pg_opfamily'::regclass))
      AND classid || ':' || objid NOT IN (SELECT id FROM object)
  ), dependency AS (
    SELECT coalesce(a.id, pg_describe_object(classid, objid, 0)) AS user, b.id AS used, bool_or(refclassid = 'pg_type'::regclass) AS "isByType",
      array_agg(DISTINCT attname) FILTER (WHERE attname IS NOT NULL) AS columns
    FROM pg_depend JOIN part b ON (b.class, b.oid) = (refclassid, refobjid) LEFT JOIN part a ON (a.class, a.oid) = (classid, objid)
    LEFT JOIN pg_attribute ON refobjsubid > 0 AND b.id = refclassid::oid || ':' || refobjid AND attrelid = refobjid AND attnum = refobjsubid
    WHERE deptype IN ('n', 'a') AND a.id IS DISTINCT FROM b.id
      AND (refclassid = 'pg_type'::regclass OR (a.kind, b.kind) IS DISTINCT FROM ('table', 'table'))
      AND (a.kind, b.kind) IS DISTINCT FROM ('sequence', 'table')
    GROUP BY 1, 2
  )
  SELECT (SELECT json_agg(json_build_array(id, kind, (SELECT nspname FROM pg_namespace n WHERE n.oid = namespace), name, signature,
      'pg_class'::regclass::oid || ':' || "table") ORDER BY oid) FROM object) AS objects,
    (SELECT json_agg(dependency ORDER BY "user", used) FROM dependency) AS dependencies`;

export interface GraphRow {
  objects: [string, string, string | null, string, string | null, string | null][] | null;
  dependencies: Dependency[] | null;
}

/** All that can be reached from some items, with the items themselves. */
export function closureOf<Item>(items: Iterable<Item>, next: (item: Item) => Item[]): Set<Item> {
  const found = new Set(items);
  for (const item of found) for (const other of next(item)) found.add(other);
  return found;
}

export class Graph {
  /** The oldest first. */
  readonly objects: CatalogObject[];
  /** The dependencies that lead from an object to what it uses, and to it from what uses it. */
  readonly from: (id: string) => Dependency[];
  readonly to: (id: string) => Dependency[];
  private readonly byId: Map<string, CatalogObject>;

  constructor(row?: GraphRow) {
    this.objects = (row?.objects ?? []).map(([id, kind, schema, name, signature, table]) => {
      return { id, oid: Number(id.split(':')[1]), kind, schema, name, signature, table };
    });
    this.byId = new Map(this.objects.map((object) => [object.id, object]));
    this.from = groupBy(row?.dependencies ?? [], ({ user }) => user);
    this.to = groupBy(row?.dependencies ?? [], ({ used }) => used);
  }

  static async read(session: PgSession): Promise<Graph> {
    return new Graph(await session.row<GraphRow>(GRAPH));
  }

  find(id: string | null | undefined): CatalogObject | undefined {
    return this.byId.get(id ?? '');
  }

  usedBy({ id }: CatalogObject): CatalogObject[] {
    return this.from(id).flatMap(({ used }) => this.find(used) ?? []);
  }

  usersOf({ id }: CatalogObject): CatalogObject[] {
    return this.to(id).flatMap(({ user }) => this.find(user) ?? []);
  }

  /** A partition's table, or the object itself. */
  rootOf(object: CatalogObject): CatalogObject {
    return (isTable(object) && this.find(object.table)) || object;
  }
}

export function isTable({ kind, table }: CatalogObject): boolean {
  return kind === 'table' || (kind === 'foreign table' && table !== null);
}
