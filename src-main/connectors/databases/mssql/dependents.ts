/** Views find a replaced table by its name. Its owner, permissions and triggers go with it, so they are made again. */
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { type Dependents, type Step, type SchemaChange, countOf, ifVisible } from '../../kit/sql/vendor.ts';
import { lostWithTable, removedBy, viewsInTheWay } from '../../kit/sql/views.ts';
import {
  type ObjectRow,
  type TraitRow,
  USES,
  auditsSql,
  columnsSql,
  grantsSql,
  policiesSql,
  traitsSql,
  triggerOrdersSql,
  triggersSql,
} from './catalog-queries.ts';
import type { Catalog } from './catalog.ts';
import { quoted, textLiteral } from './dialect.ts';
import { triggerStep } from './triggers.ts';
import { nativeOf } from './types.ts';

export interface GrantRow {
  /** Deny, grant, grant with the option to pass it on, or revoke, which excepts a column. */
  state: 'D' | 'G' | 'W' | 'R';
  permission: string;
  grantee: string;
  column: string | null;
}

export function grantSql(table: string, { state, permission, grantee, column }: GrantRow): string {
  const what = `${permission} ON ${table}${column === null ? '' : ` (${quoted(column)})`}`;
  if (state === 'R') return `REVOKE ${what} FROM ${quoted(grantee)}`;
  return `${state === 'D' ? 'DENY' : 'GRANT'} ${what} TO ${quoted(grantee)}${state === 'W' ? ' WITH GRANT OPTION' : ''}`;
}

type Use = { id: number; used: number };
type TraitsOf = (table: TableRef) => TraitRow[];

/** The objects of some types that are built on some tables, directly or not, each after those that it uses. */
function builtOn(catalog: Catalog, uses: Use[], tables: TableRef[], types: string[]): ObjectRow[] {
  const found = new Set<ObjectRow>();
  const visit = (object: ObjectRow, path: ObjectRow[]): void => {
    for (const { id } of uses.filter(({ used }) => used === object.id)) {
      const view = catalog.object(id);
      if (!view || !types.includes(view.type) || found.has(view) || path.includes(view)) continue;
      visit(view, [...path, view]);
      found.add(view);
    }
  };
  for (const table of tables) visit(catalog.find(table), []);
  return [...found].reverse();
}

async function views(catalog: Catalog, dialect: Dialect, { dropped, dropViews }: SchemaChange): Promise<Dependents> {
  const uses = await catalog.session.records<Use>(USES).catch((error: unknown) => {
    if (isKind(error, 'privilege') && !catalog.objects.some(({ type }) => type === 'V')) return [];
    throw error;
  });
  const orphans = builtOn(catalog, uses, removedBy(dropped), ['V']);
  const labels = orphans.map((view) => tableLabel(catalog.ref(view)));
  const notes = viewsInTheWay(labels, dropViews);

  const tables = dropped.map(({ table }) => table);
  // A view or an inline function of `SELECT *` remembers its columns by position, and would give one under another's name.
  const columnsOf = await catalog.about(tables, columnsSql);
  const isSame = (table: TableRef, { columns }: Table): boolean =>
    columnsOf(table)
      .map((row) => `${row.name} ${nativeOf(row.systemType ?? '', row)}`)
      .join() === columns.map(({ name, native }) => `${name} ${native}`).join();
  const changed = dropped.flatMap(({ table, successor }) => (successor && !isSame(table, successor) ? table : []));
  const stale = builtOn(catalog, uses, changed, ['V', 'IF']).filter((view) => !orphans.includes(view));
  return {
    release: orphans.toReversed().map((view) => `DROP VIEW ${dialect.table(view)}`),
    after: stale.map((view) => ({ sql: [`EXEC sp_refreshsqlmodule ${textLiteral(dialect.table(view))}`] })),
    notes,
  };
}

/** What a new table cannot be given as it was, by its name for people. */
const UNCARRIED: Record<string, keyof TraitRow> = {
  'change data capture': 'isCaptured',
  'change tracking': 'isTracked',
  'a publication for replication': 'isPublished',
  'system versioning': 'isTemporal',
  'a full-text index': 'hasFullText',
};

