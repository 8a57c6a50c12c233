import type { Knex } from 'knex';
import {
  canBeSaved,
  type Connection,
  type ConnectionOutcome,
  connectionSchema,
  type ConnectionUser,
  type ConnectionView,
  describeUsers,
  onConnection,
} from '../../../../src-shared/connections.ts';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameLogin } from '../../../../src-shared/secrets.ts';
import { validate } from '../../../../src-shared/validate.ts';
import { describeConnector, findConnector, formatEndpoint } from '../../../connectors/endpoints.ts';
import { write } from '../../../platform/store/database.ts';
import { revisionOf, staleError } from '../../../platform/store/revision.ts';
import type { Vault } from '../../../platform/store/vault.ts';
import { fieldsOf, fillSecrets, type SealedEndpoint, sealEndpoint, withoutSecrets } from '../secrets.ts';
import { connectionOf, type ConnectionRow, type EndpointHolder, fromReference, readConnection } from './links.ts';

type Held = ConnectionUser & { endpoint: SealedEndpoint };

/** Stands for a database in a URL that is being checked, since some vendors would not take a `*`. */
const ANY = 'ANY_DATABASE';

/** It throws for settings that are wrong or missing, but for those that each user of the connection may choose. */
function locationOf({ connector, settings }: Endpoint): string {
  const open = fieldsOf(connector).filter(({ harmless, required }) => harmless && required);
  const placeholders = Object.fromEntries(open.map(({ name }) => [name, settings[name] || ANY]));
  return formatEndpoint({ connector, settings: { ...settings, ...placeholders } }).replaceAll(ANY, '*');
}

/** Whether the endpoint could use the connection, and lose nothing by that. Without a user name, a secret may be another account's. */
function isAdoptable(endpoint: SealedEndpoint, saved: SealedEndpoint): boolean {
  const isOneAccount = Boolean(saved.plain.user) || Object.keys(saved.secrets).length === 0;
  return (
    endpoint.connection === undefined &&
    isOneAccount &&
    sameLogin(withoutSecrets(saved), withoutSecrets(endpoint), fieldsOf(saved.connector)) &&
    Object.keys(endpoint.secrets).every((secret) => secret in saved.secrets)
  );
}

function linked(endpoint: SealedEndpoint, name: string, saved: SealedEndpoint): SealedEndpoint {
  const connection = { name, endpoint: withoutSecrets(saved) };
  const { settings } = onConnection(withoutSecrets(endpoint), connection, fieldsOf(saved.connector));
  return { ...saved, plain: settings, connection: name };
}

/** Each once, though both of its ends may qualify. */
function usersWhere(held: Held[], qualifies: (endpoint: SealedEndpoint) => boolean): ConnectionUser[] {
  const found = held.filter(({ endpoint }) => qualifies(endpoint));
  return [...new Map(found.map(({ kind, name }) => [`${kind} ${name}`, { kind, name }])).values()];
}

function toView(name: string, saved: SealedEndpoint, held: Held[]): ConnectionView {
  const endpoint = withoutSecrets(saved);
  return {
    name,
    endpoint,
    location: locationOf(endpoint),
    storedSecrets: Object.keys(saved.secrets),
    usedBy: usersWhere(held, ({ connection }) => connection === name),
    adoptable: usersWhere(held, (each) => isAdoptable(each, saved)),
    revision: revisionOf(saved),
  };
}

async function refuseTaken(db: Knex, name: string): Promise<void> {
  if (await db<ConnectionRow>('connections').where({ name }).first())
    throw new DataPortalError('usage', `There is a saved connection named "${name}" already.`);
}

