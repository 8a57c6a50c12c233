/**
 * The server checks a foreign key with a query for each row, which takes a third of a large merge's time. A superuser
 * can turn those checks off for a transaction. Each key is then checked by one query, which locks what the server's would.
 */
import type { TableRef } from '../../../../src-shared/schema.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { orphansError } from '../../kit/sql/keys.ts';
import { isChangeSql } from '../../kit/sql/merging.ts';
import { columnNames } from './catalog-queries.ts';
import { DEFAULT_SCHEMA } from './dialect.ts';
import { type Merging, firstTrue, listOf } from './merge-catalog.ts';
import type { PgSession } from './session.ts';

/** With fewer rows, looking at the catalog costs more than it saves. */
const MANY_ROWS = 2000;

/** Turning the checks off silences triggers and rules too, and wakes those that are meant for replicas. */
const IS_SAFE = `
  SELECT current_setting('is_superuser') = 'on' AND current_setting('session_replication_role') = 'origin'
    AND NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY($1) AND (relkind <> 'r' OR relhasrules))
    AND NOT EXISTS (SELECT FROM pg_trigger t LEFT JOIN pg_constraint k ON k.oid = tgconstraint
      WHERE tgrelid = ANY($1) AND tgenabled <> 'D' AND contype IS DISTINCT FROM 'f') AS "isSafe"`;

const KEYS = `
  SELECT conname AS name, pg_get_constraintdef(pg_constraint.oid) AS definition,
    conrelid AS child, confrelid AS parent, conrelid::regclass::text AS "childSql", confrelid::regclass::text AS "parentSql",
    ARRAY[cn.nspname, c.relname]::text[] AS "childName", ARRAY[pn.nspname, p.relname]::text[] AS "parentName",
    ${columnNames('conrelid', 'conkey')} AS columns, ${columnNames('confrelid', 'confkey')} AS "parentColumns",
    convalidated AND confmatchtype = 's' AND c.relkind = 'r' AND p.relkind = 'r' AND conparentid = 0
      AND NOT EXISTS (SELECT FROM unnest(conpfeqop) id JOIN pg_operator o ON o.oid = id WHERE oprname <> '=' OR oprnamespace <> 11)
      AND NOT EXISTS (SELECT FROM unnest(conkey, confkey) pair(own, theirs), pg_attribute a, pg_attribute b
        WHERE (a.attrelid, a.attnum, b.attrelid, b.attnum) = (conrelid, own, confrelid, theirs) AND a.attcollation <> b.attcollation) AS "isPlain"
  FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_class p ON p.oid = confrelid
  JOIN pg_namespace cn ON cn.oid = c.relnamespace JOIN pg_namespace pn ON pn.oid = p.relnamespace
  WHERE contype = 'f' AND (conrelid = ANY($1) OR confrelid = ANY($1))`;

export interface KeyRow {
  name: string;
  definition: string;
  child: number;
  parent: number;
  childSql: string;
  parentSql: string;
  childName: [schema: string, name: string];
  parentName: [schema: string, name: string];
  columns: string[];
  parentColumns: string[];
  isPlain: boolean;
}

export function mayTurnChecksOff(session: PgSession, tables: number[]): Promise<boolean> {
  return session.holds(IS_SAFE, tables);
}

/** The foreign keys that have some tables at either end. */
export function keysOf(session: PgSession, tables: number[]): Promise<KeyRow[]> {
  return session.rows<KeyRow>(KEYS, tables);
}

const refOf = ([schema, name]: [string, string]): TableRef => (schema === DEFAULT_SCHEMA ? { name } : { schema, name });

/** Tests that are true if the merges have broken a key. Undefined where the staged rows cannot show that. */
function breachTests(key: KeyRow, child?: Merging, parent?: Merging): string[] | undefined {
  const { columns, parentColumns } = key;
  const referred = parentColumns.map(doubleQuoted);
  const keepsValues = referred.every((name) => !parent?.set.includes(name));
  const isDeletedByThem = parentColumns.every((name) => parent?.staged.request.merge?.key?.includes(name) ?? true);
  const isLoaded = columns.every((name) => child?.staged.request.columns.includes(name) ?? true);
  if (!key.isPlain || !keepsValues || !isDeletedByThem || !isLoaded) return undefined;

  const [own, theirs] = [listOf('c', columns.map(doubleQuoted)), listOf('p', referred)];
  const tests: string[] = [];
  if (child) {
    const wanted = `SELECT DISTINCT ${own} FROM (SELECT * FROM ${child.parts.written}) c WHERE ROW(${own}) IS NOT NULL`;
    const found = `SELECT FROM wanted c JOIN ONLY ${key.parentSql} p ON (${theirs}) = (${own}) FOR KEY SHARE OF p`;
    tests.push(
      `(WITH wanted AS (${wanted}) SELECT (SELECT count(*) FROM wanted) <> (SELECT count(*) FROM (${found}) found))`,
    );
  }
  if (parent?.parts.deletion) {
    const gone = listOf('s', referred);
    tests.push(`(SELECT count(*) > 0 FROM ${parent.staged.sql} s JOIN ONLY ${key.childSql} c ON (${own}) = (${gone})
      WHERE ${isChangeSql({ name: doubleQuoted }, 'delete')} AND NOT EXISTS (SELECT FROM ONLY ${key.parentSql} p WHERE (${theirs}) = (${gone})))`);
  }
  return tests;
}

/** Runs the merges, with their foreign keys checked as sets where that is quicker and just as strict. */
export async function checkingKeysAsSets(
  session: PgSession,
  merges: Merging[],
  work: () => Promise<void>,
): Promise<void> {
  const oids = merges.map(({ oid }) => oid);
  const isLarge =
    merges.every(({ staged }) => staged.request.merge?.changeSet) &&
    merges.reduce((sum, { staged }) => sum + staged.rows, 0) >= MANY_ROWS;
  const keys = isLarge && (await mayTurnChecksOff(session, oids)) ? await keysOf(session, oids) : [];
  const mergeOf = (table: number): Merging | undefined => merges.find(({ oid }) => oid === table);
  const tests = keys.map((key) => breachTests(key, mergeOf(key.child), mergeOf(key.parent)));
  if (keys.length === 0 || tests.includes(undefined)) return work();

  await session.run('SET LOCAL session_replication_role = replica');
  await work();
  const all = tests.map((each) => ['false', ...(each ?? [])].join(' OR '));
  const broken = keys[await firstTrue(session, all, ['SET LOCAL session_replication_role = origin'])];
  if (broken) throw orphansError(broken.name, refOf(broken.childName), refOf(broken.parentName));
}
