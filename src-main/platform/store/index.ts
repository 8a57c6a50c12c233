import type { Knex } from 'knex';
import { prepareHome } from '../home.ts';
import { loadKey } from './key.ts';
import type { StoreServer } from './postgres/connection.ts';
import type { SharedDatabase } from './postgres/index.ts';
import { filePresence, type Presence } from './presence.ts';
import { Settings } from './settings.ts';
import { openSqlite } from './sqlite.ts';
import { Vault } from './vault.ts';

/** What every feature's tables are built on. Nothing is cached, so each process sees the others' changes at once. */
export interface BaseStore {
  /** The folder of this machine's files, and of the store itself unless that is shared. */
  home: string;
  db: Knex;
  vault: Vault;
  settings: Settings;
  presence: Presence;
  /** Present where several machines share the store. */
  shared?: SharedDatabase;
  close(): Promise<void>;
}

/** Opens the PostgreSQL database on `server` if there is one, else the folder's SQLite file. */
export async function openBaseStore(home: string, server?: StoreServer): Promise<BaseStore> {
  if (server) prepareHome(home);
  const shared = server && (await (await import('./postgres/index.ts')).openPostgres(server));
  const db = shared?.db ?? (await openSqlite(home));
  const vault = new Vault(() => loadKey(db, home));
  const presence = shared?.presence ?? filePresence(home);
  return { home, db, vault, settings: new Settings(db, vault), presence, shared, close: () => db.destroy() };
}
