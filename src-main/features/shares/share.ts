import { DataPortalError } from '../../../src-shared/errors.ts';
import { differ } from '../../../src-shared/objects.ts';
import { type ShareTable, tablesOf } from '../../../src-shared/shares.ts';
import type { TableShape, Transfer } from '../../../src-shared/transfer.ts';
import { counted } from '../../../src-shared/wording.ts';
import type { Engine, OwnedTable, RunOptions } from '../../engine/engine.ts';
import type { WorkspaceProvider, Workspace } from '../../engine/workspaces.ts';
import { notFound } from '../../platform/store/database.ts';
import { providerFor } from './providers.ts';
import type { ShareStore } from './shares.ts';
import { looseShapes, type Settings, settingsByTable } from './visibility.ts';

export interface ShareContext {
  store: ShareStore;
  engine: Engine;
}

/** One configuration of a workspace, with its secrets. */
export interface Share {
  name: string;
  transfer: Transfer;
  workspace: Workspace;
  provider: WorkspaceProvider;
  /** The settings under which each table in the workspace was loaded. */
  loaded: Settings;
}

export async function openShare(store: ShareStore, name: string): Promise<Share> {
  const found = await store.shares.find(name);
  if (!found) throw notFound('share', name);
  const workspace = await store.shares.open(found.workspace);
  const transfer = await store.definitions.open(name);
  return { name, transfer, workspace, provider: await providerFor(workspace.server.connector), loaded: found.loaded };
}

/** The transfer with just these tables. */
export function withTables(transfer: Transfer, tables: ShareTable[]): Transfer {
  // The engine refuses settings for a wildcard, even empty ones.
  const plain = { load: { ...transfer.load } };
  const shaped = tables.flatMap(({ source, ...shape }): [string, TableShape][] =>
    differ(shape, plain) ? [[source, shape]] : [],
  );
  const shapes = { ...Object.fromEntries(shaped), ...looseShapes(transfer) };
  return { ...transfer, tables: tables.map(({ source }) => source), shapes };
}

/** Lets the reader read the tables that the workspace's configurations have made, and nothing else. */
async function grantOwned({ store }: ShareContext, { workspace, provider }: Share, owned: OwnedTable[]): Promise<void> {
  const names = await store.shares.of(workspace.name);
  const shared = owned.filter(({ definition = '', claim }) => names.includes(definition) && claim === 'table');
  await provider.grant(
    workspace,
    shared.map(({ table }) => table),
  );
}

/** Drops the share's tables but for its copies of the source tables in `keep`, and gives the names of those that went. */
export async function unload(
  context: ShareContext,
  share: Share,
  keep: string[],
  options?: RunOptions,
): Promise<string[]> {
  const to = share.provider.destination(share.workspace);
  const { id: definitionId } = await context.store.definitions.get(share.name);
  const dropped = await context.engine.unload(to, keep, { ...options, definition: share.name, definitionId });
  await grantOwned(context, share, await context.engine.owned(to));
  return dropped;
}

/**
 * Drops the tables that were loaded under other settings than these. Loading into them would leave in sight a column
 * that is now ignored, or rows that are now filtered out.
 */
export async function dropOutdated(
  context: ShareContext,
  share: Share,
  wanted: Settings,
  options?: RunOptions,
): Promise<string[]> {
  const outdated = [...share.loaded]
    .filter(([table, settings]) => wanted.get(table) !== settings)
    .map(([table]) => table);
  if (outdated.length === 0) return [];
  for (const table of outdated) share.loaded.delete(table);
  const dropped = await unload(context, share, [...share.loaded.keys()], options);
  await context.store.shares.setLoaded(share.name, share.loaded);
  return dropped;
}

/**
 * Makes the workspace show what the share says now, by the workspace's own ledger. So a table also leaves if it was
 * unshared while a run was loading it. Gives the names of the tables that went.
 */
export async function reconcile(context: ShareContext, name: string): Promise<string[]> {
  const share = await openShare(context.store, name);
  const keep = [...settingsByTable(share.transfer)].flatMap(([table, settings]) =>
    share.loaded.get(table) === settings ? table : [],
  );
  const owned = await context.engine.owned(share.provider.destination(share.workspace));
  if (owned.some(({ definition, origin }) => definition === name && !keep.includes(origin)))
    return unload(context, share, keep);
  await grantOwned(context, share, owned);
  return [];
}

/** The share's tables of these names, in the source or the workspace. */
export function findTables({ name, transfer }: Share, names: string[]): string[] {
  const tables = tablesOf(transfer);
  return names.map((wanted) => {
    const found =
      tables.find(({ source }) => source === wanted) ??
      tables.find(({ source, as }) => [source, as].some((each) => each?.toLowerCase() === wanted.toLowerCase()));
    if (found) return found.source;
    throw new DataPortalError(
      'not-found',
      `"${wanted}" is not among the ${counted(tables.length, 'table')} of the share "${name}".`,
    );
  });
}

/** What to start for a run of the share: of these tables, or of all. */
export async function runOf(
  store: ShareStore,
  name: string,
  tables?: string[],
): Promise<{ definition: string; transfer?: Transfer; shareTables?: string[] }> {
  const share = await openShare(store, name);
  if (!tables) return { definition: name };
  const chosen = findTables(share, tables);
  return {
    definition: name,
    shareTables: chosen,
    transfer: withTables(
      share.transfer,
      tablesOf(share.transfer).filter(({ source }) => chosen.includes(source)),
    ),
  };
}
