import { ExpiringMap } from '../../platform/http/expiring-map.ts';
import { startServer } from '../../platform/http/server.ts';
import type { Core } from '../runs/index.ts';
import { createApp } from './app.ts';
import { RecentRequests } from './recent.ts';
import { RequestedRuns } from './requested-runs.ts';
import { listenerSwitches, type Switches } from './switches.ts';
import { RunTokens } from './tokens.ts';
import type { ListenerStore } from './users.ts';

export interface Listeners extends Switches {
  recent: RecentRequests;
  close(): Promise<void>;
}

/** Starts the listeners that are on. `httpPort` turns the HTTP listener on for this launch, and rejects if it cannot. */
export async function createListeners(
  { store, runs, log }: Core<ListenerStore>,
  httpPort?: number,
  address?: string,
): Promise<Listeners> {
  const recent = new RecentRequests(log);
  const requested = new RequestedRuns(runs, await RunTokens.open(store.settings));
  const app = createApp({ store, requested, recent, submitted: new ExpiringMap({ most: 1000, minutes: 24 * 60 }) });
  const { http, ssl } = listenerSwitches(store, (config) => startServer(config, app));
  await http.launch(httpPort, address);
  await ssl.launch();
  const unsubscribe = runs.subscribe((run) => recent.update(run));
  return {
    http,
    ssl,
    recent,
    async close() {
      unsubscribe();
      await Promise.all([http.close(), ssl.close()]);
    },
  };
}
