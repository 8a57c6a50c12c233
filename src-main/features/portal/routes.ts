import { isDeepStrictEqual } from 'node:util';
import { type Request, type Response, Router } from 'express';
import type { DataSource, DataSourceView } from '../../../src-shared/data-sources.ts';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { shortened } from '../../../src-shared/wording.ts';
import { callSchema, type Catalog, openingSchema } from '../../connectors/web/portal/protocol.ts';
import { readJson } from '../../platform/http/json.ts';
import { addressOf, BASIC_CHALLENGE, type Login, LoginThrottle, parseBasicAuth } from '../../platform/http/login.ts';
import { HttpError } from '../../platform/http/status.ts';
import type { DataSources } from './data-sources.ts';
import type { Activity } from './hosting/activity.ts';
import type { Sessions } from './hosting/sessions.ts';
import type { SourceThreads } from './hosting/threads.ts';

const MAX_OPENING_BYTES = 4096;
/** Room for a snapshot of tens of thousands of tables. */
const MAX_CALL_BYTES = 4 * 1024 * 1024;
const SESSIONS_PER_ADDRESS = 64;

export interface PortalTask {
  dataSource: DataSource;
  compress: boolean;
}

interface PortalContext {
  dataSources: DataSources;
  threads: SourceThreads<PortalTask>;
  sessions: Sessions;
  activity: Activity;
}

const content = ({ location, tables, query }: DataSourceView): unknown => ({ location, tables, query });

/** The Portal protocol's requests. */
export function portalRoutes({ dataSources, threads, sessions, activity }: PortalContext): Router {
  const throttle = new LoginThrottle();
  const held = new Map<string, number>();

  async function admit(name: string, login: Login | undefined, address: string): Promise<DataSourceView> {
    const found = await dataSources.find(name);
    if (!found) throw new DataPortalError('not-found', `The Portal has no DataSource named "${shortened(name, 200)}".`);
    if (found.public) return found;
    const refusal = (message: string): HttpError => new HttpError(401, 'login', message, BASIC_CHALLENGE);
    if (!login?.password) throw refusal(`The DataSource "${name}" needs a user name and a password.`);
    const { user, password } = login;
    if (await throttle.attempt(address, user, () => dataSources.authenticate(name, user, password))) return found;
    throw refusal(`The user name or the password for the DataSource "${name}" is wrong.`);
  }

  /** Why a session that was admitted to `before` must end. */
  async function objection(before: DataSourceView, login?: Login): Promise<DataPortalError | undefined> {
    const { name } = before;
    const now = await dataSources.find(name);
    if (!now) return new DataPortalError('not-found', `The DataSource "${name}" was withdrawn.`);
    if (!isDeepStrictEqual(content(now), content(before)))
      return new DataPortalError('interrupted', `The DataSource "${name}" was changed while it was being read.`);
    if (now.public || (login && (await dataSources.authenticate(name, login.user, login.password)))) return undefined;
    return new DataPortalError('login', `The login for the DataSource "${name}" is no longer valid.`);
  }

  function countSession(address: string, response: Response): void {
    const count = held.get(address) ?? 0;
    if (count >= SESSIONS_PER_ADDRESS)
      throw new HttpError(429, 'interrupted', `One address may hold ${SESSIONS_PER_ADDRESS} sessions at most.`);
    held.set(address, count + 1);
    response.once('close', () => {
      const left = (held.get(address) ?? 1) - 1;
      if (left > 0) held.set(address, left);
      else held.delete(address);
    });
  }

  async function open(request: Request, response: Response): Promise<void> {
    const address = addressOf(request);
    countSession(address, response);
    const { dataSource: name, compress } = await readJson(request, openingSchema, MAX_OPENING_BYTES);
    const login = parseBasicAuth(request.headers.authorization);
    const visit = activity.begin({ dataSource: shortened(name, 200), address });
    try {
      const admitted = await admit(name, login, address);
      // Only a name that has passed is kept: a refused one may be a password typed into the wrong field.
      if (!admitted.public) visit.user = login?.user;
      const dataSource = await dataSources.open(name);
      if (!dataSource) throw new DataPortalError('not-found', `The DataSource "${name}" was withdrawn.`);
      const session = threads.open({ dataSource, compress }, (remark) => {
        if (remark.type === 'problem') activity.problem(visit, remark.message);
        if (remark.type === 'closed') Object.assign(visit, { open: false, rows: remark.rows });
      });
      sessions.hold(session, response, () => objection(admitted, login));
    } catch (error) {
      Object.assign(visit, { open: false, problem: toFailure(error).message });
      throw error;
    }
  }

  return Router()
    .get('/datasources', async (_request, response) => {
      const all = await dataSources.list();
      const catalog: Catalog = { dataSources: all.map((each) => ({ name: each.name, needsPassword: !each.public })) };
      response.json(catalog);
    })
    .post('/sessions', open)
    .post('/sessions/:id', async (request, response) => {
      const answer = sessions.answerer(request.params.id);
      answer(await readJson(request, callSchema, MAX_CALL_BYTES), response);
    });
}
