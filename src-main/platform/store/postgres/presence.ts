import { setTimeout } from 'node:timers/promises';
import type { Knex } from 'knex';
import type pg from 'pg';
import { type Announcement, newProcessId, type Presence, type ProcessKind } from '../presence.ts';
import { connectOne, type StoreServer } from './connection.ts';

const PREFIX = 'dataportal process ';
const RECONNECT_MS = 250;

async function announce(server: StoreServer, kind: ProcessKind): Promise<Announcement> {
  const id = newProcessId(kind);
  const connect = (): Promise<pg.Client> => connectOne(server, PREFIX + id);
  let client: pg.Client | undefined = await connect();
  const released = new AbortController();
  const hold = async (): Promise<void> => {
    while (!released.signal.aborted) {
      await new Promise((resolve) => (client ? client.once('end', resolve) : resolve(undefined)));
      await setTimeout(RECONNECT_MS, undefined, { signal: released.signal });
      client = await connect().catch(() => undefined);
    }
    await client?.end();
  };
  const holding = hold().catch(() => undefined);
  return {
    id,
    async release() {
      released.abort();
      await Promise.all([client?.end(), holding]);
    },
  };
}

/** Each process keeps one connection open under its id, so the server knows who is alive and no clocks are compared. */
export function connectionPresence(db: Knex, server: StoreServer): Presence {
  return {
    announce: (kind) => announce(server, kind),
    async living() {
      const names = await db('pg_stat_activity')
        .whereRaw('datname = current_database()')
        .whereLike('application_name', `${PREFIX}%`)
        .pluck<string[]>('application_name');
      return names.map((name) => name.slice(PREFIX.length));
    },
    // Time enough for every process to connect again after the server has restarted.
    graceMs: 3000,
  };
}
