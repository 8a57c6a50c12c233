import { z } from 'zod';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import type { Sparing } from '../../kit/sql/lifecycle/kept-staging.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { STAGING_PREFIX, type StagingNames } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { textLiteral } from './dialect.ts';
import { OBJECT_LISTS, freeLargeObjects } from './large-objects.ts';
import { type PgSession, sqlState } from './session.ts';

/** Dropping a table takes about ten of the server's lock slots, of which it has a few thousand. */
const PER_TRANSACTION = 20;
const PATIENTLY = "SET LOCAL lock_timeout = '10s'; SET LOCAL synchronous_commit = off";

const STILL_USED = '2BP01';

/** Ends the name of the table that `postponeSql` makes. */
const RENAMES = 'renames';

interface Leftover {
  kind: 'table' | 'objects' | 'TYPE' | 'COLLATION' | 'SCHEMA';
  name: string;
  /** For a table: its name without schema or quotes, and whether another role owns it. */
  bare: string;
  isForeign: boolean;
  keys: string[];
  /** The renames that `postponeSql` left. */
  renames: string | null;
}

const IS_OBJECT_LIST = `relname ~ '${OBJECT_LISTS}'`;

/** The youngest come first, since they may use the others. */
const LEFTOVERS = `
  SELECT c.oid, CASE WHEN ${IS_OBJECT_LIST} THEN 'objects' ELSE 'table' END AS kind, c.oid::regclass::text AS name, ARRAY(SELECT conname::text FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0) AS keys,
    CASE WHEN relname LIKE '%${RENAMES}' THEN obj_description(c.oid, 'pg_class') END AS renames,
    relname::text AS bare, pg_get_userbyid(relowner) <> current_user AS "isForeign"
  FROM pg_class c WHERE relkind IN ('r', 'p') AND (starts_with(relname, $1) OR ${IS_OBJECT_LIST}) AND pg_has_role(relowner, 'USAGE')
  UNION ALL SELECT oid, 'TYPE', oid::regtype::text, '{}', NULL, '', false FROM pg_type WHERE starts_with(typname, $1) AND pg_has_role(typowner, 'USAGE')
    AND (typtype IN ('e', 'd') OR typrelid IN (SELECT oid FROM pg_class WHERE relkind = 'c'))
  UNION ALL SELECT oid, 'COLLATION', format('%s.%I', collnamespace::regnamespace, collname), '{}', NULL, '', false FROM pg_collation
    WHERE starts_with(collname, $1) AND pg_has_role(collowner, 'USAGE')
  UNION ALL SELECT 0, 'SCHEMA', quote_ident(nspname), '{}', NULL, '', false FROM pg_namespace WHERE starts_with(nspname, $1) AND pg_has_role(nspowner, 'USAGE')
  ORDER BY 1 DESC`;

const renameSchema = z.object({ schema: z.string(), name: z.string(), to: z.string() });

/** A table, an index or a sequence, and the name that it is to have. */
export type Rename = z.infer<typeof renameSchema>;

export function renameSql({ schema, name, to }: Rename): string {
  return `ALTER TABLE ${doubleQuoted(schema)}.${doubleQuoted(name)} RENAME TO ${doubleQuoted(to)}`;
}

/** Leaves renames to `dropLeftovers`, in the comment of an empty table, so that the next run finds them if this one dies. */
export function postponeSql(schema: string, names: StagingNames, renames: Rename[]): string[] {
  const table = `${doubleQuoted(schema)}.${doubleQuoted(names.prefix + RENAMES)}`;
  return [`CREATE TABLE ${table} ()`, `COMMENT ON TABLE ${table} IS ${textLiteral(JSON.stringify(renames))}`];
}

/** A rename is passed over if it has been done already, or if someone has taken the name meanwhile. */
async function finishRenames(session: PgSession, text: string): Promise<void> {
  const renames = z.array(renameSchema).parse(JSON.parse(text));
  const due = renames.filter(({ name }) => name.startsWith(STAGING_PREFIX));
  for (const group of inGroups(due, PER_TRANSACTION)) {
    if (!(await refusalOf(session.run(PATIENTLY, group.map(renameSql))))) continue;
    for (const rename of group) await refusalOf(session.run(PATIENTLY, renameSql(rename)));
  }
}

/**
 * Drops the staged and set-aside tables, types and schemas whose names start with a prefix, finishes postponed renames, and
 * frees the large objects that went with dropped or deleted rows. A table that is spared loses only its foreign keys.
 */
export async function dropLeftovers(session: PgSession, prefix: string, spares: Sparing): Promise<void> {
  const leftovers = await session.rows<Leftover>(LEFTOVERS, prefix);
  const tables = leftovers.filter(({ kind, renames }) => kind === 'table' && renames === null);
  const spared = spares(tables.map(({ name, bare, isForeign }) => ({ name: bare, sql: name, isForeign })));
  const isSpared = groupBy(tables, ({ bare }) => spared.has(bare));
  const groups = inGroups(isSpared(false), PER_TRANSACTION);
  for (const group of [...inGroups(isSpared(true), PER_TRANSACTION), ...groups.slice(1)]) {
    const drops = group.flatMap(({ name, keys }) =>
      keys.map((key) => `ALTER TABLE ${name} DROP CONSTRAINT ${doubleQuoted(key)}`),
    );
    if (drops.length > 0) await session.run(PATIENTLY, drops);
  }
  for (const group of groups)
    await session.run(PATIENTLY, `DROP TABLE IF EXISTS ${group.map(({ name }) => name).join(', ')}`);
  for (const { name, renames } of leftovers) {
    if (renames !== null) {
      await finishRenames(session, renames);
      await session.run(PATIENTLY, `DROP TABLE ${name}`);
    }
  }
  const lists = leftovers.flatMap(({ kind, name }) => (kind === 'objects' ? name : []));
  // Objects that cannot be shown to be unused stay listed, for a later run.
  await freeLargeObjects(session, lists).catch((error: unknown) =>
    session.closed ? Promise.reject(error as Error) : undefined,
  );
  for (const { kind, name } of leftovers.filter((each) => each.kind !== 'table' && each.kind !== 'objects')) {
    await session
      .run(PATIENTLY, `DROP ${kind} ${name}`)
      .catch((error: unknown) => (sqlState(error) === STILL_USED ? undefined : Promise.reject(error as Error)));
  }
}
