import express, { type Express, type Router } from 'express';
import { DataPortalError, toFailure } from '../../../src-shared/errors.ts';
import { PORTAL_PATH, PROTOCOL_VERSION } from '../../connectors/web/portal/protocol.ts';
import { jsonErrors } from '../../platform/http/json.ts';
import { startServer } from '../../platform/http/server.ts';
import type { ServerSwitch } from '../../platform/http/switch.ts';
import type { PortalStore } from './data-sources.ts';
import { Activity } from './hosting/activity.ts';
import { Sessions } from './hosting/sessions.ts';
import { SourceThreads } from './hosting/threads.ts';
import { portalRoutes, type PortalTask } from './routes.ts';
import { type Protocol, portalSwitches } from './switches.ts';

/** Each session holds a thread and a few connections to its database. */
const SESSIONS_AT_ONCE = 16;

export interface Portal extends Record<Protocol, ServerSwitch> {
  activity: Activity;
  close(): Promise<void>;
}

export interface PortalOptions {
  /** Turns servers on for this launch only, at `address` if that is given. */
  ports?: Partial<Record<Protocol, number>>;
  address?: string;
  /** What other features serve on the Portal's ports. */
  routes?: (portal: { sessions: Sessions; activity: Activity }) => Router[];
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
 * Serves the store's DataSources. This thread only admits clients and passes finished frames on: each source is read,
 * encoded and compressed on a thread of its own.
 */
export async function createPortal(
  store: PortalStore,
  { ports = {}, address, routes }: PortalOptions,
): Promise<Portal> {
  const activity = new Activity();
  const sessions = new Sessions();
  const threads = new SourceThreads<PortalTask>({
    script: 'portal-worker.js',

    atOnce: SESSIONS_AT_ONCE,
    reuse: true,
  });
  const app: Express = express()
    .disable('x-powered-by')
    .use(PORTAL_PATH, portalRoutes({ dataSources: store.dataSources, threads, sessions, activity }))
    .use(...(routes?.({ sessions, activity }) ?? []), unknownRequest)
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
