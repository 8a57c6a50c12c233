export interface Attachment {
  oid: number;
  sql: string;
  /** The column, or the index, constraint or sequence, without which it makes no sense. */
  column: string | null;
  part: string | null;
  /** The run stops if the new table lacks that part. */
  needsPart: boolean;
}

const ROLE = (oid: string): string => `CASE ${oid} WHEN 0 THEN 'PUBLIC' ELSE ${oid}::regrole::text END`;
const GRANTEE = `${ROLE('grantee')} || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END`;

/** Statements that give a new relation of the same name an old one's owner, grants, triggers, policies, rules and tuning. */
export const ATTACHMENTS = `
  SELECT c.oid, a.sql, a.column, a.part, a.place = 7 AS "needsPart" FROM pg_class c, LATERAL (SELECT c.oid::regclass::text) n(name), LATERAL (
    SELECT 0, format('REVOKE ALL ON %s FROM %s', name, ${ROLE('grantee')}), NULL, NULL
      FROM (SELECT DISTINCT grantee FROM pg_default_acl, aclexplode(defaclacl) WHERE defaclobjtype = 'r' AND grantee <> defaclrole
        AND pg_get_userbyid(defaclrole) = current_user) defaults
    UNION ALL SELECT 1, format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole), NULL, NULL WHERE pg_get_userbyid(relowner) <> current_user
    UNION ALL SELECT 2, format('GRANT %s ON %s TO %s', privilege_type, name, ${GRANTEE}), NULL, NULL FROM aclexplode(relacl) WHERE grantee <> relowner
    UNION ALL SELECT 2, format('GRANT %s (%I) ON %s TO %s', privilege_type, attname, name, ${GRANTEE}), attname::text, NULL
      FROM pg_attribute, aclexplode(attacl) WHERE attrelid = c.oid AND NOT attisdropped
    UNION ALL SELECT 2, format('GRANT %s ON SEQUENCE %s TO %s', privilege_type, s.oid::regclass, ${GRANTEE}), NULL, s.relname::text
      FROM pg_depend JOIN pg_class s ON s.oid = objid AND s.relkind = 'S', aclexplode(s.relacl)
      WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = c.oid AND grantee <> s.relowner
    UNION ALL SELECT 3, concat(pg_get_triggerdef(oid), CASE WHEN tgenabled <> 'O' THEN format('; ALTER TABLE %s %s TRIGGER %I', name,
        CASE tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, tgname) END), NULL, NULL
      FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal
    UNION ALL SELECT 3, pg_get_ruledef(oid), NULL, NULL FROM pg_rewrite WHERE ev_class = c.oid AND rulename <> '_RETURN'
    UNION ALL SELECT 3, format('CREATE POLICY %I ON %s AS %s FOR %s TO %s %s %s', polname, name,
        CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
        CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
        (SELECT string_agg(${ROLE('role')}, ', ') FROM unnest(polroles) role),
        'USING (' || pg_get_expr(polqual, polrelid) || ')', 'WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')'), NULL, NULL
      FROM pg_policy WHERE polrelid = c.oid
    UNION ALL SELECT 4, format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', name), NULL, NULL WHERE relrowsecurity
    UNION ALL SELECT 4, format('ALTER TABLE %s FORCE ROW LEVEL SECURITY', name), NULL, NULL WHERE relforcerowsecurity
    UNION ALL SELECT 5, pg_get_indexdef(indexrelid), NULL, NULL FROM pg_index WHERE indrelid = c.oid AND relkind = 'm'
    UNION ALL SELECT 5, format('COMMENT ON %sVIEW %s IS %L', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, name, description), NULL, NULL
      FROM pg_description WHERE objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid = 0 AND relkind IN ('v', 'm')
    UNION ALL SELECT 5, format('COMMENT ON %s %I ON %s IS %L', kind, own, name, description), NULL, CASE kind WHEN 'CONSTRAINT' THEN own::text END
      FROM (SELECT 'TRIGGER', tableoid, oid, tgname FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal
        UNION ALL SELECT 'POLICY', tableoid, oid, polname FROM pg_policy WHERE polrelid = c.oid
        UNION ALL SELECT 'RULE', tableoid, oid, rulename FROM pg_rewrite WHERE ev_class = c.oid AND rulename <> '_RETURN'
        UNION ALL SELECT 'CONSTRAINT', tableoid, oid, conname FROM pg_constraint WHERE conrelid = c.oid AND contype <> 't'
      ) thing(kind, class, id, own) JOIN pg_description ON classoid = class AND objoid = id
    UNION ALL SELECT 6, sql, attname::text, NULL FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid, unnest(ARRAY[
        CASE WHEN attstattarget >= 0 THEN 'STATISTICS ' || attstattarget END,
        (SELECT '(' || string_agg(option, ', ') || ')' FROM unnest(attoptions) option WHERE option LIKE 'n_distinct%'),
        CASE WHEN attstorage <> typstorage THEN 'STORAGE ' || CASE attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END END,
        CASE WHEN attlen = -1 THEN CASE to_jsonb(a) ->> 'attcompression' WHEN 'p' THEN 'COMPRESSION pglz' WHEN 'l' THEN 'COMPRESSION lz4' END END
      ]) setting, format('ALTER TABLE %s ALTER %I SET %s', name, attname, setting) sql
      WHERE attrelid = c.oid AND attnum > 0 AND relkind = 'r' AND setting IS NOT NULL
    -- A default that calls one of the database's own routines is in no table's description.
    UNION ALL SELECT 6, format('ALTER TABLE %s ALTER %I SET DEFAULT %s', name, attname, pg_get_expr(adbin, adrelid)), attname::text, NULL
      FROM pg_attrdef d JOIN pg_attribute ON attrelid = adrelid AND attnum = adnum WHERE adrelid = c.oid AND attgenerated = '' AND EXISTS
        (SELECT FROM pg_depend used WHERE classid = d.tableoid AND objid = d.oid AND refclassid = 'pg_proc'::regclass
          AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = used.refclassid AND objid = used.refobjid AND deptype = 'e'))
    UNION ALL SELECT 6, concat_ws('; ', 'DROP STATISTICS ' || own, pg_get_statisticsobjdef(s.oid),
        format('ALTER STATISTICS %s OWNER TO %s', own, stxowner::regrole), format('COMMENT ON STATISTICS %s IS %L', own, obj_description(s.oid, 'pg_statistic_ext')),
        CASE WHEN stxstattarget >= 0 THEN format('ALTER STATISTICS %s SET STATISTICS %s', own, stxstattarget) END), NULL, NULL
      FROM pg_statistic_ext s, format('%s.%I', stxnamespace::regnamespace, stxname) own WHERE stxrelid = c.oid AND relkind IN ('r', 'p')
    UNION ALL SELECT 6, format('ALTER TABLE %s SET TABLESPACE %I', name, spcname), NULL, NULL FROM pg_tablespace WHERE oid = reltablespace
    UNION ALL SELECT 6, format('ALTER TABLE %s REPLICA IDENTITY %s', name, CASE relreplident WHEN 'f' THEN 'FULL' ELSE 'NOTHING' END), NULL, NULL
      WHERE relkind IN ('r', 'p') AND relreplident IN ('f', 'n')
    UNION ALL SELECT place, sql, NULL, i.relname::text FROM pg_index JOIN pg_class i ON i.oid = indexrelid, LATERAL (
        SELECT 6, format('ALTER TABLE %s CLUSTER ON %I', name, i.relname) WHERE indisclustered
        UNION ALL SELECT 6, format('ALTER INDEX %s SET TABLESPACE %I', indexrelid::regclass, spcname) FROM pg_tablespace WHERE oid = i.reltablespace
        UNION ALL SELECT 6, format('COMMENT ON INDEX %s IS %L', indexrelid::regclass, description) FROM pg_description WHERE classoid = i.tableoid AND objoid = i.oid
        UNION ALL SELECT 7, format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', name, i.relname) WHERE indisreplident
      ) setting(place, sql) WHERE indrelid = c.oid
  ) a(place, sql, "column", part) WHERE c.oid = ANY($1) ORDER BY a.place`;
