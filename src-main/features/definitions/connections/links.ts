/**
 * How an endpoint is tied to a saved connection. A stored endpoint holds a copy of its connection's settings and
 * secrets, so reading it takes no further step. Every write checks that copy, and an edit of the connection rewrites it.
 */
import type { Knex } from 'knex';
import { type ConnectionUser, onConnection, ownSettings } from '../../../../src-shared/connections.ts';
import type { Permission } from '../../../../src-shared/effects.ts';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameLogin } from '../../../../src-shared/secrets.ts';
import { findConnector } from '../../../connectors/endpoints.ts';
import { notFound } from '../../../platform/store/database.ts';
import { fieldsOf, type SealedEndpoint, withoutSecrets } from '../secrets.ts';

export interface ConnectionRow {
  name: string;
  /** A `SealedEndpoint`. */
  endpoint: string;
}

/** Gives the endpoint that is to take a stored one's place, or the very same one. */
export type Relink = (stored: SealedEndpoint) => SealedEndpoint;

/** A table whose rows have endpoints that may use a connection. */
export interface EndpointHolder {
  endpoints(db: Knex): Promise<(ConnectionUser & { endpoint: SealedEndpoint })[]>;
  /** Rewrites the endpoints in the caller's transaction, under the rules of any other edit. Gives the rows that changed. */
  relink(db: Knex, relink: Relink): Promise<(ConnectionUser & { lostPermissions?: Permission[] })[]>;
}

export async function readConnection(db: Knex, name: string): Promise<SealedEndpoint> {
  const row = await db<ConnectionRow>('connections').where({ name }).first();
  if (!row) throw notFound('saved connection', name);
  return JSON.parse(row.endpoint) as SealedEndpoint;
}

/** The connection that the endpoint names, if any. It throws unless both lead to the same server, with the same login. */
export async function connectionOf(db: Knex, endpoint: Endpoint): Promise<SealedEndpoint | undefined> {
  if (endpoint.connection === undefined) return undefined;
  const saved = await readConnection(db, endpoint.connection);
  if (sameLogin(withoutSecrets(saved), endpoint, fieldsOf(saved.connector))) return saved;
  throw new DataPortalError(
    'stale',
    `The saved connection "${endpoint.connection}" has another server or login than these settings. Choose it again.`,
  );
}

/** An endpoint that is about to be stored, with its connection's secrets. Call it in the transaction that stores it. */
export async function withConnectionSecrets(db: Knex, sealed: SealedEndpoint): Promise<SealedEndpoint> {
  const saved = await connectionOf(db, withoutSecrets(sealed));
  return saved ? { ...sealed, secrets: saved.secrets } : sealed;
}

/** For a file: the connection's name stands for its server and login, which may differ from one machine to the next. */
export function asReference(endpoint: Endpoint): Endpoint {
  if (endpoint.connection === undefined) return endpoint;
  return { ...endpoint, settings: ownSettings(endpoint, fieldsOf(endpoint.connector)) };
}

/** Undoes `asReference`. It adds no secrets. */
export async function fromReference(db: Knex, endpoint: Endpoint): Promise<Endpoint> {
  const { connection: name, connector, settings } = endpoint;
  if (name === undefined) return endpoint;
  const saved = withoutSecrets(await readConnection(db, name));
  const [has, wanted] = [findConnector(saved.connector), findConnector(connector)];
  if (has !== wanted)
    throw new DataPortalError('usage', `The saved connection "${name}" is for ${has.label}, not ${wanted.label}.`);
  const linked = onConnection(endpoint, { name, endpoint: saved }, fieldsOf(has.id));
  const contrary = Object.keys(settings).find((field) => settings[field] !== linked.settings[field]);
  if (contrary === undefined) return linked;
  throw new DataPortalError('usage', `"${contrary}" cannot be set beside the saved connection "${name}".`);
}
