/** What the catalog says about how tables are logged. */
import type { TableRef } from '../../../../../src-shared/schema.ts';
import type { Coverage, LoggedTable } from '../../../../engine/change-log.ts';
import { commonCoverage, narrowest } from '../../../kit/sql/logging.ts';
import { DEFAULT_SCHEMA, syntax } from '../dialect.ts';
import type { PgSession } from '../session.ts';
import { FIRST_USER_OID } from '../user-types.ts';

/** A requested table, or one of its partitions. The log names only the relations that store rows. */
export interface Member {
  /** The requested table's place in the request. */
  at: number;
  oid: number;
  schema: string;
  name: string;
  kind: string;
  isLogged: boolean;
  /** The columns by which the log identifies an old row. Empty without a replica identity. */
  identity: string[];
  hasGeneratedIdentity: boolean;
  isOwned: boolean;
  isPublished: boolean;
  mark: string;
}

const COLUMNS = 'FROM pg_attribute a WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped';

/** https://www.postgresql.org/docs/current/logical-replication-publication.html */
const IN_IDENTITY = `(c.relreplident = 'f' OR attnum = ANY (SELECT unnest((indkey::int2[])[0:indnkeyatts - 1]) FROM pg_index
  WHERE indrelid = c.oid AND indisvalid AND indimmediate
    AND CASE c.relreplident WHEN 'd' THEN indisprimary WHEN 'i' THEN indisreplident END))`;

/**
 * DDL is not in the log. A catalog row's `xmin` changes with each ALTER of it, also with one that rewrites values and
 * leaves the type as it was. Renaming an enum's label or altering a composite type respells values too.
 */
const MARK = `concat_ws(' ', c.oid, c.relreplident, c.relpersistence, p.xmin, r.oid,
  (SELECT string_agg(concat(attnum, ':', a.xmin), ',' ORDER BY attnum) ${COLUMNS}),
  (SELECT string_agg(indexrelid::text, ',' ORDER BY indexrelid) FROM pg_index WHERE indrelid = c.oid AND indisvalid),
  (SELECT string_agg(oid::text, ',' ORDER BY oid) FROM pg_constraint WHERE conrelid = c.oid),
  CASE WHEN EXISTS (SELECT ${COLUMNS} AND atttypid >= ${FIRST_USER_OID}) THEN (SELECT mark FROM user_types) END)`;

const MEMBERS = `
  WITH user_types AS (SELECT concat(
    (SELECT sum(hashtext(concat(oid, enumlabel))) FROM pg_enum), ' ',
    (SELECT sum(hashtext(concat(attrelid, ':', a.xmin))) FROM pg_class JOIN pg_attribute a ON attrelid = oid WHERE relkind = 'c')) AS mark)
  SELECT wanted.at::int - 1 AS at, c.oid, n.nspname AS schema, c.relname AS name, c.relkind::text AS kind,
    c.relpersistence = 'p' AS "isLogged", pg_has_role(c.relowner, 'USAGE') AS "isOwned", r.oid IS NOT NULL AS "isPublished",
    ARRAY(SELECT attname::text ${COLUMNS} AND ${IN_IDENTITY}) AS identity,
    EXISTS (SELECT ${COLUMNS} AND attgenerated <> '' AND ${IN_IDENTITY}) AS "hasGeneratedIdentity", ${MARK} AS mark
  FROM unnest($1::name[], $2::name[]) WITH ORDINALITY wanted(schema, name, at)
  JOIN pg_namespace home ON home.nspname = wanted.schema
  JOIN pg_class root ON root.relnamespace = home.oid AND root.relname = wanted.name
  CROSS JOIN LATERAL unnest(CASE root.relkind WHEN 'p' THEN ARRAY(SELECT relid::oid FROM pg_partition_tree(root.oid)) ELSE ARRAY[root.oid] END) member(oid)
  JOIN pg_class c ON c.oid = member.oid JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_publication p ON p.pubname = $3
  LEFT JOIN pg_publication_rel r ON r.prpubid = p.oid AND r.prrelid = c.oid
  ORDER BY 1, 2`;

export async function listMembers(session: PgSession, tables: TableRef[], publication: string): Promise<Member[]> {
  const values = [tables.map(({ schema = DEFAULT_SCHEMA }) => schema), tables.map(({ name }) => name), publication];
  return (await session.query({ name: 'log_members', text: MEMBERS, values })).rows as Member[];
}

/** Why a relation must stay out of a publication, if it must. */
function obstacleOf({ kind, isLogged, identity, hasGeneratedIdentity }: Member): string | undefined {
  if (kind === 'p') return undefined;
  if (kind !== 'r') return 'it is a view or a foreign table';
  if (!isLogged) return 'it is unlogged';
  // In either case, the application's own UPDATEs and DELETEs would fail. In the second, from version 18 on.
  if (identity.length === 0) return 'it has no primary key or other replica identity';
  return hasGeneratedIdentity ? 'its replica identity has a generated column' : undefined;
}

/** Partitions are published one by one, so that a later one without a replica identity is never published unseen. */
export function publishable(members: Member[]): Member[] {
  const barred = new Set(members.filter(obstacleOf).map(({ at }) => at));
  const fit = members.filter(({ at, kind }) => kind === 'r' && !barred.has(at));
  return [...new Map(fit.map((member) => [member.oid, member])).values()];
}

export function coverageOf(logged: LoggedTable, members: Member[]): Coverage {
  const stores = members.filter(({ kind }) => kind !== 'p');
  const obstacle = stores.map(obstacleOf).find(Boolean);
  const loaded = logged.table.columns.filter(({ name }) => logged.columns.includes(name));
  return narrowest(
    obstacle !== undefined && { detail: 'nothing', reason: obstacle },
    stores.some(({ isPublished }) => !isPublished) && { detail: 'nothing', reason: 'it is not published yet' },
    loaded.some(({ largeObject }) => largeObject) && { detail: 'nothing', reason: 'it has large objects' },
    commonCoverage(logged, syntax),
    stores.some(({ identity }) => logged.key?.some((name) => !identity.includes(name))) && {
      detail: 'touches',
      reason: 'its replica identity does not include its key',
    },
    loaded.some(({ generatedSql }) => generatedSql !== undefined) && {
      detail: 'keys',
      reason: 'the log leaves out its generated columns',
    },
  );
}
