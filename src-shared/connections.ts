/**
 * A saved connection is a server and a login under a name. An endpoint that uses one names it in `connection`, and
 * chooses for itself only among the data behind that login: the fields that are `harmless`, such as the database.
 */
import { z } from 'zod';
import type { Permission } from './effects.ts';
import { type ConnectorInfo, type Endpoint, endpointSchema, type FieldInfo } from './endpoint.ts';
import { nameSchema } from './names.ts';

export const connectionSchema = z.strictObject({
  // In saved://NAME/DATABASE?option=value, these would end the name.
  name: nameSchema.regex(/^[^/?]*$/, 'A name cannot hold "/" or "?"'),
  endpoint: endpointSchema.omit({ connection: true }),
});
export type Connection = z.output<typeof connectionSchema>;

/** Something stored that has an endpoint. */
export interface ConnectionUser {
  kind: 'definition' | 'DataSource';
  name: string;
}

/** A connection without its secrets. */
export interface ConnectionView extends Connection {
  /** A URL, with `*` where the connection names no database. */
  location: string;
  /** The names of the secret fields that have a stored value. */
  storedSecrets: string[];
  usedBy: ConnectionUser[];
  /** Those that have the same server and login, entered on their own. */
  adoptable: ConnectionUser[];
  revision: string;
}

/** What an edit of a connection has done besides. A run that nobody watches would fail for what is lost. */
export interface ConnectionOutcome {
  changed: ConnectionUser[];
  lostSecrets: string[];
  lostPermissions: { definition: string; permissions: Permission[] }[];
}

/**
 * Files have no login to share, and a feed's settings are one definition's own. The server must be named in plain
 * fields: were it part of a secret, a new password could lead elsewhere without anything noticing.
 */
export function canBeSaved({ fields, feed }: ConnectorInfo): boolean {
  const namesServer = fields.some(({ required, secret, harmless, file }) => required && !secret && !harmless && !file);
  return namesServer && fields.some(({ secret }) => secret) && !feed;
}

/** The field that chooses among a server's databases, such as Oracle's service or a Portal's DataSource. */
export function databaseField(fields: FieldInfo[]): FieldInfo | undefined {
  const own = fields.filter(({ harmless }) => harmless);
  return own.find(({ required }) => required) ?? own.find(({ name }) => name === 'database');
}

function settingsWhere({ settings }: Endpoint, fields: FieldInfo[], areHarmless: boolean): Endpoint['settings'] {
  const harmless = fields.flatMap((field) => (field.harmless ? field.name : []));
  return Object.fromEntries(Object.entries(settings).filter(([name]) => harmless.includes(name) === areHarmless));
}

/** The settings that an endpoint chooses for itself, though it uses a connection. */
export function ownSettings(endpoint: Endpoint, fields: FieldInfo[]): Endpoint['settings'] {
  return settingsWhere(endpoint, fields, true);
}

/** The endpoint on the connection's server and login, with its own choice of data. */
export function onConnection(endpoint: Endpoint, { name, endpoint: saved }: Connection, fields: FieldInfo[]): Endpoint {
  const settings = { ...settingsWhere(saved, fields, false), ...ownSettings(endpoint, fields) };
  return { connector: saved.connector, settings, connection: name };
}

/** Such as `the definition "nightly", the DataSource "Sales"`. */
export function describeUsers(users: ConnectionUser[]): string {
  return users.map(({ kind, name }) => `the ${kind} "${name}"`).join(', ');
}