async function withPolicies(catalog: Catalog, tables: TableRef[]): Promise<TableRef[]> {
  if (!catalog.objects.some(({ type }) => type === 'SP')) return [];
  const policiesOf = await catalog.about(tables, policiesSql);
  return tables.filter((table) => policiesOf(table).length > 0);
}

/** A new table would show what masks and policies hide, and leave the followers of its changes with none. */
async function refuseUncarried(catalog: Catalog, tables: TableRef[], traitsOf: TraitsOf): Promise<void> {
  const columnsOf = await catalog.about(tables, columnsSql);
  const guarded = await withPolicies(catalog, tables);
  for (const table of tables) {
    const loss = [
      columnsOf(table).some(({ masked, encryption }) => masked || encryption) && 'masked or encrypted columns',
      guarded.includes(table) && 'a security policy',
      ...Object.entries(UNCARRIED).map(([name, trait]) => Boolean(traitsOf(table)[0]?.[trait]) && name),
    ].find(Boolean);
    if (!loss) continue;
    const message = advised`"${tableLabel(table)}" has ${loss}, which a new table would lack, so nothing was changed. ${remedy('Keep the table', { option: 'mode', value: 'replace-rows' })}.`;
    throw new DataPortalError('constraint', message, { tables: [tableLabel(table)] });
  }
}

/** What a new table can do without, though its administrator should know. */
async function lostTraits(catalog: Catalog, tables: TableRef[], traitsOf: TraitsOf): Promise<Note[]> {
  const auditsOf = await ifVisible(catalog.about(tables, auditsSql));
  return tables.flatMap((table) => {
    const [traits] = traitsOf(table);
    const has = {
      partitions: traits?.isPartitioned,
      compression: traits?.isCompressed,
      'audit specifications': auditsOf?.(table).length,
    };
    return Object.entries(has).flatMap(([what, count]) => (count ? lostWithTable(what, table) : []));
  });
}

/** DELETE and UPDATE pass over the rows that a security policy hides, even from the table's owner. */
export async function checkVisible(catalog: Catalog, dialect: Dialect, tables: TableRef[]): Promise<void> {
  for (const table of await withPolicies(catalog, tables)) {
    const stored = `SELECT SUM([rows]) FROM sys.partitions WHERE index_id < 2 AND object_id = ${catalog.find(table).id}`;
    if ((await countOf(catalog.session, `SELECT (${stored}) - count_big(*) FROM ${dialect.table(table)}`)) <= 0)
      continue;
    const message = `A security policy hides rows of "${tableLabel(table)}" from this login, and those would stay, so nothing was changed. Use a login that sees them all.`;
    throw new DataPortalError('privilege', message, { tables: [tableLabel(table)] });
  }
}

export async function dependents(catalog: Catalog, dialect: Dialect, schemaChange: SchemaChange): Promise<Dependents> {
  const replaced = schemaChange.dropped.flatMap(({ table, successor }) => (successor ? { table, successor } : []));
  const tables = replaced.map(({ table }) => table);
  const traitsOf = await catalog.about(tables, traitsSql);
  await refuseUncarried(catalog, tables, traitsOf);
  const grantsOf = await catalog.about<GrantRow>(tables, grantsSql);
  const triggersOf = await catalog.about(tables, triggersSql);
  const ordersOf = await catalog.about(tables, triggerOrdersSql);
  const steps = replaced.flatMap(({ table, successor }): Step[] => {
    const on = dialect.table(successor);
    const isThere = (column: string): boolean =>
      successor.columns.some(({ name }) => name.toLowerCase() === column.toLowerCase());
    // A change of owner drops the permissions, so it comes first.
    const owning = traitsOf(table).flatMap(({ owner }) =>
      owner === null ? [] : `ALTER AUTHORIZATION ON OBJECT::${on} TO ${quoted(owner)}`,
    );
    // Losing a DENY would show rows to someone who must not see them, so a refused permission stops the swap.
    const grants = grantsOf(table).filter(({ column }) => column === null || isThere(column));
    return [
      { sql: [...owning, ...grants.map((grant) => grantSql(on, grant))] },
      ...triggersOf(table).map((trigger) => triggerStep(dialect, successor, trigger, ordersOf(table))),
    ];
  });
  const found = await views(catalog, dialect, schemaChange);
  const notes = [...(found.notes ?? []), ...(await lostTraits(catalog, tables, traitsOf))];
  return { ...found, notes, after: [...found.after, ...steps] };
}
