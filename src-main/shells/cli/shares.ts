import { open, rm } from 'node:fs/promises';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { pruned } from '../../../src-shared/objects.ts';
import type { Table } from '../../../src-shared/schema.ts';
import {
  type Credentials,
  editsColumns,
  ignoredColumns,
  leftOnServer,
  loadTypes,
  modeOf,
  type NewColumns,
  type ShareTable,
  shareTableSchema,
  SNAPSHOT,
  tablesOf,
  type WorkspaceView,
} from '../../../src-shared/shares.ts';
import type { ColumnShape, LoadMode } from '../../../src-shared/transfer.ts';
import { validate } from '../../../src-shared/validate.ts';
import { counted, nameList } from '../../../src-shared/wording.ts';
import { findColumn } from '../../engine/lookup.ts';
import { newColumnsOf } from '../../features/shares/columns.ts';
import { providerFor } from '../../features/shares/providers.ts';
import { openShare, runOf } from '../../features/shares/share.ts';
import { type Change, importTables, openToChange, putTables, removeTables } from '../../features/shares/tables.ts';
import * as workspaces from '../../features/shares/workspaces.ts';
import type { Store } from '../store.ts';
import type { TransferOptions } from './options.ts';
import { columns, type JsonOption, listing, report } from './output.ts';
import { engine, type RunOptions, runRecorded } from './perform.ts';
import { readEndpoint, withLoginAdvice } from './read-transfer.ts';
import { droppedLines } from './reports.ts';
import { readShapes } from './rules.ts';
import { storeAction, withStore } from './with-store.ts';

const modes = { clone: 'snapshot', copy: 'replace-rows', automatic: 'incremental', manual: 'period' } as const;

type AddOptions = TransferOptions & { load?: keyof typeof modes; allow?: string[] };

interface SecretOptions extends JsonOption {
  secretFile?: string;
}

async function workspaceOf(store: Store, name: string): Promise<WorkspaceView> {
  const { workspace } = await openShare(store, name);
  return (await workspaces.listWorkspaces(store)).find((each) => each.name === workspace.name) as WorkspaceView;
}

function tableLines(tables: ShareTable[]): string[] {
  if (tables.length === 0) return ['It has no tables yet. Add some with "dataportal shares add".'];
  const rows = tables.map((table) => [
    table.source,
    table.as ?? table.source,
    loadTypes[modeOf(table)],
    ignoredColumns(table).join(', '),
    table.allowedColumns?.join(', ') ?? '(as in the workspace)',
  ]);
  return columns([['TABLE', 'IN THE WORKSPACE', 'LOAD TYPE', 'IGNORED', 'SHARED COLUMNS'], ...rows]);
}

function newColumnLines(share: string, newColumns: NewColumns): string[] {
  return Object.entries(newColumns).map(
    ([table, names]) => `"${share}" does not share the new columns of "${table}": ${nameList(names)}.`,
  );
}

function reportChange(options: JsonOption, change: Change): void {
  report(options, change, [...tableLines(change.tables), ...droppedLines(change.dropped)]);
}

/** The file is made first, so that no secret is issued that could not be handed over. */
async function issue(
  store: Store,
  name: string,
  options: SecretOptions,
  work: () => Promise<Credentials>,
): Promise<void> {
  const path = options.secretFile;
  const file =
    path === undefined
      ? undefined
      : await open(path, 'wx', 0o600).catch((cause: unknown) => {
          throw new DataPortalError('usage', `The secret's file cannot be made: ${toFailure(cause).message}.`, {
            cause,
          });
        });
  try {
    const { secret, proof } = await work().catch(async (error: unknown) => {
      if (path !== undefined) await rm(path);
      throw error;
    });
    await file?.writeFile(secret);
    const { name: workspace, details } = await workspaceOf(store, name);
    const noun = proof.kind === 'password' ? 'password' : 'private key';
    const told = file
      ? [`The reader's ${noun} is in ${path}, and nowhere else.`]
      : [`The reader's ${noun} is shown only now:`, ...secret.trim().split('\n')];
    report(options, { workspace, details, secret: file ? undefined : secret }, [
      ...columns(Object.entries(details)),
      '',
      ...told,
    ]);
  } finally {
    await file?.close();
  }
}

