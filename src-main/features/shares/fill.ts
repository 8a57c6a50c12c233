import { DataPortalError, fromFailure, toFailure } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { differ } from '../../../src-shared/objects.ts';
import type { Note, TransferResult } from '../../../src-shared/report.ts';
import { tablesOf } from '../../../src-shared/shares.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { connections } from '../../connectors/endpoints.ts';
import type { RunOptions } from '../../engine/engine.ts';
import { listColumnsOnce, recordNewColumns } from './columns.ts';
import { guardReader } from './guard.ts';
import { dropOutdated, openShare, type ShareContext, reconcile, type Share, withTables } from './share.ts';
import { refuseWidening, settingsByTable } from './visibility.ts';

/** A run may load fewer tables than the share has, but none otherwise: not from edited fields, nor after it has waited. */
function refuseOtherSettings(
  { name, transfer: stored }: Share,
  requested: Transfer,
  values: RunOptions['values'] = {},
): void {
  const bySource = new Map(tablesOf(stored).map((table) => [table.source, table]));
  const tables = tablesOf(requested).map((table) => ({
    allowedColumns: bySource.get(table.source)?.allowedColumns,
    ...table,
  }));
  const parameters = requested.parameters?.map((parameter) => {
    const [, given] = Object.entries(values).find(([each]) => sameName(each, parameter.name)) ?? [];
    return { ...parameter, default: given ?? parameter.default };
  });
  // A table that is unticked for this run leaves its settings behind, where they do nothing.
  const strays = Object.entries(requested.shapes ?? {}).filter(([source]) => !bySource.has(source));
  const { shapes } = withTables({ ...requested, shapes: Object.fromEntries(strays) }, tables);
  refuseWidening(name, stored, { ...requested, shapes, parameters });

  const sameSource = connections.address(requested.from) === connections.address(stored.from);
  const changed = tables.find((table) => !sameSource || differ(table, bySource.get(table.source)));
  if (changed)
    throw new DataPortalError(
      'usage',
      `This run would load "${changed.source}" otherwise than the share "${name}" now says. Run the share as it is stored.`,
    );
}

const caution = (heading: string, tables: string[]): Note[] =>
  tables.length > 0 ? [{ kind: 'caution', message: `${heading}: ${nameList(tables)}.` }] : [];

/** Runs a share, and opens what it has loaded to the reader. */
export async function fill(
  context: ShareContext,
  name: string,
  requested: Transfer,
  options?: RunOptions,
): Promise<TransferResult> {
  const { store, engine } = context;
  const opened = await openShare(store, name);
  refuseOtherSettings(opened, requested, options?.values);
  await guardReader(store, opened);
  const share = await listColumnsOnce(context, opened, 'required');
  await dropOutdated(context, share, settingsByTable(share.transfer), options);

  const omitted = opened.transfer.tables?.filter((table) => !requested.tables?.includes(table)) ?? [];
  const tables = tablesOf(share.transfer).filter(
    ({ source }) => omitted.length === 0 || requested.tables?.includes(source),
  );
  // To the engine, no tables means every table.
  if (tables.length === 0)
    throw new DataPortalError('usage', `The share "${name}" has no tables. Add those that its reader is to see.`);
  const transfer = {
    ...requested,
    load: share.transfer.load,
    tables: tables.map(({ source }) => source),
    shapes: withTables(share.transfer, tables).shapes,
  };
  await store.shares.setLoaded(name, new Map([...share.loaded, ...settingsByTable(transfer)]));

  const result = await engine.transfer(transfer, options);
  const withdrawn = await reconcile(context, name).catch((error: unknown) => {
    const failure = toFailure(error);
    throw fromFailure({
      ...failure,
      message: `The tables are loaded, but could not be opened to the reader. ${failure.message}`,
    });
  });
  await recordNewColumns(store, name, result);
  const notes = [
    ...caution('These tables are no longer shared as they were loaded, and have left the workspace', withdrawn),
    ...caution('These tables were not part of this run, and are still shared', omitted),
  ];
  return { ...result, notes: [...result.notes, ...notes] };
}
