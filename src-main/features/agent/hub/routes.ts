import { type Request, type Response, Router } from 'express';
import { z } from 'zod';
import { version } from '../../../../package.json';
import { healthSchema } from '../../../../src-shared/agents.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameName } from '../../../../src-shared/names.ts';
import { validate } from '../../../../src-shared/validate.ts';
import { PORTAL_PATH } from '../../../connectors/web/portal/protocol.ts';
import { readBody } from '../../../platform/http/body.ts';
import { readJson } from '../../../platform/http/json.ts';
import { bearerOf } from '../../../platform/tokens.ts';
import { sendFrames, type Sessions } from '../../portal/index.ts';
import { encrypt, instanceId } from '../envelopes.ts';
import * as protocol from '../protocol.ts';
import { claimedCode, NOT_ACCEPTED, verifyToken } from '../tokens.ts';
import type { Agent, Agents } from './agents.ts';
import { JobWatcher } from './job-watcher.ts';
import { hashOfTicket, linkToNode, nodeOf } from './nodes.ts';
import { Relay } from './relay.ts';

const MAX_JSON_BYTES = 1024 * 1024;
/** How late an agent's next poll may be before it counts as offline. */
const LATE_SECONDS = 15;
/** A job's pieces come by the hundred a second, so its token is checked against the store only this often. */
const RECHECK_MS = 1000;
const FORWARDED = 'portal-forwarded';

const count = z.coerce.number().int().nonnegative();
const pieceSchema = z.object({ reply: count, offset: count, last: z.stringbool() });

const bodyOf = <Schema extends z.ZodType>(request: Request, schema: Schema): Promise<z.output<Schema>> =>
  readJson(request, schema, MAX_JSON_BYTES);

const gone = (): DataPortalError => new DataPortalError('not-found', 'There is no such job, or it has been taken.');

/** What agents ask of their hub, and the request by which a run collects a job. Any node can answer any agent. */
export function hubRoutes(agents: Agents, sessions: Sessions): Router {
  const jobWatcher = new JobWatcher(agents.jobs);
  const relays = new Map<string, Relay>();

  async function signedIn({ headers }: Request): Promise<Agent> {
    const code = z.guid().safeParse(claimedCode(headers.authorization)).data;
    const agent = code === undefined ? undefined : await agents.open({ code });
    if (!agent?.key) throw new DataPortalError('login', NOT_ACCEPTED);
    await verifyToken('agent', { ...agent, key: agent.key }, headers.authorization);
    return agent;
  }

  async function poll(request: Request, response: Response): Promise<void> {
    const hungUp = new AbortController();
    response.once('close', () => hungUp.abort());
    const { code } = await signedIn(request);
    const { wantsJob, waitSeconds, pauseSeconds, ...who } = await bodyOf(request, protocol.pollSchema);
    const validMs = (waitSeconds + pauseSeconds + LATE_SECONDS) * 1000;
    const setOffline = await agents.instances.seen(code, { ...who, id: await instanceId(who.publicKey), validMs });
    const job = wantsJob ? await jobWatcher.next(code, waitSeconds * 1000, hungUp.signal) : undefined;
    if (hungUp.signal.aborted) await setOffline();
    else response.json({ version, job });
  }

  async function take(request: Request<{ id: string }>, response: Response): Promise<void> {
    const agent = await signedIn(request);
    const { instance: id } = await bodyOf(request, protocol.instanceSchema);
    const [job, instance] = [await agents.jobs.find(request.params.id), await agents.instances.find(agent.code, id)];
    const source = agent.sources.find(({ name }) => sameName(name, job?.source ?? ''));
    if (job?.agent !== agent.code || !source || !instance || job.node || relays.has(job.id)) throw gone();
    // The run may come for the relay as soon as the store says where it is.
    const relay = new Relay({ job, agent, source, instance });
    const { status } = relay.session;
    relays.set(job.id, relay);
    status.once('close', () => relays.delete(job.id));
    if (!(await agents.jobs.take(job.id, nodeOf(request.socket), source.timeoutSeconds))) {
      status.destroy();
      throw gone();
    }
    // A row that cannot be removed now expires.
    status.once('close', () => void agents.jobs.remove(job.id).catch(() => undefined));
    sendFrames(relay.orders, response);
  }

  /** A load balancer may send a piece to another node than the one that holds its job. */
  async function forward(request: Request<{ id: string }>, agent: Agent, body: Buffer): Promise<protocol.PieceAnswer> {
    const job = await agents.jobs.find(request.params.id);
    if (job?.agent !== agent.code || !job.node || request.headers[FORWARDED]) return { state: 'stopped' };
    const link = linkToNode(job.node);
    const path = protocol.HUB_PATH + protocol.HUB_VERSION_PATH + request.url;
    const headers = { authorization: request.headers.authorization ?? '', [FORWARDED]: 'true' };
    return link.json({ path, body, headers, waitMs: 30_000 }, protocol.pieceAnswerSchema).finally(() => link.close());
  }

  async function upload(request: Request<{ id: string }>, response: Response): Promise<void> {
    const relay = relays.get(request.params.id);
    const { authorization } = request.headers;
    const last = relay?.signedIn;
    const known = last && last.authorization === authorization && Date.now() - last.at < RECHECK_MS && last.agent;
    const agent = known || (await signedIn(request));
    const own = relay?.taken.agent.code === agent.code;
    if (own && !known) relay.signedIn = { authorization, agent, at: Date.now() };
    const piece = validate(pieceSchema, request.query, 'The request');
    const bytes = await readBody(request, protocol.PIECE_BYTES);
    response.json(await (own ? relay.receive({ ...piece, bytes }) : forward(request, agent, bytes)));
  }

  function collect(request: Request<{ id: string }>, response: Response): void {
    const relay = relays.get(request.params.id);
    const holdsTicket = relay?.taken.job.ticket === hashOfTicket(bearerOf(request.headers.authorization) ?? '');
    const session = holdsTicket && relay.collect();
    if (!session) throw new DataPortalError('interrupted', 'The hub no longer holds this job.');
    const { code, name, key } = relay.taken.agent;
    sessions.hold(session, response, async () => {
      if ((await agents.open({ code }))?.key === key) return undefined;
      return new DataPortalError('login', `The key of the agent "${name}" was revoked in the middle of its job.`);
    });
  }

  const forAgents = Router()
    .post('/poll', poll)
    .post('/jobs/:id', take)
    .post('/jobs/:id/pieces', upload)
    .post('/sources', async (request, response) => {
      const { sources } = await signedIn(request);
      const publicKey = await bodyOf(request, protocol.publicKeySchema);
      response.json(await encrypt(publicKey, sources));
    })
    .post('/health', async (request, response) => {
      const { code } = await signedIn(request);
      const schema = protocol.instanceSchema.extend({ health: healthSchema });
      const { instance, health } = await bodyOf(request, schema);
      await agents.instances.setHealth(code, instance, health);
      response.json({});
    })
    .post('/leave', async (request, response) => {
      const { code } = await signedIn(request);
      await agents.instances.leave(code, (await bodyOf(request, protocol.instanceSchema)).instance);
      response.json({});
    });

  // A reverse proxy may leave a path of its own in front.
  const hubPath = new RegExp(`^.*${protocol.HUB_PATH}${protocol.HUB_VERSION_PATH}(?=/)`, 'i');
  return Router().use(hubPath, forAgents).post(`${PORTAL_PATH}/jobs/:id`, collect);
}
