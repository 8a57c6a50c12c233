import { type AgentEdit, type AgentKey, type AgentView, hubProtocol } from '../../../../src-shared/agents.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { ALL_ADDRESSES, isLocal, isLoopback, type ServerView } from '../../../../src-shared/server.ts';
import { publicOrigin } from '../../../platform/http/origin.ts';
import type { ServerSwitch } from '../../../platform/http/switch.ts';
import type { Protocol } from '../../portal/index.ts';
import { HUB_PATH } from '../protocol.ts';
import type { Agents } from './agents.ts';

type Switches = Record<Protocol, ServerSwitch>;

/** A host name goes before the address, since a certificate is more likely to have it. */
function urlOf(view: ServerView): string {
  return publicOrigin({ ...view, address: view.hostNames[0] ?? view.address }) + HUB_PATH;
}

async function reach(portal: Switches): Promise<{ Url: string; HubCertificate?: string }> {
  const [http, stored] = [await portal.http.view(), await portal.https.view()];
  if (hubProtocol({ http, https: stored }) === 'http') return { Url: urlOf({ ...http, hostNames: [] }) };
  if (stored.keystoreFile) return { Url: urlOf(stored) };
  const https = stored.certificate ? stored : await portal.https.generateCertificate();
  return { Url: urlOf(https), HubCertificate: https.certificate?.pem };
}

/** Throws unless the server that an agent's file would lead to is on. Its port and address are not settled until then. */
export async function requirePortal(portal: Switches): Promise<void> {
  const views = { http: await portal.http.view(), https: await portal.https.view() };
  if (!views[hubProtocol(views)].on)
    throw new DataPortalError('usage', 'An agent dials the HTTPS Portal, which is off. Turn it on first.');
}

/** What a synchronous agent binds to, given where the hub calls it. */
function listenUrl(called: string): string {
  const url = new URL(called);
  if (!isLocal(url)) url.hostname = ALL_ADDRESSES;
  return url.origin;
}

function configText(settings: object, { sources }: AgentView): string {
  const DataSources = sources.map(({ name }) => ({
    DataSourceName: name,
    DataSourceType: 'POSTGRESQL',
    StringConnection: '',
  }));
  const comment = [
    '// Give each source its type and its connection string, such as postgres://reader:password@db1/erp',
    '// Then run: dataportal agent --config appsettings.json',
    '// This file holds secrets. Let only the user who runs the agent read it.',
  ];
  const body = JSON.stringify({ DataLoadGatewayConfig: { ...settings, DataSources } }, undefined, 2);
  return [...comment, body, ''].join('\n');
}

/** Gives an agent a new key, with the file that sets it up. `url` is where agents reach this hub, if not directly. */
export async function issueKey(
  agents: Agents,
  portal: Switches,
  { name, url }: { name: string; url?: string },
): Promise<AgentKey> {
  const agent = await agents.get(name);
  const { Url, HubCertificate } = await reach(portal);
  if (url !== undefined && new URL(url).protocol === 'http:' && !isLocal(new URL(url)))
    throw new DataPortalError('usage', "An agent refuses plain HTTP off its own machine. Give the hub's https:// URL.");
  const key = await agents.issueKey(name);
  const settings = {
    Url: url === undefined ? Url : url.replace(new RegExp(`(${HUB_PATH})?/?$`, 'i'), HUB_PATH),
    ClientId: agent.code,
    Key: key,
    Issuer: agent.issuer,
    Audience: agent.audience,
    HubCertificate,
    ListenUrl: agent.url === '' ? undefined : listenUrl(agent.url),
    LogFile: 'agent.log',
    HealthFile: 'health.json',
    HealthInterval: 20,
  };
  const { on, address } = await portal.https.view();
  const config = configText(settings, agent);
  return { code: agent.code, key, config, isLocal: url === undefined && (!on || isLoopback(address)) };
}

/** Creates an agent with its first key. If no key can be issued, no agent is left in the way of the next attempt. */
export async function addAgent(agents: Agents, portal: Switches, agent: AgentEdit, url?: string): Promise<AgentKey> {
  const name = agent.name.trim();
  await agents.save(agent);
  return issueKey(agents, portal, { name, url }).catch(async (error: unknown) => {
    await agents.remove(name);
    throw error;
  });
}
