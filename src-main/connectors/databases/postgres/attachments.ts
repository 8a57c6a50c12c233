/** What hangs on a table or a view, as the statements that would give it to a new one of the same name. */
import { isCounterSequence } from './catalog-queries.ts';
import { ifPresent } from './objects/spelling.ts';

export interface Attachment {
  oid: number;
  /** As a `DatabaseObject` has them. Null for what a copy does not take from its source, such as a grant. */
  kind: string | null;
  name: string;
  sql: string;
  /** The statement that takes a setting or a comment away. */
  undo: string | null;
  /** The column, or the index, constraint or sequence, without which it makes no sense. */
  column: string | null;
  part: string | null;
  /** The run stops if the new table lacks that part. */
  needsPart: boolean;
}

/** Starts the name of the setting that makes a sequence belong to a column. */
export const SEQUENCE_OWNER = 'owner of sequence ';

const role = (oid: string): string => `CASE ${oid} WHEN 0 THEN 'PUBLIC' ELSE ${oid}::regrole::text END`;
export const GRANTEE = `${role('grantee')} || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END`;

/** One part of the query. Each field is SQL, in which `c` is the relation's row and `name` its name. */
interface Part {
  /** Lower places come first. */
  place: number;
  kind?: string;
  name?: string;
  sql: string;
  undo?: string;
  column?: string;
  part?: string;
  from: string;
}

const alter = (clause: string, ...values: string[]): string =>
  `format('ALTER TABLE %s ${clause}', ${['name', ...values].join(', ')})`;
const alterOnly = (clause: string, ...values: string[]): string => alter(clause, ...values).replace('%s', 'ONLY %s');

/** A further statement, if the row `o` has a comment. `target` spells what follows COMMENT ON. */
const comment = (target: string): string =>
  `(SELECT format('; COMMENT ON %s IS %L', ${target}, description) FROM pg_description WHERE (classoid, objoid, objsubid) = (o.tableoid, o.oid, 0))`;

const firing = (column: string): string =>
  `CASE ${column} WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END`;

/** The trigger of the partitioned table that the trigger `o` is a partition's copy of. */
const PARENT_TRIGGER = `pg_depend JOIN pg_trigger p ON (p.tableoid, p.oid) = (refclassid, refobjid) AND deptype = 'P' AND (classid, objid) = (o.tableoid, o.oid)`;
const OWNED_SEQUENCES = `pg_depend JOIN pg_class o ON o.oid = objid AND o.relkind = 'S' AND classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = c.oid`;
const INDEXES = 'pg_index JOIN pg_class o ON o.oid = indexrelid AND indrelid = c.oid AND indisvalid';
const STATISTICS_NAME = "format('%s.%I', stxnamespace::regnamespace, stxname)";
const IS_TABLE = "c.relkind IN ('r', 'p')";

const storage = (column: string): string =>
  `'STORAGE ' || CASE ${column} WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END`;

const OWNERS_AND_GRANTS: Part[] = [
  {
    place: 0,
    sql: `format('REVOKE ALL ON %s FROM %s', name, ${role('grantee')})`,
    from: `FROM (SELECT DISTINCT grantee FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r' AND grantee <> defaclrole
      AND pg_get_userbyid(defaclrole) = current_user) defaults`,
  },
  {
    place: 1,
    sql: alter('OWNER TO %s', 'relowner::regrole'),
    from: 'WHERE pg_get_userbyid(relowner) <> current_user',
  },
  {
    place: 2,
    sql: `format('GRANT %s ON %s TO %s', privilege_type, name, ${GRANTEE})`,
    from: 'FROM aclexplode(relacl) WHERE grantee <> relowner',
  },
  {
    place: 2,
    sql: `format('GRANT %s (%I) ON %s TO %s', privilege_type, attname, name, ${GRANTEE})`,
    column: 'attname',
    from: 'FROM pg_attribute, aclexplode(attacl) WHERE attrelid = c.oid AND NOT attisdropped',
  },
  {
    place: 2,
    sql: `format('GRANT %s ON SEQUENCE %s TO %s', privilege_type, o.oid::regclass, ${GRANTEE})`,
    part: 'o.relname',
    from: `FROM ${OWNED_SEQUENCES}, aclexplode(o.relacl) WHERE grantee <> o.relowner`,
  },
  {
    place: 6,
    sql: alter('SET TABLESPACE %I', 'spcname'),
    from: 'FROM pg_tablespace WHERE oid = reltablespace',
  },
  {
    place: 6,
    sql: "format('ALTER INDEX %s SET TABLESPACE %I', indexrelid::regclass, spcname)",
    part: 'o.relname',
    from: `FROM ${INDEXES} JOIN pg_tablespace s ON s.oid = o.reltablespace`,
  },
];

