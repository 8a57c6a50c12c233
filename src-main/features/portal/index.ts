import express, { type Express } from 'express';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { PORTAL_PATH, PROTOCOL_VERSION } from '../../connectors/web/portal/protocol.ts';
import { builtFile } from '../../platform/built.ts';
import { jsonErrors } from '../../platform/http/json.ts';
import { startServer } from '../../platform/http/server.ts';
import type { Store } from '../../store/index.ts';
import { hubRoutes } from '../agent/hub/routes.ts';
import { Activity } from '../hosting/activity.ts';
import { Sessions } from '../hosting/sessions.ts';
import { SourceThreads } from '../hosting/threads.ts';
import { type Protocol, portalSwitches } from '../servers/portal-switches.ts';
import type { ServerSwitch } from '../servers/switch.ts';
import { snapshotRoutes } from '../shares/download.ts';
import { portalRoutes } from './routes.ts';
import type { PortalTask } from './worker.ts';

/** Each session holds a thread and a few connections to its database. */
const SESSIONS_AT_ONCE = 16;

export interface Portal extends Record<Protocol, ServerSwitch> {
  activity: Activity;
  close(): Promise<void>;
}

function unknownRequest({ path }: express.Request): never {
  const [, service, version] = /\/(portal|dataloadhub)\/v(\d{1,5})\//i.exec(path) ?? [];
  if (version === undefined || Number(version) === PROTOCOL_VERSION)
    throw new DataPortalError('not-found', 'This is a DataPortal Portal. Read it with portal://host:port/Name.');
  const [caller, server] = service === 'portal' ? ['client', 'Portal'] : ['agent', 'hub'];
  const older = Number(version) < PROTOCOL_VERSION ? caller : server;
  const versions = `The ${caller} speaks version ${version} of the protocol, and the ${server} version ${PROTOCOL_VERSION}`;
  throw new DataPortalError('usage', `${versions}. Update DataPortal on the ${older}.`);
}

/**
 * Serves the store's DataSources, and is its agents' hub. This thread only admits clients and passes finished frames
 * on: each source is read, encoded and compressed on a thread of its own. `ports` turn servers on for this launch only,
 * at `address` if that is given.
 */
export async function createPortal(
  store: Store,
  ports: Partial<Record<Protocol, number>> = {},
  address?: string,
): Promise<Portal> {
  const activity = new Activity();
  const sessions = new Sessions();
  const script = builtFile('portal-worker.js');
  const threads = new SourceThreads<PortalTask>({
    script,

    atOnce: SESSIONS_AT_ONCE,
    reuse: true,
  });
  const app: Express = express()
    .disable('x-powered-by')
    .use(PORTAL_PATH, portalRoutes({ dataSources: store.dataSources, threads, sessions, activity }))
    .use(hubRoutes(store.agents, sessions))
    .use(snapshotRoutes(store, activity))
    .use(unknownRequest)
    .use(jsonErrors((error) => activity.emit('problem', toFailure(error).message)));
  const { http, https } = portalSwitches(store, async (config) => {
    const server = await startServer(config, app);
    threads.warm();
    return server;
  });
  const close = async (): Promise<void> => {
    await Promise.all([http.close(), https.close()]);
    await threads.close();
  };
  try {
    await http.launch(ports.http, address);
    await https.launch(ports.https, address);
  } catch (error) {
    await close();
    throw error;
  }
  return { http, https, activity, close };
}