export const list = storeAction(async (store, options: JsonOption) => {
  const all = await workspaces.listWorkspaces(store);
  const rows = all.flatMap(({ name, connector, shares }) =>
    shares.length === 0
      ? [['(none)', name, connector, '', '']]
      : shares.map((share) => [share.name, name, connector, share.from, share.lastRun?.status ?? 'never run']),
  );
  const waiting = all.flatMap(({ shares }) =>
    shares.flatMap(({ name, newColumns }) => newColumnLines(name, newColumns)),
  );
  const table = listing(['SHARE', 'WORKSPACE', 'ON', 'FROM', 'LAST RUN'], rows, 'There are no shares.');
  report(options, { workspaces: all }, [...table, ...waiting]);
});

export const show = storeAction(async (store, name: string, options: JsonOption) => {
  const { name: workspace, details } = await workspaceOf(store, name);
  const tables = tablesOf((await store.definitions.get(name)).transfer);
  const newColumns = await newColumnsOf(store, name);
  report(options, { workspace, details, tables, newColumns }, [
    ...columns(Object.entries(details)),
    '',
    ...tableLines(tables),
    ...newColumnLines(name, newColumns),
  ]);
});

export async function create(
  given: string,
  options: SecretOptions & TransferOptions & { workspace?: string },
): Promise<void> {
  const [name, from] = [given.trim(), await readEndpoint(options.from, 'from')];
  const to = options.to === undefined ? { connector: SNAPSHOT, settings: {} } : await readEndpoint(options.to, 'to');
  if (options.to !== undefined && (await providerFor(to.connector)).inHome)
    throw new DataPortalError(
      'usage',
      'A SQLite snapshot is kept by DataPortal and downloaded from its Portal. Leave --to out.',
    );
  return withStore(async (store) => {
    if (options.workspace === undefined)
      return issue(store, name, options, async () => {
        const credentials = await workspaces.credentialsFor(to.connector);
        await withLoginAdvice({ from, to }, () =>
          workspaces.createShare({ store, engine }, { name, from, to, proof: credentials.proof }),
        );
        return credentials;
      });
    await workspaces.addShare(store, name, from, options.workspace);
    report(options, { name }, [`Added "${name}" to the workspace "${options.workspace}".`]);
  });
}

/** The load type that was named, or else the one that the other options and the table's settings imply. */
function modeFor(table: ShareTable, { load, period, cursor = table.load?.cursor }: AddOptions): LoadMode {
  if (load) return modes[load];
  if (period) return 'period';
  if (modeOf(table) !== 'snapshot') return modeOf(table);
  if (cursor) return 'incremental';
  return editsColumns(table) ? 'replace-rows' : 'snapshot';
}

/** Puts columns on the table's list, and takes away the rules that ignore them. */
function allowing(table: ShareTable, source: Table, names: string[]): ShareTable {
  const allowed = names.map((name) => findColumn(source, name).name);
  const rules = Object.entries(table.columns ?? {}).map(([name, rule]): [string, ColumnShape] => [
    name,
    allowed.some((each) => sameName(each, name)) ? { ...rule, ignore: undefined } : rule,
  ]);
  const allowedColumns = table.allowedColumns && [...table.allowedColumns, ...allowed];
  return { ...table, columns: pruned(Object.fromEntries(rules)), allowedColumns };
}

