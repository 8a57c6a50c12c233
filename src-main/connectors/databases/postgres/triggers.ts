import { type ObjectRef, objectKey } from '../../../../src-shared/database-objects.ts';
import type { TableRef } from '../../../../src-shared/schema.ts';
import type { LiveTrigger } from '../../kit/sql/triggers.ts';
import type { PgSession } from './session.ts';
import { FIRST_USER_OID } from './user-types.ts';

/**
 * The triggers and rules of some tables and of their partitions. Only its table's owner can suspend a trigger. One by
 * which an extension keeps records of its own is left at work. Before version 15, a partition's copy of a trigger is
 * internal. The type's bits are 1 for each row, 2 for BEFORE, and 28 for INSERT, DELETE and UPDATE.
 */
const TRIGGERS = `
  WITH member AS (SELECT root, coalesce(relid::oid, root) AS oid FROM unnest($1::oid[]) root LEFT JOIN pg_partition_tree(root) ON true)
  SELECT root, tgname AS name, prosrc AS body, format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname) AS off,
    format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I', tgrelid::regclass, CASE tgenabled WHEN 'A' THEN 'ALWAYS' END, tgname) AS on,
    pg_has_role(relowner, 'USAGE') AND NOT tgisinternal AND (tgtype & 3 = 3 OR NOT EXISTS
      (SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = tgfoid AND deptype = 'e')) AS "canSuspend",
    pg_has_role(relowner, 'USAGE') AND NOT tgisinternal AS "mayAlter", 'trigger' AS kind
  FROM member m JOIN pg_class c ON c.oid = m.oid JOIN pg_trigger ON tgrelid = m.oid JOIN pg_proc p ON p.oid = tgfoid
  WHERE tgenabled IN ('O', 'A') AND tgtype & 28 <> 0 AND (NOT tgisinternal OR tgfoid >= ${FIRST_USER_OID})
  UNION ALL
  SELECT ev_class, rulename, substring(pg_get_ruledef(r.oid) FROM ' DO .*'), format('ALTER TABLE %s DISABLE RULE %I', ev_class::regclass, rulename),
    format('ALTER TABLE %s ENABLE %s RULE %I', ev_class::regclass, CASE ev_enabled WHEN 'A' THEN 'ALWAYS' END, rulename),
    false, pg_has_role(relowner, 'USAGE'), 'rule' FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class
  WHERE ev_class = ANY($1) AND ev_enabled IN ('O', 'A')`;

/** `copied` are the objects that came from a source, where they have had their effect on the rows already. */
export async function listTriggers(
  session: PgSession,
  oids: number[],
  refOf: (oid: number) => TableRef,
  copied: ObjectRef[],
): Promise<LiveTrigger[]> {
  type Row = Record<'name' | 'body' | 'off' | 'on' | 'kind', string> & {
    root: number;
    canSuspend: boolean;
    mayAlter: boolean;
  };
  const rows = oids.length > 0 ? await session.rows<Row>(TRIGGERS, oids) : [];
  const keys = new Set(copied.map(objectKey));
  return rows.map(({ root, kind, name, body, off, on, canSuspend, mayAlter }) => {
    const table = refOf(root);
    const isCopied = keys.has(objectKey({ kind, name, table }));
    return { table, name, body, isCopied, suspension: canSuspend || (isCopied && mayAlter) ? { off, on } : undefined };
  });
}
