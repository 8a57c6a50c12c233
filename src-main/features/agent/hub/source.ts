import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { sameName } from '../../../../src-shared/names.ts';
import { counted, nameList } from '../../../../src-shared/wording.ts';
import { Link, trusting } from '../../../connectors/web/portal/link.ts';
import { PORTAL_PATH } from '../../../connectors/web/portal/protocol.ts';
import { openSession } from '../../../connectors/web/portal/session.ts';
import type { Source } from '../../../engine/source.ts';
import { notFound } from '../../../platform/store/database.ts';
import { randomToken } from '../../../platform/tokens.ts';
import type { Settings } from '../connector.ts';
import { type Credentials, signIn } from '../tokens.ts';
import type { HubNode } from './agent-jobs.ts';
import type { Agent, Agents } from './agents.ts';
import { hashOfTicket, linkToNode } from './nodes.ts';

/** Time for an agent that is restarting, or whose hub has just restarted, to come back. */
const ABSENCE_MS = 15_000;
const CALL_AGAIN_MS = 1000;

/** Tells a synchronous agent, or its load balancer, which job to fetch. */
async function callAgent(agent: Agent & Credentials, job: string, signal: AbortSignal): Promise<void> {
  const url = new URL(agent.url);
  const name = `the agent "${agent.name}" at ${url.host}`;
  const link = new Link({ name, base: url.origin, tls: await trusting(agent.keystoreFile) });
  const headers = { authorization: await signIn('hub', agent, { job }) };
  await link
    .json({ path: url.pathname + url.search, body: {}, headers, signal }, z.unknown())
    .finally(() => link.close());
}

/** Waits until an agent has taken the job, and gives the node at which it did. */
async function awaitTaker(
  agents: Agents,
  agent: Agent & Credentials,
  { id, seconds }: { id: string; seconds: number },
  signal: AbortSignal,
): Promise<HubNode> {
  const start = Date.now();
  let [lastPresent, lastCall] = [start, 0];
  let absence: string | undefined;
  for (;;) {
    const node = (await agents.jobs.find(id))?.node;
    if (node) return node;
    if (agent.url === '') {
      const online = await agents.instances.anyOnline(agent.code);
      absence = online
        ? undefined
        : `The agent "${agent.name}" is not online. Check that it runs, and that the Portal is on.`;
    } else if (Date.now() - lastCall > CALL_AGAIN_MS) {
      absence = await callAgent(agent, id, signal).then(
        () => undefined,
        (error: unknown) => `The agent "${agent.name}" is not online. ${toFailure(error).message}`,
      );
      lastCall = Date.now();
      if (absence === undefined && (await agents.jobs.find(id))?.node) continue;
    }
    const now = Date.now();
    if (absence === undefined) lastPresent = now;
    if (now - lastPresent > ABSENCE_MS || (seconds > 0 && now - start > seconds * 1000)) {
      const untaken = `The agent "${agent.name}" did not take the job within the source's timeout of ${counted(seconds, 'second')}.`;
      throw new DataPortalError('unreachable', absence ?? untaken);
    }
    await setTimeout(now - start < 2000 ? 20 : 200, undefined, { signal });
  }
}

/** Queues a job, and once an agent has taken it, reads it as a Portal's session from the node that relays it. */
export async function openAgentSource(agents: Agents, settings: Settings, signal: AbortSignal): Promise<Source> {
  const agent = await agents.openNamed(settings.agent);
  if (!agent) throw notFound('agent', settings.agent);
  const { name, code, key, sources } = agent;
  if (!key) throw new DataPortalError('login', `The key of the agent "${name}" is revoked. Give it a new one.`);
  const source = sources.find((each) => sameName(each.name, settings.source));
  if (!source) {
    const listed = sources.length > 0 ? ` It lists ${nameList(sources.map((each) => each.name))}.` : '';
    throw new DataPortalError(
      'not-found',
      `The hub lists no source "${settings.source}" for the agent "${name}".${listed}`,
    );
  }
  const [ticket, seconds] = [randomToken(), source.timeoutSeconds];
  const id = await agents.jobs.add({ agent: code, source: source.name, ticket: hashOfTicket(ticket) }, seconds);
  const node = await awaitTaker(agents, { ...agent, key }, { id, seconds }, signal).catch(async (error: unknown) => {
    await agents.jobs.remove(id);
    throw signal.aborted ? new DataPortalError('cancelled', 'The request was cancelled.') : error;
  });
  const opening = { path: `${PORTAL_PATH}/jobs/${id}`, body: {}, headers: { authorization: `Bearer ${ticket}` } };
  return openSession(linkToNode(node), opening, signal, `Agent "${name}"`);
}
