import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { nameSchema } from '../../../src-shared/names.ts';
import {
  type Credentials,
  type Proof,
  workspaceNameFor,
  workspaceNameSchema,
  type WorkspaceView,
} from '../../../src-shared/shares.ts';
import { validate } from '../../../src-shared/validate.ts';
import { connections, formatEndpoint } from '../../connectors/endpoints.ts';
import { orUndo, passwordOf } from '../../connectors/kit/workspaces.ts';
import type { Workspace } from '../../engine/workspaces.ts';
import { newColumnsOf } from './columns.ts';
import { generateCredentials } from './credentials.ts';
import { providerFor, resolved } from './providers.ts';
import { openShare, type ShareContext, unload } from './share.ts';
import type { ShareStore } from './shares.ts';
import { openToChange } from './tables.ts';

export async function listWorkspaces(store: ShareStore): Promise<WorkspaceView[]> {
  const definitions = await store.definitions.list();
  return Promise.all(
    (await store.shares.workspaces()).map(async (workspace) => {
      const { name, server, reader } = workspace;
      const names = await store.shares.of(name);
      const shares = await Promise.all(
        definitions
          .filter((each) => names.includes(each.name))
          .map(async (each) => ({ ...each, newColumns: await newColumnsOf(store, each.name) })),
      );
      const provider = await providerFor(server.connector);
      const location = provider.inHome ? undefined : formatEndpoint(server);
      return { name, connector: server.connector, location, reader, details: provider.details(workspace), shares };
    }),
  );
}

async function freeName(store: ShareStore, given: string): Promise<string> {
  const name = validate(nameSchema, given, "The share's name");
  if ((await store.definitions.list()).some((each) => each.name === name))
    throw new DataPortalError('usage', `There is a definition or share named "${name}" already.`);
  return name;
}

/** A workspace's reader and grants are on one server, so it cannot follow a connection to another. */
function refuseSavedConnection({ connection }: Endpoint): void {
  if (connection !== undefined)
    throw new DataPortalError(
      'usage',
      'A workspace keeps a login of its own. Give its server, not a saved connection.',
    );
}

async function keepHash(store: ShareStore, { name, server }: Workspace, proof: Proof): Promise<void> {
  if ((await providerFor(server.connector)).inHome) await store.shares.setPassword(name, passwordOf(proof));
}

/** A further configuration, without tables, on a workspace that exists. */
export async function addShare(store: ShareStore, given: string, from: Endpoint, workspaceName: string): Promise<void> {
  const name = await freeName(store, given);
  const workspace = await store.shares.open(workspaceName);
  const to = (await providerFor(workspace.server.connector)).destination(workspace);
  const transfer = { from, to, tables: [], restructure: true, independentTables: true };
  await store.definitions.save({ name, transfer, passwordRequired: true });
  await store.shares.add(name, workspace.name);
}

export async function copyShare(store: ShareStore, name: string, copy: string): Promise<void> {
  const { transfer, workspace } = await openShare(store, name);
  await addShare(store, copy, transfer.from, workspace.name);
}

export async function credentialsFor(connector: string): Promise<Credentials> {
  return generateCredentials((await providerFor(connector)).credential);
}

/** Makes a database and its reader on the server `to`, and stores them as a workspace without configurations. */
export async function createWorkspace(store: ShareStore, name: string, to: Endpoint, proof: Proof): Promise<void> {
  refuseSavedConnection(to);
  await store.vault.check();
  const provider = await providerFor(to.connector);
  const server =
    provider.inHome?.(store.home, name) ?? resolved({ ...to, settings: { ...to.settings, database: name } });
  const workspace: Workspace = { server, name, reader: `${name}_reader`, facts: {} };
  workspace.facts = await provider.create(workspace, proof);
  await orUndo(
    async () => {
      await store.shares.save(workspace);
      await keepHash(store, workspace, proof);
    },
    () => provider.remove(workspace).then(() => store.shares.removeWorkspace(name)),
  );
}

/** Provisions a workspace, and stores its first configuration. `to` is the server, and its `database` the workspace's name. */
export async function createShare(
  { store, engine }: ShareContext,
  { name, from, to, proof }: { name: string; from: Endpoint; to: Endpoint; proof: Proof },
): Promise<string> {
  const database = validate(
    workspaceNameSchema,
    to.settings.database || workspaceNameFor(name),
    "The workspace's name",
  );
  await freeName(store, name);
  if ((await store.shares.workspaces()).some((each) => each.name === database))
    throw new DataPortalError('usage', `There is a workspace named "${database}" already. Choose another name.`);
  await engine.test(await store.definitions.fillSecrets(undefined, 'from', from), 'source');
  await createWorkspace(store, database, to, proof);
  await orUndo(
    () => addShare(store, name, from, database),
    () => removeWorkspace(store, database),
  );
  return database;
}

/** Holds for every configuration of the workspace. */
export async function resetCredentials(store: ShareStore, name: string): Promise<Credentials> {
  const workspace = await store.shares.open(name);
  const credentials = await credentialsFor(workspace.server.connector);
  await (await providerFor(workspace.server.connector)).reset(workspace, credentials.proof);
  await keepHash(store, workspace, credentials.proof);
  return credentials;
}

/** Replaces the owner's login, for every configuration of the workspace. */
export async function changeLogin({ store, engine }: ShareContext, name: string, login: Endpoint): Promise<void> {
  refuseSavedConnection(login);
  const { connector, settings } = login;
  const stored = await store.shares.open(name);
  const workspace = { ...stored, server: resolved({ connector, settings: { ...settings, database: name } }) };
  const provider = await providerFor(stored.server.connector);
  const to = provider.destination(workspace);
  if (
    (await providerFor(connector)) !== provider ||
    connections.address(to) !== connections.address(provider.destination(stored))
  )
    throw new DataPortalError('usage', `The workspace "${name}" is on another server.`);
  await engine.test(to, 'destination');
  await store.shares.save(workspace);
  for (const share of await store.shares.of(name)) {
    const { passwordRequired } = await store.definitions.get(share);
    await store.definitions.save({
      name: share,
      passwordRequired,
      transfer: { ...(await store.definitions.open(share)), to },
    });
  }
}

/** Removes the configuration's tables, and with them their watermarks. */
export async function cleanUp(context: ShareContext, name: string): Promise<string[]> {
  return unload(context, await openToChange(context, name), []);
}

/** Removes one configuration and its tables. The workspace and its reader stay. `forget` is as in `removeWorkspace`. */
export async function deleteShare(context: ShareContext, name: string, forget: boolean = false): Promise<void> {
  const share = await openShare(context.store, name);
  if (!forget || share.provider.inHome) await unload(context, share, []);
  await context.store.shares.remove(name);
}

/** Removes the database, the reader and every configuration. `forget` leaves the server alone, which may be gone. */
export async function removeWorkspace(store: ShareStore, name: string, forget: boolean = false): Promise<void> {
  const workspace = await store.shares.open(name);
  const provider = await providerFor(workspace.server.connector);
  if (!forget || provider.inHome) await provider.remove(workspace);
  await store.shares.removeWorkspace(name);
}
