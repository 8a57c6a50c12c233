import type { Knex } from 'knex';
import type pg from 'pg';
import PgBoss from 'pg-boss';
import { write } from '../../platform/store/database.ts';
import type { SharedQueue } from './history.ts';

const QUEUE = 'runs';
/** How often a run starts over because its node died. */
const RESTARTS = 2;

const through = (client: pg.ClientBase): PgBoss.Db => ({ executeSql: (text, values) => client.query(text, values) });

/** Makes pg-boss work inside one of the store's transactions, so that a job and its run always change together. */
async function inside(transaction: Knex): Promise<{ db: PgBoss.Db }> {
  return { db: through((await (transaction.client as Knex.Client).acquireConnection()) as pg.ClientBase) };
}

/**
 * The queue on pg-boss. `setup` is a connection on which it installs or upgrades its tables. Its own supervision stays
 * off: that would expire a job by its age, whereas a run may take any time while its node lives.
 */
export async function openQueue(store: Knex, setup: pg.Client): Promise<SharedQueue> {
  const boss = new PgBoss({ db: through(setup), schema: 'dataportal_queue', supervise: false, schedule: false });
  await boss.start();
  await boss.createQueue(QUEUE);

  const remove: SharedQueue['remove'] = async (db, job) => boss.deleteJob(QUEUE, job, await inside(db));
  return {
    remove,

    offer: (ids) =>
      write(store, async (db) => {
        const waiting = await db('runs')
          .whereIn('id', ids)
          .where({ status: 'queued', process: null, job: null })
          .select<{ id: number; request: string }[]>('id', 'request');
        for (const { id, request } of waiting) {
          const retryLimit = (JSON.parse(request) as { idempotent: boolean }).idempotent ? RESTARTS : 0;
          const job = await boss.send(QUEUE, { run: id }, { retryLimit, priority: -id, ...(await inside(db)) });
          await db('runs').where({ id }).update({ job });
        }
      }),

    take: (process, most) =>
      write(store, async (db) => {
        const jobs = await boss.fetch<{ run: number }>(QUEUE, { batchSize: most, ...(await inside(db)) });
        const ids = jobs.map(({ data }) => data.run);
        await db('runs').whereIn('id', ids).update({ process });
        return ids;
      }),

    giveBack: (id, process, why) =>
      write(store, async (db) => {
        const run = db('runs').where({ id, process, cancel_requested: false }).whereNotNull('job');
        const [job] = await run.clone().pluck<string[]>('job');
        if (job === undefined) return false;
        const options = { ...(await inside(db)), includeArchive: false };
        if (why === 'stopped') await remove(db, job);
        else {
          await boss.fail(QUEUE, job, { reason: 'Its node died.' }, options);
          if ((await boss.getJobById(QUEUE, job, options))?.state !== 'retry') return false;
        }
        await run.update({ status: 'queued', process: null, job: why === 'died' ? job : null }).increment('version');
        return true;
      }),
  };
}
