/** Publishing a DataSource and changing its readers, for every shell. */
import type { DataSource, DataSourceEdit, DataSourceView } from '../../../src-shared/data-sources.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import type { Login } from '../../../src-shared/users.ts';
import type { Engine } from '../../engine/engine.ts';
import { notFound } from '../../platform/store/database.ts';
import type { PortalStore } from './data-sources.ts';

type Reader = NonNullable<DataSourceEdit['users']>[number];

interface PublishOptions {
  /** The stored DataSource that was edited. Nothing is saved if it has changed since. */
  previous?: Pick<DataSourceView, 'name' | 'revision'>;
  /** Without `previous`: takes the place of a DataSource of the same name, instead of being refused. */
  replace?: boolean;
  /** False publishes without trying the database, which may be away for now. */
  check?: boolean;
  signal?: AbortSignal;
}

/** Reads the source as the Portal would, and gives the labels of the tables that a reader gets. */
export async function publishedTables(
  engine: Engine,
  { name, endpoint: from, tables, query }: Pick<DataSource, 'name' | 'endpoint' | 'tables' | 'query'>,
  signal?: AbortSignal,
): Promise<string[]> {
  if (query !== undefined) return engine.describe({ from, tables, query }, { signal }).then(() => [name]);
  if (tables?.length) return (await engine.settings({ from, tables }, { signal })).map(({ source }) => source);
  return (await engine.listTables(from, { signal })).filter(({ kind }) => kind === 'table').map(tableLabel);
}

/** Tries the DataSource first, so that its owner hears of a mistake before its readers do. */
export async function publish(
  { store: { dataSources }, engine }: { store: PortalStore; engine: Engine },
  edit: DataSourceEdit,
  { previous, replace, check = true, signal }: PublishOptions = {},
): Promise<{ replaced: boolean; tables?: string[] }> {
  if (!previous && !replace && (await dataSources.find(edit.name)))
    throw new DataPortalError('usage', `There is a DataSource named "${edit.name}" already.`);
  const endpoint = await dataSources.fillSecrets(previous?.name ?? edit.name, edit.endpoint);
  const tables = check ? await publishedTables(engine, { ...edit, endpoint }, signal) : undefined;
  return { ...(await dataSources.save(edit, previous)), tables };
}

/** The stored readers, whose passwords stay, without one. */
export function readersBut(stored: DataSourceView | undefined, user?: string): Reader[] {
  return stored?.users.filter((name) => name !== user).map((name) => ({ name, previousName: name })) ?? [];
}

async function changeReaders(
  { dataSources }: PortalStore,
  name: string,
  change: (stored: DataSourceView) => Reader[],
): Promise<void> {
  const stored = await dataSources.find(name);
  if (!stored) throw notFound('DataSource', name);
  const { location, storedSecrets, revision, ...rest } = stored;
  await dataSources.save({ ...rest, users: change(stored) }, { name, revision });
}

/** Adds a reader, or sets one's password. */
export function grantReader(store: PortalStore, name: string, login: Login): Promise<void> {
  return changeReaders(store, name, (stored) => [...readersBut(stored, login.name), login]);
}

export function revokeReader(store: PortalStore, name: string, user: string): Promise<void> {
  return changeReaders(store, name, (stored) => {
    if (stored.users.includes(user)) return readersBut(stored, user);
    throw new DataPortalError('not-found', `The DataSource "${name}" has no user "${user}".`);
  });
}
