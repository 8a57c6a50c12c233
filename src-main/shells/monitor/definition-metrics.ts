import { Gauge, type Registry } from 'prom-client';
import type { DefinitionOverview } from '../../../src-shared/overview.ts';
import { readOverview } from '../../features/overview/overview.ts';
import type { ScheduleStore } from '../../features/schedules/schedules.ts';

const unixTime = (time: string | undefined): number | undefined => (time ? Date.parse(time) / 1000 : undefined);

/** A definition has no sample of a metric whose measure is undefined for it. */
const metrics: [name: string, help: string, measure: (definition: DefinitionOverview) => number | undefined][] = [
  [
    'last_success_timestamp_seconds',
    'When a run of the definition last succeeded, or 0. While it follows a log, now less its lag.',
    ({ lastSuccess, lag }) => (lag ? Date.now() / 1000 - lag.seconds : (unixTime(lastSuccess?.endedAt) ?? 0)),
  ],
  ['last_success_rows', 'The rows that this run read.', ({ lastSuccess }) => lastSuccess?.rows],
  ['last_success_duration_seconds', 'The time that this run took.', ({ lastSuccess }) => lastSuccess?.seconds],
  ['failing', '1 if a run has failed or was interrupted since then.', ({ lastFailure }) => (lastFailure ? 1 : 0)],
  ['next_run_timestamp_seconds', 'When its schedule is due.', ({ schedule }) => unixTime(schedule?.nextRun)],
  ['lag_seconds', "Its lag, while it follows its source's log.", ({ lag }) => lag?.seconds],
];

/** Gives a function to call before each scrape. The figures come from the store, so they outlast a restart. */
export function measureDefinitions(store: ScheduleStore, registry: Registry): () => Promise<void> {
  const gauges = metrics.map(([name, help, measure]) => ({
    gauge: new Gauge({
      name: `dataportal_definition_${name}`,
      help,
      labelNames: ['definition'],
      registers: [registry],
    }),
    measure,
  }));
  return async () => {
    const definitions = await readOverview(store, { runs: 0 }).catch(() => []);
    for (const { gauge, measure } of gauges) {
      gauge.reset();
      for (const definition of definitions) {
        const value = measure(definition);
        if (value !== undefined) gauge.set({ definition: definition.name }, value);
      }
    }
  };
}
