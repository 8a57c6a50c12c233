/**
 * Finds what a server newer than this code says about a table. PostgreSQL adds a feature to its catalog as a new flag
 * column, or as a new letter in an old one. Its own tables use no such feature, so their rows show each flag's plain value.
 */
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { Query } from '../../kit/sql/records.ts';
import type { AttachedRow } from './catalog-queries.ts';
import { textLiteral } from './dialect.ts';
import type { PgSession } from './session.ts';
import { FIRST_USER_OID } from './user-types.ts';

/** For each catalog: what its rows describe, a row's table and name, and its flag columns up to PostgreSQL 18. */
const catalogs = {
  pg_class: {
    kind: 'table',
    table: 'oid',
    name: 'relname',
    flags: `relhasindex relisshared relpersistence relkind relhasrules relhastriggers relhassubclass relrowsecurity
      relforcerowsecurity relispopulated relreplident relispartition`,
  },
  pg_attribute: {
    kind: 'column',
    table: 'attrelid',
    name: 'attname',
    flags: `attbyval attalign attstorage attcompression attnotnull atthasdef atthasmissing attidentity attgenerated
      attisdropped attislocal`,
  },
  pg_constraint: {
    kind: 'key',
    table: 'conrelid',
    name: 'conname',
    flags: `contype condeferrable condeferred conenforced convalidated confupdtype confdeltype confmatchtype conislocal
      connoinherit conperiod`,
  },
  pg_index: {
    kind: 'key',
    table: 'indrelid',
    name: '(SELECT relname FROM pg_class WHERE oid = indexrelid)',
    flags: `indisunique indnullsnotdistinct indisprimary indisexclusion indimmediate indisclustered indisvalid indcheckxmin
      indisready indislive indisreplident`,
  },
} as const;

export interface Flag {
  catalog: keyof typeof catalogs;
  flag: string;
  /** The letters that it is known to hold. Absent for a flag that is itself unknown. */
  letters?: string[];
}

const ACTIONS = [' ', 'a', 'r', 'c', 'n', 'd'];
const LETTERS: Flag[] = [
  { catalog: 'pg_attribute', flag: 'attgenerated', letters: ['', 's', 'v'] },
  { catalog: 'pg_attribute', flag: 'attidentity', letters: ['', 'a', 'd'] },
  { catalog: 'pg_constraint', flag: 'contype', letters: ['c', 'f', 'n', 'p', 't', 'u', 'x'] },
  { catalog: 'pg_constraint', flag: 'confmatchtype', letters: [' ', 's', 'f'] },
  { catalog: 'pg_constraint', flag: 'confupdtype', letters: ACTIONS },
  { catalog: 'pg_constraint', flag: 'confdeltype', letters: ACTIONS },
];

const KNOWN_FLAGS = Object.values(catalogs).flatMap(({ flags }) => flags.split(/\s+/));

/** The flag columns that are not known. */
export const NEW_FLAGS: Query<Flag> = `
  SELECT attrelid::regclass::text AS catalog, attname AS flag FROM pg_attribute
  WHERE attrelid = ANY('{${Object.keys(catalogs).join()}}'::regclass[]) AND attnum > 0
    AND atttypid IN ('boolean'::regtype, '"char"'::regtype) AND attname <> ALL('{${KNOWN_FLAGS.join()}}')`;

export interface UnknownRow {
  table: number;
  kind: 'table' | 'column' | 'key';
  name: string;
  /** E.g. `pg_constraint.contype = z`. */
  feature: string;
}

function unknownSql({ catalog, flag, letters }: Flag): string {
  const { kind, table, name } = catalogs[catalog];
  const value = `${doubleQuoted(flag)}::text`;
  const plain =
    letters?.map(textLiteral).join() ?? `SELECT ${value} FROM ${catalog} WHERE ${table} < ${FIRST_USER_OID}`;
  return `SELECT ${table} AS table, '${kind}' AS kind, ${name} AS name, ${textLiteral(`${catalog}.${flag} = `)} || ${value} AS feature
    FROM ${catalog} WHERE ${table} = ANY($1) AND ${value} NOT IN (${plain})`;
}

/** The unknown letters in known flags. */
export const NEW_LETTERS: Query<UnknownRow> = LETTERS.map(unknownSql).join(' UNION ALL ');

/** What the tables have that sets one of some flags to other than its plain value. */
export async function usesOfFlags(session: PgSession, flags: Flag[], oids: number[]): Promise<UnknownRow[]> {
  return flags.length > 0 ? session.rows<UnknownRow>(flags.map(unknownSql).join(' UNION ALL '), oids) : [];
}

/** For a note. A key, index or check is left out whole. A table or a column arrives without the feature. */
export function asNotCarried({ table, kind, name, feature }: UnknownRow): AttachedRow {
  return kind === 'key'
    ? { table, kind: 'Constraints and indexes with unknown features', name: `${name} (${feature})` }
    : { table, kind: `Unknown ${kind} features`, name: `${name} (${feature})` };
}