/** The saved connections. A method that is given an unknown name throws `not-found`. */
export class SavedConnections {
  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
    private readonly holders: EndpointHolder[],
  ) {}

  /** By name, without secrets. */
  async list(): Promise<ConnectionView[]> {
    const rows = await this.db<ConnectionRow>('connections').orderBy('name');
    const held = rows.length > 0 ? await this.#held(this.db) : [];
    return rows.map(({ name, endpoint }) => toView(name, JSON.parse(endpoint) as SealedEndpoint, held));
  }

  async get(name: string): Promise<ConnectionView> {
    return toView(name, await readConnection(this.db, name), await this.#held(this.db));
  }

  /** An endpoint that names a connection, with that one's server, login and secrets. */
  async open(reference: Endpoint): Promise<Endpoint> {
    const endpoint = await fromReference(this.db, reference);
    return fillSecrets(this.vault, endpoint, await connectionOf(this.db, endpoint));
  }

  /** Adds to an edited connection the stored secrets that it leaves out, if its server and login are still the same. */
  async fillSecrets(name: string, edited: Endpoint): Promise<Endpoint> {
    return fillSecrets(this.vault, edited, await readConnection(this.db, name));
  }

  async add(given: Connection): Promise<void> {
    const { name, saved } = await this.#seal(given);
    await write(this.db, async (db) => {
      await refuseTaken(db, name);
      await db('connections').insert({ name, endpoint: JSON.stringify(saved) });
    });
  }

  /**
   * Changes or renames a connection, for all of its users or none. Secrets that are left out stay, as in `fillSecrets`.
   * It is refused if the connection has changed since `previous` was read.
   */
  async edit(previous: Pick<ConnectionView, 'name' | 'revision'>, given: Connection): Promise<ConnectionOutcome> {
    const before = await readConnection(this.db, previous.name);
    const { name, saved } = await this.#seal(given, before);
    const uses = ({ connection }: SealedEndpoint): boolean => connection === previous.name;
    const changed = await write(this.db, async (db) => {
      const revisions = [before, await readConnection(db, previous.name)].map(revisionOf);
      if (revisions.some((revision) => revision !== previous.revision))
        throw staleError(`The saved connection "${previous.name}"`);
      if (name !== previous.name) await refuseTaken(db, name);
      if (saved.connector !== before.connector) await this.#refuseInUse(db, previous.name, 'change its vendor');
      await db('connections')
        .where({ name: previous.name })
        .update({ name, endpoint: JSON.stringify(saved) });
      return this.#relink(db, uses, name, saved);
    });
    return {
      changed: changed.map(({ kind, name }) => ({ kind, name })),
      lostSecrets: Object.keys(before.secrets).filter(
        (secret) => !(secret in saved.secrets) && given.endpoint.settings[secret] === undefined,
      ),
      lostPermissions: changed.flatMap(({ name, lostPermissions: permissions = [] }) =>
        permissions.length > 0 ? { definition: name, permissions } : [],
      ),
    };
  }

  /** Makes all that has the same server and login use the connection, and says what that was. */
  adopt(name: string): Promise<ConnectionUser[]> {
    return write(this.db, async (db) => {
      const saved = await readConnection(db, name);
      const changed = await this.#relink(db, (endpoint) => isAdoptable(endpoint, saved), name, saved);
      return changed.map(({ kind, name }) => ({ kind, name }));
    });
  }

  /** Deletes all of them or none. */
  remove(names: string[]): Promise<void> {
    return write(this.db, async (db) => {
      for (const name of names) {
        await readConnection(db, name);
        await this.#refuseInUse(db, name, 'be deleted');
      }
      await db('connections').whereIn('name', names).delete();
    });
  }

  async #seal(given: Connection, before?: SealedEndpoint): Promise<{ name: string; saved: SealedEndpoint }> {
    const { name, endpoint } = validate(connectionSchema, given, 'The connection');
    const connector = describeConnector(findConnector(endpoint.connector));
    if (!canBeSaved(connector))
      throw new DataPortalError(
        'usage',
        `${connector.label} has no saved connections. They are for a server and a login that are entered apart.`,
      );
    const saved = await sealEndpoint(this.vault, endpoint, before);
    locationOf(withoutSecrets(saved));
    return { name, saved };
  }

  async #held(db: Knex): Promise<Held[]> {
    return (await Promise.all(this.holders.map((holder) => holder.endpoints(db)))).flat();
  }

  async #refuseInUse(db: Knex, name: string, action: string): Promise<void> {
    const users = usersWhere(await this.#held(db), ({ connection }) => connection === name);
    if (users.length > 0)
      throw new DataPortalError(
        'usage',
        `The saved connection "${name}" cannot ${action}, since it is used by ${describeUsers(users)}.`,
      );
  }

  async #relink(
    db: Knex,
    qualifies: (endpoint: SealedEndpoint) => boolean,
    name: string,
    saved: SealedEndpoint,
  ): ReturnType<EndpointHolder['relink']> {
    const relink = (each: SealedEndpoint): SealedEndpoint => (qualifies(each) ? linked(each, name, saved) : each);
    const changed = [];
    for (const holder of this.holders) changed.push(...(await holder.relink(db, relink)));
    return changed;
  }
}
