import { homeFolder, prepareHome } from '../platform/home.ts';
import { Agents } from './agents.ts';
import { DataSources } from './data-sources.ts';
import { Definitions } from './definitions.ts';
import { History } from './history.ts';
import { loadKey } from './key.ts';
import { filePresence, type Presence } from './presence.ts';
import { Schedules } from './schedules.ts';
import { Settings } from './settings.ts';
import { Shares } from './shares.ts';
import { openSqlite } from './sqlite.ts';
import { Users } from './users.ts';
import { Vault } from './vault.ts';

/** All that an installation remembers. Nothing is cached, so each process sees the others' changes at once. */
export interface Store {
  /** The folder of this machine's files, and of the store itself unless that is shared. */
  home: string;
  definitions: Definitions;
  users: Users;
  history: History;
  dataSources: DataSources;
  agents: Agents;
  settings: Settings;
  schedules: Schedules;
  shares: Shares;
  presence: Presence;
  /** Rejects unless this process has the key to the secrets. Makes the key if there is none yet. */
  checkKey(): Promise<void>;
  close(): Promise<void>;
}

/** The PostgreSQL database that `DATAPORTAL_STORE` names, else the folder's SQLite file. */
export async function openStore(home: string = homeFolder()): Promise<Store> {
  const url = process.env.DATAPORTAL_STORE;
  if (url) prepareHome(home);
  const shared = url ? await (await import('./postgres/index.ts')).openPostgres(url) : undefined;
  const db = shared?.db ?? (await openSqlite(home));
  const vault = new Vault(() => loadKey(db, home));
  return {
    home,
    definitions: new Definitions(db, vault),
    users: new Users(db),
    history: new History(db, vault, shared?.queue),
    dataSources: new DataSources(db, vault),
    agents: new Agents(db, vault),
    settings: new Settings(db, vault),
    schedules: new Schedules(db, vault),
    shares: new Shares(db, vault),
    presence: shared?.presence ?? filePresence(home),
    checkKey: () => vault.check(),
    close: () => db.destroy(),
  };
}
