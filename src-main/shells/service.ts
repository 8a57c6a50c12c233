import { resolve } from 'node:path';
import { version } from '../../package.json';
import { LOOPBACK } from '../../src-shared/server.ts';
import { hubRoutes } from '../features/agent/hub/routes.ts';
import { watchFeeds } from '../features/feeds/watcher.ts';
import { createListeners } from '../features/listeners/server.ts';
import { LogKeeper } from '../features/logs/keeper.ts';
import { createPortal } from '../features/portal/server.ts';
import type { Core } from '../features/runs/core.ts';
import { Runs } from '../features/runs/runs.ts';
import { createWorkerEngine } from '../features/runs/worker-engine.ts';
import { Scheduler } from '../features/schedules/scheduler.ts';
import { snapshotRoutes } from '../features/shares/download.ts';
import type { ServerSwitch } from '../platform/http/switch.ts';
import { openLog } from '../platform/log.ts';
import type { Services } from './api/context.ts';
import { serveRemoteWindow } from './api/remote.ts';
import { serveWindow } from './api/server.ts';
import { monitor, serveMonitor } from './monitor/index.ts';
import { addFeatureSources } from './sources.ts';
import { openStore, type Store } from './store.ts';

export interface ServiceOptions {
  /** The window's port, on loopback. Default: the one that it had last time if that is free, else any. */
  port?: number;
  /** Turns the HTTP listener on, on this port, for this launch only. */
  listenHttp?: number;
  /** Ports on which the Portal is on for this launch, whatever its settings say. */
  portalHttp?: number;
  portalHttps?: number;
  /** The same for the window's HTTPS port. */
  windowHttps?: number;
  /** A port that serves only /healthz and /metrics. */
  monitor?: number;
  /** Where the ports of this launch listen, the window's loopback port aside. Default: their saved addresses. */
  address?: string;
  /** A file, or `-` for stdout. Default: logs/dataportal.log in the folder of the state. */
  log?: string;
}

export interface Service extends Services {
  /** The window's link. It holds this launch's token, so it is as secret as a password. */
  url: string;
  remoteWindow: ServerSwitch;
  monitorUrl?: string;
  /** Gives running runs `graceMs` to finish, interrupts the rest, waits until they have cleaned up, and stops everything. */
  close(graceMs?: number): Promise<void>;
}

/** Builds all that the desktop app and `dataportal serve` have in common. */
export async function createService(options: ServiceOptions = {}): Promise<Service> {
  addFeatureSources();
  const parts: { close(): Promise<void> }[] = [];
  /** Parts close in the reverse of the order in which they joined. */
  const join = <Part extends (typeof parts)[number]>(part: Part): Part => {
    parts.unshift(part);
    return part;
  };
  let runs: Runs | undefined;
  let keeper: LogKeeper | undefined;
  let closed: Promise<void> | undefined;
  const closeAll = async (graceMs?: number): Promise<void> => {
    // Runs end first, while whoever waits for one can still be told and the Portal can still free its snapshot.
    await runs?.close(graceMs);
    for (const part of parts) await part.close();
  };
  const close = (graceMs?: number): Promise<void> => (closed ??= closeAll(graceMs));

  try {
    const engine = join(createWorkerEngine());
    const store = join(await openStore());
    // A node with another key would take runs that it cannot open.
    if (store.history.queue) await store.vault.check();
    const { log } = join(openLog(options.log ?? resolve(store.home, 'logs/dataportal.log')));
    log.info({ version }, 'DataPortal is starting.');
    join({ close: () => Promise.resolve(log.info('DataPortal has stopped.')) });
    runs = await Runs.open(store, engine, 'service');
    const core: Core<Store> = { store, engine, runs, log };
    const probes = monitor(core, () => keeper?.heldBytes ?? 0);
    const services: Services = {
      ...core,
      portal: join(
        await createPortal(store, {
          ports: { http: options.portalHttp, https: options.portalHttps },
          address: options.address,
          routes: ({ sessions, activity }) => [hubRoutes(store.agents, sessions), snapshotRoutes(store, activity)],
        }),
      ),

      listeners: join(await createListeners(core, options.listenHttp, options.address)),
    };
    services.portal.activity.on('problem', (message) => log.error(message));
    join(watchFeeds(core));
    const { url } = join(await serveWindow(services, probes, options.port));
    const remoteWindow = join(await serveRemoteWindow(services, options.windowHttps, options.address));
    const monitorUrl =
      options.monitor === undefined
        ? undefined
        : join(await serveMonitor(probes, options.address ?? LOOPBACK, options.monitor)).url;
    // Last, since a run that is due now may read this process's own Portal.
    join(new Scheduler(core));
    keeper = join(new LogKeeper(core));
    return { ...services, url, remoteWindow, monitorUrl, close };
  } catch (error) {
    await close();
    throw error;
  }
}
