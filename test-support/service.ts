import { createTRPCClient, httpLink } from '@trpc/client';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import type { AppRouter } from '../src-main/shells/api/router.ts';
import { createCli } from './cli.ts';
import { createDatabase } from './databases.ts';

export const patiently = { timeout: 60_000, interval: 50 };

/** `dataportal serve` until the test ends, with a client of the window's API. */
export async function serve(cli = createCli(), args: string[] = []) {
  const service = cli.start(['serve', ...args]);
  onTestFinished(async () => void (await service.stop('SIGKILL')));
  const [, origin = '', token = ''] = await service.waitFor(/(http:\S+)\/#token=(\S+)/);
  const headers = { authorization: `Bearer ${token}` };
  const api = createTRPCClient<AppRouter>({
    links: [httpLink({ url: `${origin}/api`, methodOverride: 'POST', headers })],
  });
  async function ended(id: number) {
    await expect.poll(async () => (await api.runs.get.query({ id })).endedAt, patiently).toBeDefined();
    return api.runs.get.query({ id });
  }
  return { ...service, cli, origin, token, api, ended };
}

/** A PostgreSQL database whose view `held`, of one row, keeps its readers waiting until the gate is opened. */
export async function createGate() {
  const database = await createDatabase('postgres');
  // A source gives up on a lock after 30 s, and on a slow machine the gate stays shut for longer.
  await database.exec(`
    CREATE FUNCTION pass_gate() RETURNS void LANGUAGE sql SET lock_timeout = 0 AS 'SELECT pg_advisory_xact_lock_shared(1)';
    CREATE VIEW held AS SELECT 1 AS n FROM pass_gate()`);
  const keeper = new pg.Client(database.url);
  await keeper.connect();
  onTestFinished(() => keeper.end());
  await keeper.query('SELECT pg_advisory_lock(1)');
  const waiting = async () =>
    (await keeper.query(`SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'`))
      .rowCount;
  return {
    /** The options that read the view. */
    args: ['--from', database.url, '--table', 'held'],
    open: async () => void (await keeper.query('SELECT pg_advisory_unlock(1)')),
    holds: (readers: number) => expect.poll(waiting, patiently).toBe(readers),
  };
}