/** `target` spells what follows COMMENT ON, for the rows `o` whose names are in the column `own`. */
const commentOn = (what: string, own: string, target: string, rows: string): Part => ({
  place: 5,
  kind: 'comment',
  name: `'${what} ' || ${own}`,
  sql: `format('COMMENT ON %s IS %L', ${target}, description)`,
  undo: `format('COMMENT ON %s IS NULL', ${target})`,
  part: `CASE WHEN ${IS_TABLE} THEN ${own} END`,
  from: `FROM ${rows} JOIN pg_description d ON (d.classoid, d.objoid, d.objsubid) = (o.tableoid, o.oid, 0)`,
});

const CARRIED: Part[] = [
  {
    place: 3,
    kind: 'trigger',
    name: 'tgname',
    sql: `concat(pg_get_triggerdef(oid), CASE WHEN tgenabled <> 'O' THEN '; ' || ${alter('%s TRIGGER %I', firing('tgenabled'), 'tgname')} END,
      ${comment("format('TRIGGER %I ON %s', tgname, name)")})`,
    from: `FROM pg_trigger o WHERE tgrelid = c.oid AND NOT tgisinternal AND NOT EXISTS (SELECT FROM ${PARENT_TRIGGER})`,
  },
  {
    place: 3,
    kind: 'rule',
    name: 'rulename',
    sql: `concat(rtrim(pg_get_ruledef(oid), ';'), CASE WHEN ev_enabled <> 'O' THEN '; ' || ${alter('%s RULE %I', firing('ev_enabled'), 'rulename')} END,
      ${comment("format('RULE %I ON %s', rulename, name)")})`,
    from: "FROM pg_rewrite o WHERE ev_class = c.oid AND rulename <> '_RETURN'",
  },
  {
    place: 3,
    kind: 'policy',
    name: 'polname',
    sql: `concat(format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', polname, name, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
        CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
        (SELECT string_agg(${role('role')}, ', ') FROM unnest(polroles) role)),
      ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')',
      ${comment("format('POLICY %I ON %s', polname, name)")})`,
    from: 'FROM pg_policy o WHERE polrelid = c.oid',
  },
  {
    place: 4,
    kind: 'row security',
    name: 'state',
    sql: alter('%s ROW LEVEL SECURITY', 'turn_on'),
    undo: alter('%s ROW LEVEL SECURITY', 'turn_off'),
    from: `FROM (VALUES ('enabled', 'ENABLE', 'DISABLE', relrowsecurity), ('forced', 'FORCE', 'NO FORCE', relforcerowsecurity))
      s(state, turn_on, turn_off, is_on) WHERE is_on`,
  },
  {
    place: 4,
    kind: 'index',
    name: 'o.relname',
    sql: `concat(pg_get_indexdef(indexrelid), ${comment("'INDEX ' || indexrelid::regclass")})`,
    from: `FROM ${INDEXES} WHERE c.relkind = 'm'`,
  },
  {
    place: 4,
    kind: 'statistics',
    name: 'stxname',
    sql: `concat(pg_get_statisticsobjdef(o.oid), ${comment(`'STATISTICS ' || ${STATISTICS_NAME}`)},
      format('; ALTER STATISTICS %s SET STATISTICS ', ${STATISTICS_NAME}) || nullif(${ifPresent('o', 'stxstattarget')}, '-1'))`,
    from: 'FROM pg_statistic_ext o WHERE stxrelid = c.oid',
  },
  commentOn('index', 'o.relname', "'INDEX ' || indexrelid::regclass", `${INDEXES} AND ${IS_TABLE}`),
  commentOn(
    'sequence',
    'o.relname',
    "'SEQUENCE ' || o.oid::regclass",
    `${OWNED_SEQUENCES} AND ${isCounterSequence('o.oid')}`,
  ),
  commentOn(
    'constraint',
    'conname',
    "format('CONSTRAINT %I ON %s', conname, name)",
    'pg_constraint o JOIN pg_class own ON own.oid = conrelid AND conrelid = c.oid',
  ),
  {
    place: 6,
    kind: 'setting',
    name: "what || ' of column ' || attname",
    sql: alterOnly('ALTER %I SET %s', 'attname', 'setting'),
    undo: alterOnly('ALTER %I %s', 'attname', 'undo'),
    column: 'attname',
    from: `FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid, LATERAL (VALUES
        ('statistics', CASE WHEN attstattarget >= 0 THEN 'STATISTICS ' || attstattarget END, 'SET STATISTICS -1'),
        ('options', (SELECT '(' || string_agg(option, ', ') || ')' FROM unnest(attoptions) option WHERE option LIKE 'n_distinct%'), 'RESET (n_distinct, n_distinct_inherited)'),
        ('storage', CASE WHEN attstorage <> typstorage THEN ${storage('attstorage')} END, 'SET ' || ${storage('typstorage')}),
        ('compression', CASE WHEN attlen = -1 THEN CASE ${ifPresent('a', 'attcompression')} WHEN 'p' THEN 'COMPRESSION pglz' WHEN 'l' THEN 'COMPRESSION lz4' END END, 'SET COMPRESSION default')
      ) s(what, setting, undo) WHERE attrelid = c.oid AND attnum > 0 AND c.relkind <> 'v' AND setting IS NOT NULL`,
  },
  {
    place: 6,
    kind: 'setting',
    name: "'default of column ' || attname",
    sql: alter('ALTER %I SET DEFAULT %s', 'attname', 'pg_get_expr(adbin, adrelid)'),
    undo: alter('ALTER %I DROP DEFAULT', 'attname'),
    from: "FROM pg_attrdef JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE adrelid = c.oid AND c.relkind = 'v'",
  },
  {
    place: 6,
    kind: 'setting',
    name: 'what',
    sql: alterOnly('%s', 'setting'),
    undo: alterOnly('%s', 'undo'),
    from: `FROM (VALUES
        ('replica identity', 'REPLICA IDENTITY ' || CASE WHEN ${IS_TABLE} THEN CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END END, 'REPLICA IDENTITY DEFAULT'),
        ('type', 'OF ' || nullif(reloftype, 0)::regtype, 'NOT OF')
      ) s(what, setting, undo) WHERE setting IS NOT NULL`,
  },
  {
    place: 6,
    kind: 'setting',
    name: "'toast.' || split_part(option, '=', 1)",
    sql: alter('SET (toast.%s)', 'option'),
    undo: alter('RESET (toast.%s)', "split_part(option, '=', 1)"),
    from: 'FROM pg_class t, unnest(t.reloptions) option WHERE t.oid = c.reltoastrelid',
  },
  {
    place: 6,
    kind: 'setting',
    name: "'state of trigger ' || o.tgname",
    sql: alter('%s TRIGGER %I', firing('o.tgenabled'), 'o.tgname'),
    from: `FROM pg_trigger o WHERE tgrelid = c.oid AND EXISTS (SELECT FROM ${PARENT_TRIGGER} WHERE p.tgenabled <> o.tgenabled)`,
  },
  {
    place: 6,
    kind: 'setting',
    name: `'${SEQUENCE_OWNER}' || o.relname`,
    sql: "format('ALTER SEQUENCE %s OWNED BY %s.%I', o.oid::regclass, name, attname)",
    undo: "format('ALTER SEQUENCE %s OWNED BY NONE', o.oid::regclass)",
    column: 'attname',
    from: `FROM ${OWNED_SEQUENCES} JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid) WHERE NOT ${isCounterSequence('o.oid')}`,
  },
  {
    place: 6,
    kind: 'setting',
    name: "format('statistics of column %s of index %s', attnum, o.relname)",
    sql: "format('ALTER INDEX %s ALTER %s SET STATISTICS %s', indexrelid::regclass, attnum, attstattarget)",
    undo: "format('ALTER INDEX %s ALTER %s SET STATISTICS -1', indexrelid::regclass, attnum)",
    part: 'o.relname',
    from: `FROM ${INDEXES} JOIN pg_attribute ON attrelid = indexrelid WHERE attstattarget >= 0`,
  },
  {
    place: 6,
    kind: 'setting',
    name: "'clustering'",
    sql: alter('CLUSTER ON %I', 'o.relname'),
    undo: alter('SET WITHOUT CLUSTER'),
    part: 'o.relname',
    from: `FROM ${INDEXES} WHERE indisclustered`,
  },
  {
    place: 7,
    kind: 'setting',
    name: "'replica identity'",
    sql: alterOnly('REPLICA IDENTITY USING INDEX %I', 'o.relname'),
    undo: alterOnly('REPLICA IDENTITY DEFAULT'),
    part: 'o.relname',
    from: `FROM ${INDEXES} WHERE indisreplident`,
  },
];