export const add = storeAction(async (store, name: string, patterns: string[], options: AddOptions) => {
  const share = await openToChange({ store, engine }, name);
  const chosen = (await engine.settings({ from: share.transfer.from, tables: patterns })).map(({ source }) => source);
  const shapes = readShapes(options, { tables: chosen, shapes: share.transfer.shapes });
  const settled = await engine.settings({ from: share.transfer.from, tables: chosen, shapes });
  const given = readShapes(options, { tables: chosen }) ?? {};
  if (options.allow && chosen.length > 1) throw new DataPortalError('usage', '--allow needs exactly one table.');
  const described = await engine.describe({ from: share.transfer.from, tables: chosen });
  const tables = settled.map((each, at) => {
    const rules = Object.entries(given).flatMap(([label, { columns: own = {} }]) =>
      sameName(label, each.source) ? Object.entries(own) : [],
    );
    const allowed = [
      ...(options.allow ?? []),
      ...rules.flatMap(([column, { ignore }]) => (ignore === false ? column : [])),
    ];
    const table = allowed.length > 0 ? allowing(each, described[at] as Table, allowed) : each;
    const { cursor = table.load?.cursor, period = table.load?.period } = options;
    const load = { ...table.load, cursor, period, mode: modeFor(table, options) };
    return validate(shareTableSchema, { ...table, load }, `The table "${table.source}"`);
  });
  // A rule for a table that is not being added would be dropped in silence, and an ignored column shared.
  const stray = Object.keys(given).find((each) => !chosen.some((table) => table.toLowerCase() === each.toLowerCase()));
  if (stray !== undefined)
    throw new DataPortalError('usage', `There is a rule for "${stray}", which is not among ${nameList(chosen)}.`);
  reportChange(options, await putTables({ store, engine }, share, tables));
});

export const importFrom = storeAction(async (store, name: string, definition: string, options: JsonOption) => {
  reportChange(options, await importTables({ store, engine }, name, definition));
});

export const remove = storeAction(async (store, name: string, tables: string[], options: JsonOption) => {
  reportChange(options, await removeTables({ store, engine }, name, tables));
});

export const run = storeAction(async (store, name: string, tables: string[], options: RunOptions) => {
  await runRecorded(store, await runOf(store, name, tables.length > 0 ? tables : undefined), options);
});

export const clean = storeAction(async (store, name: string, options: JsonOption) => {
  const dropped = await workspaces.cleanUp({ store, engine }, name);
  report(options, { dropped }, [`Removed ${counted(dropped.length, 'table')}. The next run loads everything again.`]);
});

export const copy = storeAction(async (store, name: string, second: string, options: JsonOption) => {
  await workspaces.copyShare(store, name, second);
  report(options, { name: second }, [
    `"${second}" has the source, workspace and credentials of "${name}".`,
    ...tableLines([]),
  ]);
});

export const reset = storeAction((store, name: string, options: SecretOptions) =>
  issue(store, name, options, async () => workspaces.resetCredentials(store, (await workspaceOf(store, name)).name)),
);

export const login = storeAction(async (store, name: string, options: TransferOptions) => {
  const { name: workspace } = await workspaceOf(store, name);
  const to = await readEndpoint(options.to, 'to');
  await withLoginAdvice({ to }, () => workspaces.changeLogin({ store, engine }, workspace, to));
  report(options, { workspace }, [`Every configuration of "${workspace}" now uses that login.`]);
});

type RemovalOptions = JsonOption & { forget?: boolean };

/** Removes something from a workspace's server, and gives what `--forget` has left there instead. */
async function removing(
  left: string | undefined,
  { forget }: RemovalOptions,
  remove: () => Promise<void>,
): Promise<string | undefined> {
  await remove().catch((cause: unknown) => {
    if (forget || left === undefined) throw cause;
    const { kind, message } = toFailure(cause);
    throw new DataPortalError(kind, `${message} If the server is gone, add --forget.`, { cause });
  });
  return forget ? left : undefined;
}

export const deleteOne = storeAction(async (store, name: string, options: RemovalOptions) => {
  const view = await workspaceOf(store, name);
  const left = await removing(leftOnServer(view, name), options, () =>
    workspaces.deleteShare({ store, engine }, name, options.forget),
  );
  const [workspace, last] = [view.name, view.shares.length === 1];
  const offer = `It was the workspace's last. To remove that and its login too: dataportal shares remove-workspace ${workspace}`;
  const done = left ? `Forgot "${name}". ${left}` : `Deleted "${name}" and its tables.`;
  report(options, { workspace, last, left }, [done, ...(last ? [offer] : [])]);
});

export const dropWorkspace = storeAction(async (store, workspace: string, options: RemovalOptions) => {
  const view = (await workspaces.listWorkspaces(store)).find(({ name }) => name === workspace);
  const left = await removing(view && leftOnServer(view), options, () =>
    workspaces.removeWorkspace(store, workspace, options.forget),
  );
  report(options, { workspace, left }, [
    left ? `Forgot the workspace "${workspace}". ${left}` : `Removed the workspace "${workspace}" and its login.`,
  ]);
});
