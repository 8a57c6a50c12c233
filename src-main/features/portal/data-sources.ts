import type { Knex } from 'knex';
import {
  type DataSource,
  type DataSourceEdit,
  dataSourceSchema,
  type DataSourceView,
} from '../../../src-shared/data-sources.ts';
import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { validate } from '../../../src-shared/validate.ts';
import { formatEndpoint } from '../../connectors/endpoints.ts';
import { notFound, write } from '../../platform/store/database.ts';
import type { BaseStore } from '../../platform/store/index.ts';
import { checkPassword, hashLogins, requireHash } from '../../platform/store/passwords.ts';
import { revisionOf, staleError } from '../../platform/store/revision.ts';
import type { Vault } from '../../platform/store/vault.ts';
import {
  connectionOf,
  type EndpointHolder,
  fillSecrets,
  openEndpoint,
  type SealedEndpoint,
  sealEndpoint,
  withConnectionSecrets,
  withoutSecrets,
} from '../definitions/index.ts';

interface Row {
  name: string;
  body: string;
}

interface Body extends Omit<DataSource, 'endpoint' | 'users'> {
  endpoint: SealedEndpoint;
  location: string;
  users: { name: string; hash: string }[];
}

function toView(body: Body): DataSourceView {
  const { endpoint, users, ...rest } = body;
  const storedSecrets = Object.keys(endpoint.secrets);
  return {
    ...rest,
    endpoint: withoutSecrets(endpoint),
    storedSecrets,
    users: users.map(({ name }) => name),
    revision: revisionOf(body),
  };
}

const hashOf = (body: Body | undefined, user: string | undefined): string | undefined =>
  body?.users.find(({ name }) => name === user)?.hash;

async function readBodies(db: Knex): Promise<Body[]> {
  return (await db<Row>('data_sources').orderBy('name')).map(({ body }) => JSON.parse(body) as Body);
}

/** Lets DataSources use saved connections. */
export const dataSourceHolder: EndpointHolder = {
  endpoints: async (db) => (await readBodies(db)).map(({ name, endpoint }) => ({ kind: 'DataSource', name, endpoint })),
  async relink(db, relink) {
    const changed: string[] = [];
    for (const stored of await readBodies(db)) {
      const endpoint = relink(stored.endpoint);
      if (endpoint === stored.endpoint) continue;
      const body: Body = { ...stored, endpoint, location: formatEndpoint(withoutSecrets(endpoint)) };
      await db('data_sources')
        .where({ name: stored.name })
        .update({ body: JSON.stringify(body) });
      changed.push(stored.name);
    }
    return changed.map((name) => ({ kind: 'DataSource', name }));
  },
};

export interface PortalStore extends BaseStore {
  dataSources: DataSources;
}

/** What this installation's Portal publishes. Each DataSource has its own users, whose passwords are kept as hashes. */
export class DataSources {
  constructor(
    private readonly db: Knex,
    private readonly vault: Vault,
  ) {}

  /** By name, without secrets. */
  async list(): Promise<DataSourceView[]> {
    return (await readBodies(this.db)).map(toView);
  }

  /** Without secrets. */
  async find(name: string): Promise<DataSourceView | undefined> {
    const body = await this.#body(name);
    return body && toView(body);
  }

  /** With secrets, to be read. */
  async open(name: string): Promise<DataSource | undefined> {
    const body = await this.#body(name);
    return body && { ...toView(body), endpoint: await openEndpoint(this.vault, body.endpoint) };
  }

  /** Adds to an edited endpoint the DataSource's stored secrets that it leaves out, if its login is still the same. */
  async fillSecrets(name: string | undefined, edited: Endpoint): Promise<Endpoint> {
    const own = name === undefined ? undefined : (await this.#body(name))?.endpoint;
    return fillSecrets(this.vault, edited, (await connectionOf(this.db, edited)) ?? own);
  }

  /**
   * Adds a DataSource or replaces the one of its name; with `previous`, that one is replaced and renamed, unless it
   * has changed since. Secrets (as in `fillSecrets`) and users' passwords that are left out stay as they were.
   */
  async save(
    edit: DataSourceEdit,
    previous?: Pick<DataSourceView, 'name' | 'revision'>,
  ): Promise<{ replaced: boolean }> {
    const { endpoint, users, ...rest } = validate(dataSourceSchema, edit, 'The DataSource');
    if (rest.query !== undefined && rest.tables?.length)
      throw new DataPortalError('usage', 'A DataSource has either chosen tables or a query, not both.');
    const { name: storedName } = previous ?? rest;
    const stored = await this.#body(storedName);
    const refuseStale = (now: Body | undefined): void => {
      if (previous && (!now || revisionOf(now) !== previous.revision))
        throw staleError(`The DataSource "${storedName}"`);
    };
    refuseStale(stored);
    const body: Body = {
      ...rest,
      location: formatEndpoint(endpoint),
      endpoint: await sealEndpoint(this.vault, endpoint, stored?.endpoint),
      users: (await hashLogins(users)).map(({ name, hash, previousName }) => ({
        name,
        hash: requireHash(name, hash ?? hashOf(stored, previousName)),
      })),
    };
    await write(this.db, async (db) => {
      refuseStale(await this.#body(storedName, db));
      await db('data_sources').where({ name: storedName }).delete();
      if (await db<Row>('data_sources').where({ name: rest.name }).first())
        throw new DataPortalError('usage', `There is a DataSource named "${rest.name}" already.`);
      body.endpoint = await withConnectionSecrets(db, body.endpoint);
      await db('data_sources').insert({ name: rest.name, body: JSON.stringify(body) });
    });
    return { replaced: stored !== undefined };
  }

  async remove(name: string): Promise<void> {
    const removed = await this.db('data_sources').where({ name }).delete();
    if (removed === 0) throw notFound('DataSource', name);
  }

  /** Whether this is one of the DataSource's users, with the right password. Cheap when repeated; it never blocks. */
  async authenticate(name: string, user: string, password: string): Promise<boolean> {
    return checkPassword(password, hashOf(await this.#body(name), user));
  }

  async #body(name: string, db: Knex = this.db): Promise<Body | undefined> {
    const row = await db<Row>('data_sources').where({ name }).first();
    return row && (JSON.parse(row.body) as Body);
  }
}
