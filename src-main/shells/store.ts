import { Agents } from '../features/agent/hub/agents.ts';
import { SavedConnections } from '../features/definitions/connections/connections.ts';
import { definitionHolder } from '../features/definitions/connections/definition-holder.ts';
import { Definitions } from '../features/definitions/definitions.ts';
import { type ListenerStore, Users } from '../features/listeners/users.ts';
import { dataSourceHolder, DataSources, type PortalStore } from '../features/portal/data-sources.ts';
import { History, type SharedQueue } from '../features/runs/history.ts';
import { Schedules, type ScheduleStore } from '../features/schedules/schedules.ts';
import { shareGuard } from '../features/shares/definition-guard.ts';
import { Shares } from '../features/shares/shares.ts';
import { homeFolder } from '../platform/home.ts';
import { type BaseStore, openBaseStore } from '../platform/store/index.ts';

/** All that an installation remembers: every feature's tables, on one database. */
export interface Store extends ListenerStore, PortalStore, ScheduleStore {
  agents: Agents;
  connections: SavedConnections;
}

async function openSharedQueue({ db, shared }: BaseStore): Promise<SharedQueue | undefined> {
  return shared?.setUp(async (client) => (await import('../features/runs/shared-queue.ts')).openQueue(db, client));
}

/** The PostgreSQL database that `DATAPORTAL_STORE` names, else the folder's SQLite file. */
export async function openStore(home: string = homeFolder()): Promise<Store> {
  const url = process.env.DATAPORTAL_STORE;
  const server = url ? (await import('../connectors/databases/postgres/store-server.ts')).storeServer(url) : undefined;
  const base = await openBaseStore(home, server);
  const { db, vault } = base;
  const queue = await openSharedQueue(base).catch(async (error: unknown) => {
    await base.close();
    throw error;
  });
  const store: Store = {
    ...base,
    definitions: new Definitions(db, vault, shareGuard),
    connections: new SavedConnections(db, vault, [definitionHolder(shareGuard), dataSourceHolder]),
    users: new Users(db),
    history: new History(db, vault, queue),
    dataSources: new DataSources(db, vault),
    agents: new Agents(db, vault),
    schedules: new Schedules(db, vault),
    shares: new Shares(db, vault),
    prepareEdit: async (engine, definition) =>
      (await import('../features/shares/definition.ts')).prepareDefinition({ store, engine }, definition),
  };
  return store;
}
