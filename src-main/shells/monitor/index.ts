import { setTimeout } from 'node:timers/promises';
import express, { type Router } from 'express';
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { toFailure } from '../../../src-shared/errors.ts';
import type { Lag } from '../../../src-shared/log.ts';
import { changesOf, type Run } from '../../../src-shared/runs.ts';
import type { Core } from '../../features/runs/core.ts';
import { isFollowing } from '../../features/runs/following.ts';
import { type RunningServer, startServer } from '../../platform/http/server.ts';
import type { Store } from '../store.ts';
import { measureDefinitions } from './definition-metrics.ts';

const HEALTH_MS = 3000;

function logRuns({ runs, log }: Core): void {
  runs.events
    .on('began', ({ id, definition, from, to, trigger }) =>
      log.info({ run: id, definition, from, to, trigger }, 'A run began.'),
    )
    .on('ended', ({ id, definition, status, rows, result, failure }) => {
      const level = status === 'succeeded' || status === 'cancelled' ? 'info' : 'error';
      log[level](
        { run: id, definition, status, rows, ...changesOf(result ?? {}), seconds: result?.seconds, failure },
        'A run ended.',
      );
    })
    .on('problem', (error) => log.error(toFailure(error).message));
}

/** Each run counts on the one node that ended it, so sums over nodes are right. */
function countRuns({ runs, store }: Core, registry: Registry): void {
  const metric = (name: string, help: string): { name: string; help: string; registers: Registry[] } => ({
    name: `dataportal_${name}`,
    help,
    registers: [registry],
  });
  const ended = new Counter({ ...metric('runs_total', 'Runs that have ended.'), labelNames: ['status'] });
  for (const status of ['succeeded', 'failed', 'cancelled', 'interrupted']) ended.inc({ status }, 0);
  const rows = new Counter(metric('rows_total', 'Rows copied by runs that succeeded.'));
  const bytes = new Counter(metric('bytes_total', 'Bytes copied by runs that succeeded.'));
  const buckets = [0.1, 1, 10, 60, 600, 3600, 21_600];
  const seconds = new Histogram({ ...metric('run_duration_seconds', 'Time taken by runs that succeeded.'), buckets });
  const lastSuccess = new Gauge(metric('last_success_timestamp_seconds', 'When a run last succeeded in this process.'));
  new Gauge({
    ...metric('active_runs', 'Runs in the store that have not ended, on all nodes.'),
    labelNames: ['status'],
    async collect() {
      this.reset();
      const claims = await store.history.claims().catch(() => undefined);
      if (!claims) return;
      for (const status of ['queued', 'running'])
        this.set({ status }, claims.filter((claim) => claim.status === status).length);
    },
  });
  runs.events.on('ended', ({ status, result }: Run) => {
    ended.inc({ status });
    if (!result) return;
    rows.inc(result.rows);
    bytes.inc(result.bytes);
    seconds.observe(result.seconds);
    lastSuccess.setToCurrentTime();
  });
}

/** The figures cover the runs of all nodes. `heldBytes` is what the slots of all definitions hold. */
function measureLogs({ store: { history } }: Core, registry: Registry, heldBytes: () => number): void {
  const lags = async (): Promise<Lag[]> => {
    const following = (await history.claims()).filter(isFollowing);
    const runs = await Promise.all(following.map(({ id }) => history.get(id, 2 ** 31 - 1)));
    return runs.flatMap(({ lag }) => lag ?? []);
  };
  const gauge = (name: string, help: string, measure: (all: Lag[]) => number): Gauge =>
    new Gauge({
      ...{ name: `dataportal_${name}`, help, registers: [registry] },
      async collect() {
        this.set(await lags().then(measure, () => NaN));
      },
    });
  gauge('following_runs', "Runs that are following a source's log.", (all) => all.length);
  gauge('log_lag_seconds', 'The greatest lag among them.', (all) => Math.max(0, ...all.map(({ seconds }) => seconds)));
  gauge('log_held_bytes', 'The log that sources keep for replication slots.', (all) =>
    Math.max(
      heldBytes(),
      all.reduce((sum, lag) => sum + (lag.heldBytes ?? 0), 0),
    ),
  );
}

/** Logs and counts the runs. Gives `/healthz` and `/metrics`, which need no login and so name nothing but the definitions. */
export function monitor(core: Core<Store>, heldBytes: () => number): Router {
  const registry = new Registry();
  logRuns(core);
  countRuns(core, registry);
  measureLogs(core, registry, heldBytes);
  const readDefinitions = measureDefinitions(core.store, registry);
  let scraped = false;
  return express
    .Router()
    .get('/healthz', async (_, response) => {
      const answers = core.store.history.list({ limit: 1 }).then(
        () => true,
        () => false,
      );
      const up = await Promise.race([answers, setTimeout(HEALTH_MS, false, { ref: false })]);
      const status = core.runs.closing ? 'stopping' : up ? 'ok' : 'store unavailable';
      response
        .status(status === 'ok' ? 200 : 503)
        .set('Cache-Control', 'no-store')
        .json({ status });
    })
    .get('/metrics', async (_, response) => {
      // These keep a fast timer going, which a laptop that nobody scrapes can do without.
      if (!scraped) collectDefaultMetrics({ register: registry });
      scraped = true;
      await readDefinitions();
      response.type(registry.contentType).send(await registry.metrics());
    });
}

/** A port of their own. It answers under any name, since a container does not know the names that scrapers use. */
export function serveMonitor(routes: Router, address: string, port: number): Promise<RunningServer> {
  const app = express().set('env', 'production').disable('x-powered-by').use(routes);
  return startServer({ address, port, hostNames: 'any' }, app);
}
