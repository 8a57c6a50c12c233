/** Views find a replaced table by its name, and compile again when they are next used. The rest goes with the table. */
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { notCarriedNote } from '../../kit/sql/ddl.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { type Dependents, type Preparation, type SchemaChange, ifVisible } from '../../kit/sql/vendor.ts';
import { refuseToDrop, removedBy, viewsInTheWay } from '../../kit/sql/views.ts';
import {
  type Belongings,
  type ConstraintRow,
  type TriggerLine,
  belongingsSql,
  constraintsSql,
  grantsSql,
  triggersSql,
  viewsSql,
} from './catalog-queries.ts';
import { about, byName, listForeignKeys } from './catalog.ts';
import { dialect } from './dialect.ts';
import type { OraSession } from './session.ts';

type Named = { name: string };
type Grant = { grantee: string; privilege: string; grantable: 'YES' | 'NO'; column: string | null };

const POLICY = ['object_owner', 'object_name', 'policy_name'] as const;
const ARCHIVE = ['owner_name', 'table_name', 'flashback_archive_name'] as const;

/** What a table takes with it, and what would stop DROP TABLE after the swap is decided. */
const OBSTACLES: { reason: string; views: Belongings[]; stopsRemoval?: boolean }[] = [
  {
    reason: 'a new table would lack its security policies',
    views: [
      ['all_policies', ...POLICY],
      ['redaction_policies', ...POLICY],
      ['all_audit_policies', 'object_schema', 'object_name', 'policy_name'],
    ],
  },
  {
    reason: 'a new table would not encrypt its columns',
    views: [['all_encrypted_columns', 'owner', 'table_name', 'column_name']],
  },
  {
    reason: 'a new table would lack its materialized view log',
    views: [['all_mview_logs', 'log_owner', 'master', 'log_table']],
  },
  {
    reason: 'a flashback archive keeps its history',
    views: [
      ['user_flashback_archive_tables', ...ARCHIVE],
      ['dba_flashback_archive_tables', ...ARCHIVE],
    ],
    stopsRemoval: true,
  },
];

async function refuseObstacles(session: OraSession, dropped: SchemaChange['dropped']): Promise<void> {
  for (const { reason, views, stopsRemoval } of OBSTACLES) {
    const tables = dropped.flatMap(({ table, successor }) => (successor || stopsRemoval ? table : []));
    for (const view of views) {
      const thingsOf = await ifVisible(about<Named>(session, tables, (some) => belongingsSql(some, view)));
      for (const table of tables) refuseToDrop(table, reason, thingsOf?.(table).map(({ name }) => name) ?? []);
    }
  }
}

function grantSql(table: string, { grantee, privilege, grantable, column }: Grant): string {
  const what = `${privilege}${column === null ? '' : ` (${doubleQuoted(column)})`}`;
  const whom = grantee === 'PUBLIC' ? grantee : doubleQuoted(grantee);
  return `GRANT ${what} ON ${table} TO ${whom}${grantable === 'YES' ? ' WITH GRANT OPTION' : ''}`;
}

function unseenGrants(table: TableRef): Note {
  const message = `Grants on "${table.name}" that this login cannot see are not carried. Connect as the schema's owner, or with SELECT_CATALOG_ROLE.`;
  return { kind: 'not-carried', message };
}

/**
 * Whoever has REFERENCES may have a foreign key that the login cannot see, which would stop DROP TABLE after the swap
 * is decided, or cascade a DELETE into its table. It stops the disabling of the key too, while nothing is lost yet.
 * A table that `stays` has its keys enabled again at once.
 */
async function keyTrials(session: OraSession, table: TableRef, stays: boolean): Promise<Preparation[]> {
  const constraints = byName((await about<ConstraintRow>(session, [table], constraintsSql))(table));
  return constraints.flatMap(([{ name, type, status, validated }]) => {
    if (type === 'C' || status === 'DISABLED') return [];
    const turn = (how: string): string => `ALTER TABLE ${dialect.table(table)} ${how} CONSTRAINT ${doubleQuoted(name)}`;
    const enable = turn(validated === 'VALIDATED' ? 'ENABLE' : 'ENABLE NOVALIDATE');
    const undo = [{ sql: [enable], refused: notCarriedNote(`The key "${name}"`, table) }];
    const failure = advised`A table that this login cannot see may refer to "${table.name}" (key "${name}"), so nothing was changed. Give the login access to that table, or ${remedy('load without deleting rows', { option: 'mode', value: 'upsert' })}.`;
    return { sql: [`${turn('DISABLE')} KEEP INDEX`, ...(stays ? [enable] : [])], undo, failure };
  });
}

