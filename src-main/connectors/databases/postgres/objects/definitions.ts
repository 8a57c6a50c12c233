/**
 * For each kind of object, a query that spells its definition from the catalog. Each runs with
 * only pg_catalog on the search path. https://www.postgresql.org/docs/current/sql-commands.html
 */
import { BARE_TABLE } from './kinds.ts';
import { ROUTINE_DEFINITIONS } from './routine-definitions.ts';
import { type DefinitionQuery, collationName, fullName, options } from './spelling.ts';
import { TYPE_DEFINITIONS } from './type-definitions.ts';

export interface DefinitionRow {
  id: string;
  /** Null for an object that was dropped meanwhile. */
  sql: string | null;
  /** What must stay the same for the object to be changed in place. Null if it never can be. */
  shape: string | null;
  state: string | null;
}

/** Stands for a state that only a query on the object itself can tell. */
export const READABLE = 'readable';

const VIEW_QUERY =
  "concat(' WITH (' || array_to_string(reloptions, ', ') || ')', ' AS', E'\\n', rtrim(pg_get_viewdef(o.oid), ';'))";

const DEFINITIONS: DefinitionQuery[] = [
  ...TYPE_DEFINITIONS,
  ...ROUTINE_DEFINITIONS,
  { kinds: ['schema'], from: 'pg_namespace o', sql: "format('CREATE SCHEMA %I', nspname)" },
  {
    kinds: ['extension'],
    from: 'pg_extension o',
    sql: "format('CREATE EXTENSION %I SCHEMA %s', extname, extnamespace::regnamespace)",
    shape: "''",
  },
  {
    kinds: ['sequence'],
    from: 'pg_class o JOIN pg_sequence ON seqrelid = o.oid',
    sql: `format('CREATE %sSEQUENCE %s AS %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %sCYCLE',
      CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END, o.oid::regclass, seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache,
      CASE WHEN NOT seqcycle THEN 'NO ' END)`,
    shape: 'relpersistence',
    state: `CASE WHEN has_sequence_privilege(o.oid, 'SELECT') THEN '${READABLE}'
      WHEN has_sequence_privilege(o.oid, 'USAGE') THEN pg_sequence_last_value(o.oid) || ' true' END`,
  },
  {
    kinds: ['view'],
    from: 'pg_class o',
    sql: `'CREATE VIEW ' || o.oid::regclass || ${VIEW_QUERY}`,
    shape: `coalesce((SELECT string_agg(concat('NULL::', format_type(atttypid, atttypmod),
        ' COLLATE ' || ${collationName('attcollation')}, ' AS ', quote_ident(attname)), ', ' ORDER BY attnum)
      FROM pg_attribute WHERE attrelid = o.oid), '')`,
  },
  {
    kinds: ['materialized view'],
    from: 'pg_class o',
    sql: `'CREATE MATERIALIZED VIEW ' || o.oid::regclass || ${VIEW_QUERY} || E'\\nWITH NO DATA'`,
    state: "CASE WHEN relispopulated THEN 'WITH DATA' ELSE 'WITH NO DATA' END",
  },
  {
    kinds: [BARE_TABLE],
    from: 'pg_class o',
    sql: "format('CREATE TABLE %s ()', o.oid::regclass)",
    state: `CASE WHEN has_table_privilege(o.oid, 'SELECT') AND NOT row_security_active(o.oid) THEN '${READABLE}' END`,
  },
  {
    kinds: ['conversion'],
    from: 'pg_conversion o',
    sql: `format('CREATE %sCONVERSION %s FOR %L TO %L FROM %s', CASE WHEN condefault THEN 'DEFAULT ' END, ${fullName('connamespace', 'conname')},
      pg_encoding_to_char(conforencoding), pg_encoding_to_char(contoencoding), conproc)`,
  },
  {
    kinds: ['text search parser'],
    from: 'pg_ts_parser o',
    sql: `format('CREATE TEXT SEARCH PARSER %s (%s)', ${fullName('prsnamespace', 'prsname')}, ${options({
      START: 'prsstart',
      GETTOKEN: 'prstoken',
      END: 'prsend',
      LEXTYPES: 'prslextype',
      HEADLINE: 'nullif(prsheadline, 0)::regproc',
    })})`,
  },
  {
    kinds: ['text search template'],
    from: 'pg_ts_template o',
    sql: `format('CREATE TEXT SEARCH TEMPLATE %s (%s)', ${fullName('tmplnamespace', 'tmplname')},
      ${options({ INIT: 'nullif(tmplinit, 0)::regproc', LEXIZE: 'tmpllexize' })})`,
  },
  {
    kinds: ['text search dictionary'],
    from: 'pg_ts_dict o JOIN pg_ts_template t ON t.oid = dicttemplate',
    sql: `format('CREATE TEXT SEARCH DICTIONARY %s (TEMPLATE = %s%s)', o.oid::regdictionary, ${fullName('tmplnamespace', 'tmplname')}, ', ' || dictinitoption)`,
  },
  {
    kinds: ['text search configuration'],
    from: 'pg_ts_config o JOIN pg_ts_parser p ON p.oid = cfgparser',
    sql: `concat(format('CREATE TEXT SEARCH CONFIGURATION %s (PARSER = %s)', o.oid::regconfig, ${fullName('prsnamespace', 'prsname')}),
      (SELECT string_agg(format(E';\\nALTER TEXT SEARCH CONFIGURATION %s ADD MAPPING FOR %I WITH %s', o.oid::regconfig, alias, dictionaries), '' ORDER BY tokid)
        FROM ts_token_type(cfgparser) JOIN (SELECT maptokentype, string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno) AS dictionaries
          FROM pg_ts_config_map WHERE mapcfg = o.oid GROUP BY 1) mapping ON maptokentype = tokid))`,
  },
];

