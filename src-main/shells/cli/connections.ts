import { type Connection, type ConnectionView, describeUsers } from '../../../src-shared/connections.ts';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { parseEndpoint } from '../../connectors/endpoints.ts';
import { testConnection } from '../../features/definitions/connections/test-connection.ts';
import { secretNames } from '../../features/definitions/secrets.ts';
import { droppingSlots } from '../../features/logs/slots.ts';
import type { Engine } from '../../engine/engine.ts';
import { type JsonOption, listing, report } from './output.ts';
import { readPassword } from './password.ts';
import { withSecretsFromEnvironment } from './read-transfer.ts';
import { flagOf } from './remedies.ts';
import { openSavedLocation } from './saved-location.ts';
import { cancelSignal } from './signals.ts';
import { withStore } from './with-store.ts';

const loadEngine = async (): Promise<Engine> => (await import('./perform.ts')).engine;

const readUrl = (url: string): Endpoint => withSecretsFromEnvironment(parseEndpoint(url), 'connection');

export async function list(options: JsonOption): Promise<void> {
  const connections = await withStore((store) => store.connections.list());
  const rows = connections.map(({ name, location, storedSecrets, usedBy }) => [
    name,
    location,
    storedSecrets.join(', ') || 'none',
    usedBy.map((user) => user.name).join(', ') || 'nothing',
  ]);
  const table = listing(['NAME', 'SERVER', 'STORED SECRETS', 'USED BY'], rows, 'There are no saved connections.');
  report(options, { connections }, table);
}

export async function add(given: string, url: string, options: JsonOption): Promise<void> {
  const endpoint = readUrl(url);
  const { name, adoptable } = await withStore(async ({ connections }) => {
    await connections.add({ name: given, endpoint });
    return connections.get(given.trim());
  });
  const offer = `"dataportal connections adopt" would put it into ${describeUsers(adoptable)}, with the same login.`;
  report(options, { name, adoptable }, [`Saved the connection "${name}".`, ...(adoptable.length > 0 ? [offer] : [])]);
}

async function change(
  name: string,
  options: JsonOption,
  edited: (stored: ConnectionView) => Promise<Partial<Connection>> | Partial<Connection>,
): Promise<void> {
  await withStore(async (store) => {
    const stored = await store.connections.get(name);
    const connection = { name, endpoint: stored.endpoint, ...(await edited(stored)) };
    const { result, slots } = await droppingSlots(store, loadEngine, undefined, () =>
      store.connections.edit(stored, connection),
    );
    const { changed, lostSecrets, lostPermissions } = result;
    const users = changed.length > 0 ? `, and with it ${describeUsers(changed)}` : '';
    report(options, { name: connection.name, ...result }, [
      `Changed the connection "${connection.name}"${users}.`,
      ...slots,
      ...lostSecrets.map((secret) => `The stored ${secret} was for another server or login, and is dropped.`),
      ...lostPermissions.flatMap(({ definition, permissions }) =>
        permissions.map(
          (option) => `${flagOf({ option })} of "${definition}" was given for another destination, and is dropped.`,
        ),
      ),
    ]);
  });
}

export function edit(name: string, url: string, options: JsonOption): Promise<void> {
  return change(name, options, () => ({ endpoint: readUrl(url) }));
}

export function rename(name: string, newName: string, options: JsonOption): Promise<void> {
  return change(name, options, () => ({ name: newName }));
}

export function password(name: string, options: JsonOption & { secret?: string }): Promise<void> {
  return change(name, options, async ({ endpoint }) => {
    const secrets = secretNames(endpoint);
    const secret = options.secret ?? (secrets.length === 1 ? secrets[0] : undefined) ?? 'password';
    if (!secrets.includes(secret))
      throw new DataPortalError('usage', `"${name}" has no "${secret}". --secret takes ${nameList(secrets)}.`);
    return { endpoint: { ...endpoint, settings: { ...endpoint.settings, [secret]: await readPassword(name) } } };
  });
}

export async function adopt(name: string, options: JsonOption): Promise<void> {
  const changed = await withStore(({ connections }) => connections.adopt(name));
  report(options, { name, changed }, [
    changed.length > 0
      ? `The connection "${name}" is now used by ${describeUsers(changed)}.`
      : `Nothing else has the server and login of "${name}".`,
  ]);
}

export async function test(name: string, options: JsonOption): Promise<void> {
  const endpoint = await withStore((store) => openSavedLocation(store, `saved://${name}`));
  const message = await testConnection(await loadEngine(), endpoint, cancelSignal());
  report(options, { name, message }, [message]);
}

export async function remove(names: string[], options: JsonOption): Promise<void> {
  await withStore(({ connections }) => connections.remove(names));
  const lines = names.map((name) => `Removed the connection "${name}".`);
  report(options, { removed: names }, lines);
}
