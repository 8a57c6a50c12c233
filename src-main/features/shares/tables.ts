import { DataPortalError } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { differ } from '../../../src-shared/objects.ts';
import {
  editsColumns,
  ignoredColumns,
  loadTypes,
  modeOf,
  type ShareTable,
  tablesOf,
} from '../../../src-shared/shares.ts';
import type { ColumnShape, Transfer } from '../../../src-shared/transfer.ts';
import { connections } from '../../connectors/endpoints.ts';
import { staleError } from '../../platform/store/revision.ts';
import { listColumnsOnce, withAllowedColumns } from './columns.ts';
import { dropOutdated, findTables, openShare, type ShareContext, type Share, withTables } from './share.ts';
import type { ShareStore } from './shares.ts';
import { settingsByTable, widenedTable, wideningError } from './visibility.ts';

/** `dropped` are the workspace's tables that the change removed. Those still shared return with the next run. */
export interface Change {
  tables: ShareTable[];
  dropped: string[];
}

function check(table: ShareTable): void {
  const { source, load } = table;
  const mode = modeOf(table);
  const refuse = (problem: string): never => {
    throw new DataPortalError('usage', `"${source}" is loaded as ${loadTypes[mode]}, ${problem}.`);
  };
  if (mode === 'snapshot' && editsColumns(table))
    refuse(`whose columns cannot be edited. Choose ${loadTypes['replace-rows']}`);
  if (['incremental', 'period', 'date-range'].includes(mode) && !load?.cursor) refuse('which needs a column to go by');
  if (mode === 'period' && !load?.period) refuse('which needs a period, such as "7 days"');
}

/** A Clone's columns cannot be edited, so a table that comes with edits is loaded as a Copy. */
export function asCopyIfEdited(table: ShareTable): ShareTable {
  return modeOf(table) === 'snapshot' && editsColumns(table) ? { ...table, load: { mode: 'replace-rows' } } : table;
}

/** Tries the tables' settings on the share's source, and gives each table its list of allowed columns. */
export async function checkTables(
  context: ShareContext,
  transfer: Transfer,
  tables: ShareTable[],
): Promise<ShareTable[]> {
  tables.forEach(check);
  const listed = await withAllowedColumns(context, transfer, tables);
  const { from, parameters = [] } = transfer;
  // Only a run has the value of a parameter without a default.
  if (parameters.some((each) => each.default === undefined)) return listed;
  // Found only by the next run, a faulty filter would have cost the reader the table meanwhile.
  for (const { source, filter } of listed)
    if (filter !== undefined)
      await context.engine.preview({ from, parameters, shapes: { [source]: { filter } } }, source);
  return listed;
}

/** The share, ready for a change to its tables. */
export async function openToChange(context: ShareContext, name: string): Promise<Share> {
  return listColumnsOnce(context, await openShare(context.store, name), 'optional');
}

/** A table in the workspace has one owner. */
export async function refuseClashes(store: ShareStore, share: Share, tables: ShareTable[]): Promise<void> {
  const taken = new Map<string, string>();
  for (const name of await store.shares.of(share.workspace.name))
    for (const { source, as = source } of name === share.name
      ? tables
      : tablesOf((await store.definitions.get(name)).transfer)) {
      const [key, owner] = [as.toLowerCase(), `"${source}" of "${name}"`];
      if (taken.has(key))
        throw new DataPortalError(
          'usage',
          `${taken.get(key)} and ${owner} would both be named "${as}" in the workspace. Give one another name.`,
        );
      taken.set(key, owner);
    }
}

async function save(context: ShareContext, share: Share, tables: ShareTable[]): Promise<Change> {
  await refuseClashes(context.store, share, tables);
  const transfer = withTables(share.transfer, tables);
  const dropped = await dropOutdated(context, share, settingsByTable(transfer));
  await context.store.definitions.saveShare(share.name, transfer, share.transfer);
  return { tables, dropped };
}

/** Adds tables, and replaces the settings of those that the share has. One that comes without a list keeps its own. */
export async function putTables(context: ShareContext, share: Share, tables: ShareTable[]): Promise<Change> {
  const checked = await checkTables(context, share.transfer, tables);
  const bySource = new Map([...tablesOf(share.transfer), ...checked].map((table) => [table.source, table]));
  return save(context, share, [...bySource.values()]);
}

/** Stores a table that was edited from `before`, or added, unless it was changed elsewhere meanwhile. */
export async function editTable(
  context: ShareContext,
  name: string,
  table: ShareTable,
  before?: ShareTable,
): Promise<Change> {
  const share = await openToChange(context, name);
  const stored = tablesOf(share.transfer).find(({ source }) => source === table.source);
  if (differ(stored, before)) throw staleError(`The table "${table.source}"`);
  return putTables(context, share, [table]);
}

export async function removeTables(context: ShareContext, name: string, tables: string[]): Promise<Change> {
  const share = await openToChange(context, name);
  const going = findTables(share, tables);
  return save(
    context,
    share,
    tablesOf(share.transfer).filter(({ source }) => !going.includes(source)),
  );
}

/** The imported settings of a table that the share has, with the columns and rows that it hides still hidden. */
function keepingHidden(before: ShareTable, imported: ShareTable): ShareTable {
  const hidden = ignoredColumns(before);
  const rules = Object.entries(imported.columns ?? {}).filter(([name]) => !hidden.some((each) => sameName(each, name)));
  const columns = [...rules, ...hidden.map((name): [string, ColumnShape] => [name, { ignore: true }])];
  return {
    ...imported,
    filter: imported.filter ?? before.filter,
    columns: columns.length > 0 ? Object.fromEntries(columns) : undefined,
    allowedColumns: before.allowedColumns?.filter((name) => imported.allowedColumns?.includes(name) ?? true),
  };
}

/** Takes all of a definition's tables with their settings. A share without tables takes its source too. */
export async function importTables(context: ShareContext, name: string, definition: string): Promise<Change> {
  const share = await openToChange(context, name);
  const other = await context.store.definitions.open(definition);
  if (other.query !== undefined)
    throw new DataPortalError('usage', `"${definition}" copies a query, so it has no tables to import.`);
  if (!share.transfer.tables?.length) share.transfer.from = other.from;
  if (connections.address(other.from) !== connections.address(share.transfer.from))
    throw new DataPortalError(
      'usage',
      `"${definition}" reads another source than "${name}". Copy the configuration, and import into the copy.`,
    );
  const parameters = [...(other.parameters ?? []), ...(share.transfer.parameters ?? [])];
  share.transfer.parameters = [...new Map(parameters.map((each) => [each.name.toLowerCase(), each])).values()];

  const stored = new Map(tablesOf(share.transfer).map((table) => [table.source, table]));
  const tables = (await context.engine.settings(other)).map((table) => {
    const before = stored.get(table.source);
    if (!before) return asCopyIfEdited(table);
    const merged = asCopyIfEdited(keepingHidden(before, table));
    const widened = widenedTable(before, merged);
    if (widened !== undefined) throw wideningError(name, widened);
    return merged;
  });
  return putTables(context, share, tables);
}
