/**
 * Foreign keys from tables that the login cannot see. InnoDB lists them to a login with the PROCESS privilege. To any
 * other, MariaDB gives them away as long as their parent has no other key.
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Table } from '../../../../src-shared/schema.ts';
import { keysOf } from '../../kit/sql/ddl.ts';
import { orphansSql } from '../../kit/sql/keys.ts';
import { mergeParts } from '../../kit/sql/merging.ts';
import { whereSql } from '../../kit/sql/reading.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { STAGING_PREFIX } from '../../kit/sql/staging.ts';
import { ifVisible } from '../../kit/sql/vendor.ts';
import { dialect, quoted } from './dialect.ts';
import type { OutsideKey } from './outside-keys.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import type { StagedTable } from './staged.ts';

/** An existing table, and the rows that take the place of its own. It has none if it is removed. */
export interface Overwritten {
  live: Table;
  staged?: StagedTable;
}

/** The foreign keys that the login can see. */
export interface VisibleKeys {
  outside: OutsideKey[];
  /** The tables at either end of any. */
  ends: Set<string | undefined>;
}

const TABLES_PER_PROBE = 200;

/**
 * Each ALTER fails, since it drops a column that no table has. But a table with a foreign key at either end is refused
 * a change of engine before that, with error 1217 or 1451. Any error but a lock's timeout is passed over.
 */
function probeSql(tables: Overwritten[]): string {
  const probes = tables.map(
    ({ live }, at) =>
      `SET place = ${at}; ALTER TABLE ${quoted(live.name)} ENGINE = MyISAM, DROP COLUMN ${STAGING_PREFIX}absent;`,
  );
  return `BEGIN NOT ATOMIC DECLARE place int; DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
    DECLARE EXIT HANDLER FOR 1205 RESIGNAL; DECLARE CONTINUE HANDLER FOR 1217, 1451 SET @referred = concat_ws(',', @referred, place);
    SET @referred = NULL; ${probes.join(' ')} END`;
}

async function losesKeyValues(session: MySession, { live, staged }: Overwritten): Promise<boolean> {
  if (!staged) return true;
  const [table, staging] = [quoted(live.name), quoted(staged.name)];
  const { deletion, written } = mergeParts(dialect, staged.request, staging);
  const rows = deletion
    ? `(SELECT t.* FROM ${staging} s JOIN ${table} t ON ${deletion}) old`
    : `(SELECT * FROM ${table}${whereSql(dialect, live, staged.request.merge?.remove)}) old`;
  const arriving = deletion ? `(SELECT * FROM ${written})` : staging;
  for (const key of keysOf(live).filter(({ unique, columns }) => unique && columns.length > 0)) {
    const columns = key.columns.map(({ name }) => name);
    if (!columns.every((name) => staged.request.table.columns.some((column) => column.name === name))) continue;
    const lost = orphansSql(dialect, { columns, parentColumns: columns }, rows, arriving);
    if (Number(await session.value(lost)) > 0) return true;
  }
  return false;
}

async function probedParents(session: MySession, tables: Overwritten[]): Promise<Overwritten[]> {
  const parents: Overwritten[] = [];
  for (const some of inGroups(tables, TABLES_PER_PROBE)) {
    const [, [found] = []] = await session.results<{ places: string | null }[]>([
      probeSql(some),
      'SELECT CAST(@referred AS char) AS places',
    ]);
    parents.push(...(found?.places?.split(',') ?? []).flatMap((place) => some[Number(place)] ?? []));
  }
  return parents;
}

/** For each key from another database, the name of its parent. InnoDB writes `database/table`, and `-` as `@002d`. */
async function listedParents(session: MySession, { isMariaDb }: Server): Promise<string[]> {
  const rows = await ifVisible(
    session.arrays(`SELECT database(), ref_name FROM information_schema.${isMariaDb ? 'innodb_sys_foreign' : 'innodb_foreign'}
      WHERE CAST(substring_index(for_name, '/', 1) AS BINARY) <> CAST(substring_index(ref_name, '/', 1) AS BINARY)`),
  );
  const decoded = (name: string): string =>
    name.replace(/@([\da-f]{4})/g, (_, code: string) => String.fromCharCode(parseInt(code, 16)));
  return (rows ?? []).flatMap(([own, parent]) => {
    const [database, table = ''] = String(parent).split('/').map(decoded);
    return database === own ? table : [];
  });
}

/** Fails if a table that a hidden key refers to would lose a row that the key may need. */
export async function refuseHiddenOrphans(
  session: MySession,
  server: Server,
  tables: Overwritten[],
  { outside, ends }: VisibleKeys,
): Promise<void> {
  if (tables.length === 0) return;
  const [all, visible] = [await listedParents(session, server), outside.map(({ parent }) => parent.name)];
  const countOf = (table: string, parents: string[]): number => parents.filter((name) => name === table).length;
  const listed = tables.filter(({ live }) => countOf(live.name, all) > countOf(live.name, visible));
  const unkeyed = server.isMariaDb ? tables.filter(({ live }) => !ends.has(live.name)) : [];
  for (const table of new Set([...listed, ...(await probedParents(session, unkeyed))])) {
    if (!(await losesKeyValues(session, table))) continue;
    const { name } = table.live;
    const message = `A table that this login cannot see refers to "${name}", and may need rows that the source no longer has, so nothing was changed. Grant the login SELECT on that table.`;
    throw new DataPortalError('privilege', message, { tables: [name] });
  }
}