interface Grants {
  grantsOf: (table: TableRef) => Grant[];
  seesGrants: boolean;
  /** Whether another schema may have a foreign key to a table. */
  isReferable: (table: TableRef) => boolean;
}

async function readGrants(session: OraSession, tables: TableRef[]): Promise<Grants> {
  const read = (views: 'all' | 'dba'): Promise<Grants['grantsOf']> =>
    about<Grant>(session, tables, (some) => grantsSql(some, views));
  const allGrantsOf = session.isOwner ? undefined : await ifVisible(read('dba'));
  const grantsOf = allGrantsOf ?? (await read('all'));
  const seesGrants = session.isOwner || allGrantsOf !== undefined;
  const isReferable = (table: TableRef): boolean =>
    !seesGrants || grantsOf(table).some(({ privilege }) => privilege === 'REFERENCES');
  return { grantsOf, seesGrants, isReferable };
}

export async function probeHiddenKeys(session: OraSession, tables: TableRef[]): Promise<Preparation[]> {
  if (tables.length === 0) return [];
  const { isReferable } = await readGrants(session, tables);
  const trials: Preparation[] = [];
  for (const table of tables.filter(isReferable)) trials.push(...(await keyTrials(session, table, true)));
  return trials;
}

function carryTriggers(table: TableRef, rows: TriggerLine[], found: Required<Dependents>): void {
  for (const [{ name, status, line }, lines] of byName(rows)) {
    const refused = notCarriedNote(`The trigger "${name}"`, table);
    if (line === null) {
      found.notes.push(refused);
      continue;
    }
    const create = `CREATE OR REPLACE ${lines.map((each) => each.line).join('')}`;
    const disable = [`ALTER TRIGGER ${doubleQuoted(name)} DISABLE`];
    // One that does not compile is made all the same, and would fail each write to the table.
    found.after.push({
      sql: [create, ...(status === 'DISABLED' ? disable : [])],
      refused,
      otherwise: { sql: disable },
    });
  }
}

export async function dependents(session: OraSession, { dropped, dropViews }: SchemaChange): Promise<Dependents> {
  const tables = dropped.map(({ table }) => table);

  await refuseObstacles(session, dropped);
  const { grantsOf, seesGrants, isReferable } = await readGrants(session, tables);
  const triggersOf = await about<TriggerLine>(session, tables, triggersSql);
  const viewsOf = await about<Named>(session, tables, viewsSql);
  const outsideKeys = (await listForeignKeys(session)).filter(({ table }) => table.schema !== undefined);
  const referrersOf = groupBy(outsideKeys, ({ parent }) => tableKey(parent));
  const found: Required<Dependents> = { before: [], release: [], after: [], notes: [] };

  for (const { table, successor, staging } of dropped) {
    const referrers = referrersOf(tableKey(table)).map((key) => tableLabel(key.table));
    refuseToDrop(table, 'tables of other schemas refer to it', referrers);
    if (isReferable(table)) found.before.push(...(await keyTrials(session, table, false)));
    if (!successor || !staging) continue;
    // Given to the staged table, they are in place from the moment that it has the name.
    const grants = grantsOf(table).filter(
      ({ column }) => column === null || successor.columns.some(({ name }) => name === column),
    );
    if (grants.length > 0)
      found.before.push({ sql: grants.map((grant) => grantSql(dialect.table(staging), grant)), undo: [] });
    if (!seesGrants) found.notes.push(unseenGrants(table));
    carryTriggers(table, triggersOf(table), found);
  }
  const orphans = [...new Set(removedBy(dropped).flatMap((table) => viewsOf(table).map(({ name }) => name)))];
  found.notes.push(...viewsInTheWay(orphans, dropViews));
  found.release.push(...orphans.map((name) => `DROP VIEW ${doubleQuoted(name)}`));
  return found;
}
