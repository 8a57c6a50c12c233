import { resolve } from 'node:path';
import type { Endpoint, FieldInfo } from '../../../src-shared/endpoint.ts';
import { present } from '../../../src-shared/objects.ts';
import { sameLogin } from '../../../src-shared/secrets.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { describeConnector, findConnector } from '../../connectors/endpoints.ts';
import type { Sealed, Vault } from '../../platform/store/vault.ts';
import { expandHome } from '../../platform/user-paths.ts';

export interface SealedEndpoint extends Sealed<string | boolean> {
  connector: string;
  connection?: string;
}

export interface SealedTransfer extends Omit<Transfer, 'from' | 'to'> {
  from: SealedEndpoint;
  to: SealedEndpoint;
}

export const fieldsOf = (connector: string): FieldInfo[] => describeConnector(findConnector(connector)).fields;

/** The names of the fields that the endpoint's connector marks as secret. */
export function secretNames({ connector }: Endpoint): string[] {
  return fieldsOf(connector).flatMap(({ name, secret }) => (secret ? [name] : []));
}

/** An endpoint that is not sealed, without its secrets. */
export function plainPart(endpoint: Endpoint): Endpoint {
  const secrets = secretNames(endpoint);
  const settings = Object.entries(endpoint.settings).filter(([name]) => !secrets.includes(name));
  return { ...endpoint, settings: Object.fromEntries(settings) };
}

export function withoutSecrets({ connector, plain, connection }: SealedEndpoint): Endpoint {
  return { connector, settings: plain, ...present({ connection }) };
}

/** The stored secrets that an edited endpoint leaves out and may still use. An empty value removes a secret. */
function keptSecrets(edited: Endpoint, stored: SealedEndpoint | undefined): Record<string, string> {
  if (!stored || !sameLogin(withoutSecrets(stored), edited, fieldsOf(stored.connector))) return {};
  return Object.fromEntries(Object.entries(stored.secrets).filter(([name]) => edited.settings[name] === undefined));
}

/** As it is stored. A relative path would lead elsewhere in a process with another working folder. */
function canonical({ connector, settings }: Endpoint): Endpoint {
  const files = fieldsOf(connector).flatMap(({ name, file }): [string, string][] => {
    const path = settings[name];
    return file && path && typeof path === 'string' ? [[name, resolve(expandHome(path))]] : [];
  });
  const found = findConnector(connector);
  return {
    connector: found.id,
    settings: { ...settings, ...Object.fromEntries(files), ...found.separateSecrets?.(settings) },
  };
}

export async function sealEndpoint(vault: Vault, given: Endpoint, stored?: SealedEndpoint): Promise<SealedEndpoint> {
  const endpoint = canonical(given);
  const { plain, secrets } = await vault.seal(endpoint.settings, secretNames(endpoint));
  const link = present({ connection: given.connection });
  return { connector: endpoint.connector, plain, secrets: { ...keptSecrets(endpoint, stored), ...secrets }, ...link };
}

export async function openEndpoint(vault: Vault, sealed: SealedEndpoint): Promise<Endpoint> {
  return { ...withoutSecrets(sealed), settings: await vault.open(sealed) };
}

/** The edited endpoint, with those of the stored secrets that would go where they were stored for. */
export function fillSecrets(vault: Vault, edited: Endpoint, stored: SealedEndpoint | undefined): Promise<Endpoint> {
  return openEndpoint(vault, {
    connector: edited.connector,
    connection: edited.connection,
    plain: edited.settings,
    secrets: keptSecrets(edited, stored),
  });
}

export async function sealTransfer(vault: Vault, transfer: Transfer, stored?: SealedTransfer): Promise<SealedTransfer> {
  const from = await sealEndpoint(vault, transfer.from, stored?.from);
  return { ...transfer, from, to: await sealEndpoint(vault, transfer.to, stored?.to) };
}

export async function openTransfer(vault: Vault, sealed: SealedTransfer): Promise<Transfer> {
  return { ...sealed, from: await openEndpoint(vault, sealed.from), to: await openEndpoint(vault, sealed.to) };
}
