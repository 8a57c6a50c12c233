/** Gives a share's tables their lists of allowed columns. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import type { TransferResult } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { ignoredColumns, type NewColumns, type ShareTable, tablesOf } from '../../../src-shared/shares.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { findColumn, findNamed } from '../../engine/lookup.ts';
import { type ShareContext, reconcile, type Share, withTables } from './share.ts';
import type { ShareStore } from './shares.ts';
import { settingsByTable } from './visibility.ts';

/**
 * The tables as the source spells them, each with the columns that it is to show: those of its own list, else those of
 * the share's, else all that it has now. Found only by the next run, a misspelt column would have been shared meanwhile.
 */
export async function withAllowedColumns(
  { engine }: ShareContext,
  transfer: Transfer,
  tables: ShareTable[],
): Promise<ShareTable[]> {
  if (tables.length === 0) return [];
  const stored = new Map(tablesOf(transfer).map((table) => [table.source, table]));
  const described = await engine.describe({ from: transfer.from, tables: tables.map(({ source }) => source) });
  return tables.map((table) => {
    const found = findNamed(described, table.source, tableLabel);
    if (!found) throw new DataPortalError('not-found', `The source has no table "${table.source}".`);
    const [source, names] = [tableLabel(found), found.columns.map(({ name }) => name)];
    const before = stored.get(source);
    // A rule that the share has already may be for a column that has left the source.
    const newRules = Object.keys(table.columns ?? {}).filter((name) => !Object.hasOwn(before?.columns ?? {}, name));
    for (const name of [...newRules, ...(table.load?.cursor === undefined ? [] : [table.load.cursor])])
      findColumn(found, name);

    const listed = table.allowedColumns ?? before?.allowedColumns ?? names;
    const ignored = ignoredColumns(table).map((name) => findNamed(names, name, String));
    const allowedColumns = names.filter((name) => listed.includes(name) && !ignored.includes(name));
    if (allowedColumns.length === 0) throw new DataPortalError('usage', `"${source}" would have no column to share.`);
    return { ...table, source, allowedColumns };
  });
}

/** By source table: the columns that its copy in the workspace has. */
async function columnsInWorkspace({ engine }: ShareContext, share: Share): Promise<Map<string, string[]>> {
  const from = share.provider.destination(share.workspace);
  const owned = (await engine.owned(from)).filter(({ definition }) => definition === share.name);
  if (owned.length === 0) return new Map();
  const described = await engine.describe({ from, tables: owned.map(({ table }) => tableLabel(table)) });
  const columnsOf = new Map(described.map((table) => [tableLabel(table), table.columns.map(({ name }) => name)]));
  return new Map(owned.map(({ origin, table }) => [origin, columnsOf.get(tableLabel(table)) ?? []]));
}

/** The source's columns that a load would put into those that the workspace has. Wildcards keep the tables that it has. */
async function tracedToSource(
  { engine, store }: ShareContext,
  { name, transfer }: Share,
  shown: Map<string, string[]>,
): Promise<ShareTable[]> {
  const named = transfer.tables?.filter((entry) => !/[*?]/.test(entry)) ?? [];
  const namedLabels = named.length > 0 ? await engine.settings({ from: transfer.from, tables: named }) : [];
  const tables = (await engine.settings(transfer)).filter(
    ({ source }) => shown.size === 0 || shown.has(source) || namedLabels.some((each) => each.source === source),
  );
  if (tables.length === 0) return [];
  const copies = tables.map(({ source, columns, allowedColumns }) => ({ source, columns, allowedColumns }));
  const plain = withTables({ from: transfer.from, to: transfer.to, load: { mode: 'snapshot' } }, copies);
  const plan = await engine.plan(plain, { definition: name, definitionId: (await store.definitions.get(name)).id });
  return tables.map((table) => {
    const columns = plan.tables.find(({ source }) => source === table.source)?.columns ?? [];
    const inSight = columns.filter(({ destination }) => shown.get(table.source)?.includes(destination) ?? true);
    return { ...table, allowedColumns: table.allowedColumns ?? inSight.map(({ source }) => source) };
  });
}

/** The same without the source. A column that the workspace had to rename is missed, and then stays out as a new one. */
function tracedByRules({ transfer }: Share, shown: Map<string, string[]>): ShareTable[] {
  return tablesOf(transfer).map((table) => {
    const rules = Object.entries(table.columns ?? {});
    const traced = shown.get(table.source)?.map((name) => rules.find(([, { as }]) => as === name)?.[0] ?? name);
    return { ...table, allowedColumns: table.allowedColumns ?? traced };
  });
}

/**
 * A share that 0.1.0 stored has no lists. Each table gets the columns that the workspace shows of it, or, if it is not
 * loaded, those that the source has. This comes before any run or change, since those would alter the workspace.
 * Where the source is `optional`, a table can be withdrawn while the source is out of reach.
 */
export async function listColumnsOnce(
  context: ShareContext,
  share: Share,
  source: 'required' | 'optional',
): Promise<Share> {
  const { name, transfer: before } = share;
  if (tablesOf(before).every(({ allowedColumns }) => allowedColumns)) return share;
  const shown = await columnsInWorkspace(context, share);
  const transfer = await tracedToSource(context, share, shown).then(
    (tables) => withTables({ ...before, shapes: undefined }, tables),
    (error: unknown) => {
      if (source === 'required') throw error;
      return withTables(before, tracedByRules(share, shown));
    },
  );
  // The lists change nothing of what is loaded, so a table that was up to date stays so.
  const earlier = settingsByTable(before);
  const isCurrent = (table: string): boolean =>
    (earlier.has(table) ? [table] : [...earlier.keys()]).every(
      (entry) => share.loaded.get(entry) === earlier.get(entry),
    );
  const loaded = new Map([...settingsByTable(transfer)].filter(([table]) => shown.has(table) && isCurrent(table)));
  await context.store.definitions.saveShare(name, transfer, before);
  await context.store.shares.setLoaded(name, loaded);
  if ([...shown.keys()].some((table) => !loaded.has(table))) await reconcile(context, name);
  return { ...share, transfer, loaded };
}

export async function newColumnsOf(store: ShareStore, name: string): Promise<NewColumns> {
  const found = (await store.shares.find(name))?.newColumns;
  if (!found?.size) return {};
  const undecided = tablesOf((await store.definitions.get(name)).transfer).map((table): [string, string[]] => {
    const decided = [...(table.allowedColumns ?? []), ...ignoredColumns(table)];
    return [
      table.source,
      found.get(table.source)?.filter((column) => !decided.some((each) => sameName(each, column))) ?? [],
    ];
  });
  return Object.fromEntries(undecided.filter(([, columns]) => columns.length > 0));
}

/** Keeps what a run left out, so that the owner also hears of it when nobody watched the run. */
export async function recordNewColumns(
  store: ShareStore,
  name: string,
  { tables, notes }: TransferResult,
): Promise<void> {
  const known = (await store.shares.find(name))?.newColumns ?? new Map<string, string[]>();
  for (const { source } of tables) known.delete(source);
  for (const { table, newColumns } of notes) if (table !== undefined && newColumns) known.set(table, newColumns);
  await store.shares.setNewColumns(name, known);
}