/** Extended statistics have a name in their schema, which the old table's must give up, and an owner of their own. */
const AROUND_STATISTICS: Part[] = [
  { place: 3, sql: `'DROP STATISTICS IF EXISTS ' || ${STATISTICS_NAME}` },
  { place: 5, sql: `format('ALTER STATISTICS %s OWNER TO %s', ${STATISTICS_NAME}, stxowner::regrole)` },
].map((part) => ({
  ...part,
  kind: 'statistics',
  name: 'stxname',
  from: 'FROM pg_statistic_ext WHERE stxrelid = c.oid',
}));

const VIEW_COMMENTS: Part = {
  place: 5,
  kind: 'comment',
  name: "''",
  sql: `format('COMMENT ON %s IS %L', coalesce('COLUMN ' || name || '.' || quote_ident(attname),
    CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW ' ELSE 'VIEW ' END || name), description)`,
  from: `FROM pg_description LEFT JOIN pg_attribute ON (attrelid, attnum) = (objoid, objsubid)
    WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND relkind IN ('v', 'm')`,
};

function queryOf(parts: Part[]): string {
  const selects = parts.map(
    ({ place, kind, name = "''", sql, undo = 'NULL', column = 'NULL', part = 'NULL', from }) => {
      const texts = [kind ? `'${kind}'` : 'NULL', name, sql, undo, column, part];
      return `SELECT ${place}, ARRAY[${texts.join(', ')}]::text[] ${from}`;
    },
  );
  return `
    SELECT c.oid, a[1] AS kind, a[2] AS name, a[3] AS sql, a[4] AS undo, a[5] AS column, a[6] AS part, place = 7 AS "needsPart"
    FROM pg_class c, LATERAL (SELECT c.oid::regclass::text) n(name), LATERAL (${selects.join('\nUNION ALL ')}) found(place, a)
    WHERE c.oid = ANY($1) ORDER BY place, c.oid, a[2]`;
}

/** Gives an `Attachment` for all that hangs on the relations $1: owner, grants, triggers, policies, rules and tuning. */
export const ATTACHMENTS = queryOf([...OWNERS_AND_GRANTS, ...CARRIED, ...AROUND_STATISTICS, VIEW_COMMENTS]);

/** Only those that a copy takes from its source. */
export const CARRIED_ATTACHMENTS = queryOf(CARRIED);
