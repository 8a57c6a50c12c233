import { closeSync, existsSync, openSync, readSync } from 'node:fs';
import { extname } from 'node:path';
import { z } from 'zod';
import { asConnectionString } from '../../src-shared/connection-string.ts';
import {
  type ConnectorInfo,
  type Endpoint,
  type FieldInfo,
  type Role,
  untriedNotice,
} from '../../src-shared/endpoint.ts';
import { DataPortalError } from '../../src-shared/errors.ts';
import { problemOf } from '../../src-shared/issues.ts';
import { pick } from '../../src-shared/objects.ts';
import { capitalised } from '../../src-shared/wording.ts';
import type { Connections, Connector } from '../engine/connector.ts';
import { AT_HOME, expandHome } from '../platform/user-paths.ts';
import { fileSettings } from './kit/connection-string.ts';
import { STANDARD_STREAM } from './kit/options.ts';
import { asOwnLocation } from './kit/reaching/foreign-urls.ts';
import { connectors } from './registry.ts';

/** Finds a connector by its id or an alias, in any letter case. */
export function findConnector(name: string): Connector {
  const wanted = name.trim().toLowerCase();
  const found = connectors.find(({ id, aliases }) => [id, ...aliases].some((each) => each.toLowerCase() === wanted));
  if (found) return found;
  const known = connectors.map(({ id }) => id).join(', ');
  throw new DataPortalError('usage', `DataPortal has no connector for "${name}". It has: ${known}.`);
}

const described = new Map<Connector, FieldInfo[]>();

function fieldsOf(connector: Connector): FieldInfo[] {
  const fields = described.get(connector) ?? describeFields(connector);
  described.set(connector, fields);
  return fields;
}

function describeFields(connector: Connector): FieldInfo[] {
  const { properties = {}, required = [] } = z.toJSONSchema(connector.fields, { io: 'input' });
  return Object.entries(properties).map(([name, property]) => {
    const json = property as unknown as FieldInfo & { enum?: string[] };
    return {
      ...pick(json, ['label', 'help', 'placeholder', 'secret', 'file', 'folder']),
      ...pick(json, ['advanced', 'hidden', 'harmless', 'refersTo', 'role']),
      name,
      type: json.type,
      required: required.includes(name),
      choices: json.enum,
      default: json.default,
    };
  });
}

export function describeConnector(connector: Connector): ConnectorInfo {
  const roles: Role[] = [];
  if (connector.openSource) roles.push('source');
  if (connector.openDestination) roles.push('destination');
  const names = pick(connector, ['id', 'label', 'aliases', 'schemes', 'extensions']);
  const facts = pick(connector, ['defaultPort', 'feed', 'noSql', 'notes', 'testedAgainst', 'untried']);
  return { ...names, roles, fields: fieldsOf(connector), ...facts };
}

function startsWith(path: string, signature: string): boolean {
  if (!existsSync(path)) return false;
  const head = Buffer.alloc(signature.length);
  const file = openSync(path, 'r');
  try {
    readSync(file, head);
  } catch {
    return false;
  } finally {
    closeSync(file);
  }
  return head.toString('latin1') === signature;
}

/** A connector's settings from a URL, a path or an ADO.NET-style connection string. */
export function parseSettings(connector: Connector, typed: string): Endpoint['settings'] {
  const location = asOwnLocation(typed);
  const text = asConnectionString(location)?.text;
  if (text === undefined) return connector.parse(location.trim());
  const names = Object.keys(connector.fields.shape);
  if (!names.includes('path')) return connector.parse(text);
  const { path, ...login } = fileSettings(text, names);
  return { ...connector.parse(path), ...login };
}

/** A file's settings may follow its name. A path that ends in a slash, and a standard stream, are CSV. */
function connectorOfFile(location: string): Connector | undefined {
  const path = location.trim().replace(/\?[\w-]+([=&].*)?$/s, '');
  const isCsv = /[/\\]$/.test(path) || path === STANDARD_STREAM;
  const unzipped = extname(path.replace(/(?<=\.(nd)?jsonl?)\.gz$/i, ''));
  const byEnding = (ending: string): Connector | undefined =>
    connectors.find(({ extensions }) => extensions.includes(ending.toLowerCase()));
  return (
    byEnding(isCsv ? '.csv' : unzipped) ??
    byEnding(extname(location)) ??
    connectors.find(({ signature }) => signature && startsWith(location, signature))
  );
}

/**
 * Turns a URL, a file's path or a connection string into an endpoint. `system` is whose a connection string is, unless
 * it starts with a name itself. Errors never repeat the location, which may hold a password.
 */
