import type { Definition } from '../../../src-shared/definitions.ts';
import { differ } from '../../../src-shared/objects.ts';
import { type ShareTable, tablesOf } from '../../../src-shared/shares.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { listColumnsOnce } from './columns.ts';
import { dropOutdated, openShare, type ShareContext, withTables } from './share.ts';
import { asCopyIfEdited, checkTables, refuseClashes } from './tables.ts';
import { looseShapes, refuseWidening, settingsByTable } from './visibility.ts';

/** The edited tables under their own labels. Only a wildcard, another spelling or "all tables" needs the source. */
async function spelledOut(
  { engine }: ShareContext,
  edited: Transfer,
  stored: Map<string, ShareTable>,
): Promise<ShareTable[]> {
  const names = [...(edited.tables ?? ['*']), ...Object.keys(looseShapes(edited) ?? {})];
  return names.every((name) => stored.has(name)) ? tablesOf(edited) : engine.settings(edited);
}

/**
 * Readies a definition for being stored. If it is a share's, it may only show less, and what it no longer shows leaves
 * the workspace now: `dropped` names those tables. Any other definition comes back as it is.
 */
export async function prepareDefinition(
  context: ShareContext,
  definition: Definition,
): Promise<{ definition: Definition; dropped: string[] }> {
  const { store } = context;
  const name = definition.name.trim();
  if (!(await store.shares.find(name))) return { definition, dropped: [] };
  const opened = await openShare(store, name);
  const edited = {
    ...definition.transfer,
    from: await store.definitions.fillSecrets(name, 'from', definition.transfer.from),
  };
  // Another destination, or a query, is refused before anything is read.
  refuseWidening(name, opened.transfer, { ...edited, tables: [], shapes: {} });

  const share = await listColumnsOnce(context, opened, 'optional');
  const stored = new Map(tablesOf(share.transfer).map((table) => [table.source, table]));
  const tables = (await spelledOut(context, edited, stored)).map((table) => {
    const before = stored.get(table.source);
    const listed = { allowedColumns: before?.allowedColumns, ...table };
    return before && !differ(listed, before) ? before : asCopyIfEdited(listed);
  });
  const withOnly = (chosen: ShareTable[]): Transfer => withTables({ ...edited, shapes: undefined }, chosen);
  refuseWidening(name, share.transfer, withOnly(tables));

  const changed = tables.filter((table) => table !== stored.get(table.source));
  const checked = await checkTables(context, { ...share.transfer, from: edited.from }, changed);
  const transfer = withOnly(tables.map((table) => checked[changed.indexOf(table)] ?? table));
  await refuseClashes(store, share, tablesOf(transfer));
  const dropped = await dropOutdated(context, share, settingsByTable(transfer));
  return { definition: { ...definition, transfer }, dropped };
}
