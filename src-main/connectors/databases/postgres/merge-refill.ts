/**
 * Building an index takes a third of the time of keeping it up row by row. So a large table whose rows are all replaced
 * gets its indexes after them. Dropping one locks out readers, so this is done only where they wait already, as they
 * do for a table whose foreign keys are suspended.
 */
import { attempt } from './attempts.ts';
import { asUser } from './dialect.ts';
import type { Merging } from './merge-catalog.ts';
import type { EarlyKeys } from './merge-early-keys.ts';
import type { PgSession } from './session.ts';
import { FIRST_USER_OID } from './user-types.ts';

/** No code runs that could miss an index, or that would take its dropping for news. */
const IS_REFILLABLE = `
  t.relkind = 'r' AND NOT (t.relhasrules OR t.relhassubclass OR t.relispartition)
  AND pg_has_role(t.relowner, 'USAGE') AND has_schema_privilege(t.relnamespace, 'CREATE')
  AND EXISTS (SELECT FROM pg_locks WHERE pid = pg_backend_pid() AND relation = $1 AND mode = 'AccessExclusiveLock')
  AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = $1 AND tgenabled <> 'D')
  AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D')`;

/** Its definition says all that there is to it. Readers of the log need the primary key in place to tell rows apart. */
const IS_PLAIN_INDEX = `
  indisvalid AND indimmediate AND NOT (indisclustered OR indisreplident OR indisexclusion)
  AND NOT (indisprimary AND current_setting('wal_level') = 'logical')
  AND indexprs IS NULL AND indpred IS NULL AND i.relam < ${FIRST_USER_OID}
  AND i.reltablespace = 0 AND current_setting('default_tablespace') = ''
  AND NOT EXISTS (SELECT FROM pg_description WHERE objoid IN (i.oid, k.oid))
  AND NOT EXISTS (SELECT FROM pg_depend WHERE refclassid IN ('pg_class'::regclass, 'pg_constraint'::regclass)
    AND refobjid IN (i.oid, k.oid) AND objid <> i.oid)
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = i.oid AND deptype IN ('e', 'x'))`;

const INDEXES = `
  SELECT CASE WHEN k.oid IS NULL THEN format('DROP INDEX %s', i.oid::regclass)
      ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', t.oid::regclass, conname) END AS drop,
    pg_get_indexdef(i.oid) || CASE WHEN k.oid IS NULL THEN '' ELSE format('; ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %I',
      t.oid::regclass, conname, CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, i.relname) END AS build
  FROM pg_index JOIN pg_class i ON i.oid = indexrelid JOIN pg_class t ON t.oid = indrelid
  LEFT JOIN pg_constraint k ON conindid = i.oid AND contype IN ('p', 'u')
  WHERE t.oid = $1 AND ${IS_REFILLABLE} AND ${IS_PLAIN_INDEX} ORDER BY i.oid`;

/**
 * Inserts the staged rows into their table, which has been emptied. False, with nothing done, where that is left to the
 * plain merge. So are rows that the table refuses, since the plain merge can say why.
 */
export async function refill(
  session: PgSession,
  { staged, oid, table, parts }: Merging,
  earlyKeys: EarlyKeys,
): Promise<boolean> {
  staged.isRefilled = false;
  if (!staged.replacesManyRows) return false;
  const indexes = await session.rows<{ drop: string; build: string }>(INDEXES, oid);
  if (indexes.length === 0) return false;
  const keys = earlyKeys.sqlFor(oid);
  const checksAs = (role: string): string[] =>
    keys.length > 0 ? [`SET LOCAL session_replication_role = ${role}`] : [];
  const refusal = await attempt(
    session,
    indexes.map(({ drop }) => drop),
    keys,
    checksAs('replica'),
    asUser(`INSERT INTO ${table} ${parts.columns} OVERRIDING SYSTEM VALUE ${parts.fresh}`),
    checksAs('origin'),
    indexes.map(({ build }) => build),
  );
  return (staged.isRefilled = !refusal);
}
