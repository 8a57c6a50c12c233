import { z } from 'zod';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { STAGING_PREFIX, type StagingNames } from '../../kit/sql/staging.ts';
import { refusalOf } from '../../kit/sql/vendor.ts';
import { textLiteral } from './dialect.ts';
import { OBJECT_LISTS, freeLargeObjects } from './large-objects.ts';
import type { PgSession } from './session.ts';

/** Dropping a table takes about ten of the server's lock slots, of which it has a few thousand. */
const PER_TRANSACTION = 20;
const PATIENTLY = "SET LOCAL lock_timeout = '10s'; SET LOCAL synchronous_commit = off";

/** Ends the name of the table that `postponeSql` makes. */
const RENAMES = 'renames';

interface Leftover {
  kind: 'table' | 'type' | 'objects';
  name: string;
  keys: string[];
  /** The renames that `postponeSql` left. */
  renames: string | null;
}

const IS_OBJECT_LIST = `relname ~ '${OBJECT_LISTS}'`;

const LEFTOVERS = `
  SELECT CASE WHEN ${IS_OBJECT_LIST} THEN 'objects' ELSE 'table' END AS kind, c.oid::regclass::text AS name, ARRAY(SELECT conname::text FROM pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0) AS keys,
    CASE WHEN relname LIKE '%${RENAMES}' THEN obj_description(c.oid, 'pg_class') END AS renames
  FROM pg_class c WHERE relkind IN ('r', 'p') AND (starts_with(relname, $1) OR ${IS_OBJECT_LIST}) AND pg_has_role(relowner, 'USAGE')
  UNION ALL SELECT 'type', oid::regtype::text, '{}', NULL FROM pg_type WHERE typtype = 'e' AND starts_with(typname, $1) AND pg_has_role(typowner, 'USAGE')`;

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

function inGroups<Item>(items: Item[]): Item[][] {
  return Array.from({ length: Math.ceil(items.length / PER_TRANSACTION) }, (_, at) =>
    items.slice(at * PER_TRANSACTION, (at + 1) * PER_TRANSACTION),
  );
}

/** A rename is passed over if it has been done already, or if someone has taken the name meanwhile. */
async function finishRenames(session: PgSession, text: string): Promise<void> {
  const renames = z.array(renameSchema).parse(JSON.parse(text));
  for (const group of inGroups(renames.filter(({ name }) => name.startsWith(STAGING_PREFIX)))) {
    if (!(await refusalOf(session.run(PATIENTLY, group.map(renameSql))))) continue;
    for (const rename of group) await refusalOf(session.run(PATIENTLY, renameSql(rename)));
  }
}

/**
 * Drops the staged and set-aside tables and types whose names start with a prefix, finishes postponed renames, and
 * frees the large objects that went with dropped or deleted rows.
 */
export async function dropLeftovers(session: PgSession, prefix: string): Promise<void> {
  const leftovers = await session.rows<Leftover>(LEFTOVERS, prefix);
  const groups = inGroups(leftovers.filter(({ kind, renames }) => kind === 'table' && renames === null));
  for (const group of groups.slice(1)) {
    await session.run(
      PATIENTLY,
      group.flatMap(({ name, keys }) => keys.map((key) => `ALTER TABLE ${name} DROP CONSTRAINT ${doubleQuoted(key)}`)),
    );
  }
  for (const group of groups) await session.run(PATIENTLY, `DROP TABLE ${group.map(({ name }) => name).join(', ')}`);
  for (const { kind, name, renames } of leftovers) {
    if (renames !== null) {
      await finishRenames(session, renames);
      await session.run(PATIENTLY, `DROP TABLE ${name}`);
    } else if (kind === 'type') await refusalOf(session.run(PATIENTLY, `DROP TYPE ${name}`));
  }
  const lists = leftovers.flatMap(({ kind, name }) => (kind === 'objects' ? name : []));
  // Objects that cannot be shown to be unused stay listed, for a later run.
  await freeLargeObjects(session, lists).catch((error: unknown) =>
    session.closed ? Promise.reject(error as Error) : undefined,
  );
}
