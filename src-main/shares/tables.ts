import { DataPortalError } from '../../src-shared/errors.ts';
import { editsColumns, loadTypes, modeOf, type ShareTable, tablesOf } from '../../src-shared/shares.ts';
import type { Transfer } from '../../src-shared/transfer.ts';
import { connections } from '../connectors/endpoints.ts';
import { findColumn } from '../engine/plan/lookup.ts';
import { counted } from '../engine/wording.ts';
import type { Store } from '../store/index.ts';
import { dropOutdated, openShare, type Parts, settingsByTable, type Share, withTables } from './share.ts';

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

/** Found only by the next run, a misspelt column or a faulty filter would have cost the reader the table meanwhile. */
async function tryOnSource({ engine }: Parts, { transfer }: Share, table: ShareTable): Promise<void> {
  const { source, load, filter, columns: rules = {} } = table;
  const { from, parameters = [] } = transfer;
  const names = [...Object.keys(rules), ...(load?.cursor === undefined ? [] : [load.cursor])];
  // Only a run has the value of a parameter without a default.
  const filtering = filter !== undefined && parameters.every((each) => each.default !== undefined);
  if (names.length === 0 && !filtering) return;
  const shaping = filtering && { parameters, shapes: { [source]: { filter } } };
  const { columns } = await engine.preview({ from, tables: [source], ...shaping }, source);
  for (const name of names) findColumn({ name: source, columns }, name);
}

/** A table in the workspace has one owner. */
async function refuseClashes(store: Store, share: Share, tables: ShareTable[]): Promise<void> {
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

async function save(parts: Parts, share: Share, tables: ShareTable[]): Promise<Change> {
  const { definitions } = parts.store;
  await refuseClashes(parts.store, share, tables);
  const transfer = withTables(share.transfer, tables);
  const dropped = await dropOutdated(parts, share, settingsByTable(transfer));
  const { passwordRequired } = await definitions.get(share.name);
  await definitions.save({ name: share.name, transfer, passwordRequired });
  return { tables, dropped };
}

/** Adds tables, and replaces the settings of those that the share has. */
export async function putTables(parts: Parts, share: Share, tables: ShareTable[]): Promise<Change> {
  tables.forEach(check);
  for (const table of tables) await tryOnSource(parts, share, table);
  const bySource = new Map([...tablesOf(share.transfer), ...tables].map((table) => [table.source, table]));
  return save(parts, share, [...bySource.values()]);
}

/** The share's tables of these names, in the source or the workspace. */
function named({ name, transfer }: Share, names: string[]): string[] {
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

export async function removeTables(parts: Parts, name: string, tables: string[]): Promise<Change> {
  const share = await openShare(parts.store, name);
  const going = named(share, tables);
  return save(
    parts,
    share,
    tablesOf(share.transfer).filter(({ source }) => !going.includes(source)),
  );
}

/** Takes all of a definition's tables with their settings. A share without tables takes its source too. */
export async function importTables(parts: Parts, name: string, definition: string): Promise<Change> {
  const share = await openShare(parts.store, name);
  const other = await parts.store.definitions.open(definition);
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

  const tables = (await parts.engine.settings(other)).map((table): ShareTable =>
    modeOf(table) === 'snapshot' && editsColumns(table) ? { ...table, load: { mode: 'replace-rows' } } : table,
  );
  return putTables(parts, share, tables);
}

/** What to start for a run of the share: of these tables, or of all. */
export async function runOf(
  store: Store,
  name: string,
  tables?: string[],
): Promise<{ definition: string; transfer?: Transfer }> {
  const share = await openShare(store, name);
  if (!tables) return { definition: name };
  const chosen = named(share, tables);
  return {
    definition: name,
    transfer: withTables(
      share.transfer,
      tablesOf(share.transfer).filter(({ source }) => chosen.includes(source)),
    ),
  };
}