export function hasDefinition({ kind }: { kind: string }): boolean {
  return DEFINITIONS.some(({ kinds }) => kinds.includes(kind));
}

const oidArray = (objects: { oid: number }[]): string => `'{${objects.map(({ oid }) => oid).join()}}'::oid[]`;

/** Gives a `DefinitionRow` for each object. It asks only the catalogs that hold some of them. */
export function definitionsSql(objects: { kind: string; oid: number }[]): string {
  const queries = DEFINITIONS.flatMap(({ kinds, from, sql, shape = 'NULL', state = 'NULL' }) => {
    const some = objects.filter(({ kind }) => kinds.includes(kind));
    if (some.length === 0) return [];
    return `SELECT o.tableoid || ':' || o.oid AS id, (${sql}) COLLATE "C" AS sql, (${shape})::text COLLATE "C" AS shape, (${state})::text AS state
      FROM ${from} WHERE o.oid = ANY(${oidArray(some)})`;
  });
  return queries.join('\nUNION ALL ');
}

export interface SettingRow {
  id: string;
  /** The key of the object's `settings` that holds the text. */
  setting: string;
  text: string;
}

/** The keys of an object's `settings`. */
export const SHAPE = 'shape';
export const COMMENT = 'comment';
export const UNVALIDATED_CHECK = 'unvalidated check ';
export const COLUMN_COMMENT = 'comment on column ';
export const CONSTRAINT_COMMENT = 'comment on constraint ';

/** The comments on some objects and on their columns and checks, and the checks of domains that are not valid. */
export function settingsSql(objects: { oid: number }[]): string {
  return `
    SELECT class || ':' || oid AS id, setting, description AS text FROM (
      SELECT classoid, objoid, '${COMMENT}', description FROM pg_description WHERE objsubid = 0
      UNION ALL SELECT CASE relkind WHEN 'c' THEN 'pg_type'::regclass::oid ELSE classoid END, CASE relkind WHEN 'c' THEN reltype ELSE objoid END,
          '${COLUMN_COMMENT}' || attname, description
        FROM pg_description JOIN pg_class c ON (c.tableoid, c.oid) = (classoid, objoid) JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
        WHERE relkind IN ('c', 'v', 'm')
      UNION ALL SELECT 'pg_type'::regclass::oid, contypid, '${CONSTRAINT_COMMENT}' || conname, description
        FROM pg_description JOIN pg_constraint k ON (k.tableoid, k.oid) = (classoid, objoid)
      UNION ALL SELECT 'pg_type'::regclass::oid, contypid, '${UNVALIDATED_CHECK}' || conname, pg_get_constraintdef(oid) FROM pg_constraint
        WHERE contypid = ANY(${oidArray(objects)}) AND NOT convalidated
    ) found(class, oid, setting, description) WHERE oid = ANY(${oidArray(objects)}) ORDER BY 2`;
}