export function parseEndpoint(typed: string, system?: string): Endpoint {
  const location = expandHome(asOwnLocation(typed));
  const keyed = asConnectionString(location);
  if (keyed) {
    const name = keyed.system ?? system;
    if (name === undefined) {
      const advice = 'Put its name in front, as in mssql:Server=… or postgres:Host=…';
      throw new DataPortalError('usage', `A connection string does not say which system it is for. ${advice}.`);
    }
    const named = findConnector(name);
    return { connector: named.id, settings: parseSettings(named, location) };
  }
  const scheme = /^\s*([a-z][a-z\d+.-]+):\/\//i.exec(location)?.[1]?.toLowerCase();
  const connector = scheme ? connectors.find(({ schemes }) => schemes.includes(scheme)) : connectorOfFile(location);
  if (connector) return { connector: connector.id, settings: connector.parse(location.trim()) };
  if (scheme === 'http' || scheme === 'https') {
    const advice = `Write portal:// or portals:// for a Portal, rest+${scheme}:// for an API, or feed+${scheme}:// for a file`;
    throw new DataPortalError('usage', `${scheme}:// does not say what is there. ${advice}.`);
  }
  const schemes = connectors.flatMap((each) => each.schemes.slice(0, 1)).map((each) => `${each}://`);
  const extensions = connectors.flatMap((each) => each.extensions);
  const problem = scheme
    ? `DataPortal has no connector for ${scheme}://`
    : 'That is neither a URL nor a known file type';
  throw new DataPortalError(
    'usage',
    `${problem}. Give a URL that starts with ${schemes.join(', ')}, or a file that ends in ${extensions.join(', ')}.`,
  );
}

function withoutEmpty(settings: object): Endpoint['settings'] {
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== '' && value !== undefined));
}

interface Resolved {
  connector: Connector;
  settings: Record<string, unknown>;
}

/** Checks an endpoint's settings and fills in defaults. An empty field counts as absent. */
export function resolveEndpoint(endpoint: Endpoint): Resolved {
  return checked(endpoint, 'to connect');
}

/** Whether a login with these settings would take its password from this machine's variables or files. */
export function takesLocalPassword(endpoint: Endpoint): boolean {
  if (!findConnector(endpoint.connector).complete || endpoint.settings.password) return false;
  const { connector, settings } = resolveEndpoint(endpoint);
  return Boolean(settings.password ?? connector.localPassword?.(settings));
}

/**
 * What is shown is what was given, which need not be complete where this machine's own settings can complete it. Only
 * connecting takes the secrets, which a stored endpoint is mostly read without.
 */
function checked(endpoint: Endpoint, purpose: 'to connect' | 'to locate' | 'to show'): Resolved {
  const connector = findConnector(endpoint.connector);
  let given = withoutEmpty(endpoint.settings);
  for (const [name, value] of Object.entries(given)) {
    if (typeof value !== 'string' || !AT_HOME.test(value)) continue;
    if (fieldsOf(connector).some((field) => field.name === name && field.file)) given[name] = expandHome(value);
  }
  const isCompleted = connector.complete && given.localSettings !== 'ignore';
  const schema = isCompleted && purpose === 'to show' ? connector.fields.partial() : connector.fields;
  if (isCompleted && purpose !== 'to show')
    given = withoutEmpty(connector.complete?.(given as Record<string, string>) ?? {});
  if (purpose !== 'to connect')
    for (const { name, secret, required } of fieldsOf(connector)) if (secret && required) given[name] ??= 'unknown';
  const parsed = schema.strict().safeParse(given);
  if (parsed.success) return { connector, settings: parsed.data };
  const fields = fieldsOf(connector);
  const problems = parsed.error.issues.map((issue) => {
    const [field, message] = [fields.find(({ name }) => name === issue.path[0]), problemOf(issue)];
    if (!field) return capitalised(message);
    return field.name in given ? `${field.label}: ${message}` : `${field.label} is missing`;
  });
  throw new DataPortalError('usage', `The ${connector.label} connection is not complete. ${problems.join('; ')}.`);
}

/** The endpoint as a URL or path that `parseEndpoint` accepts, without its secrets. */
export function formatEndpoint(endpoint: Endpoint): string {
  const { connector, settings } = checked(endpoint, 'to show');
  return connector.format(settings);
}

export function refuseRole({ label }: Connector, role: Role): never {
  throw new DataPortalError('usage', `${label} cannot be a ${role}.`);
}

export const connections: Connections = {
  address(endpoint) {
    const { connector, settings } = checked(endpoint, 'to locate');
    return connector.address(settings);
  },
  untried: (endpoint, role) => untriedNotice(findConnector(endpoint.connector), role),
  async openSource(endpoint, signal) {
    const { connector, settings } = resolveEndpoint(endpoint);
    if (!connector.openSource) refuseRole(connector, 'source');
    return connector.openSource(settings, signal);
  },
  async openDestination(endpoint, signal) {
    const { connector, settings } = resolveEndpoint(endpoint);
    if (!connector.openDestination) refuseRole(connector, 'destination');
    return connector.openDestination(settings, signal);
  },
};
