/** The runs that count for each definition. They go with it, so a definition that takes its name starts afresh. */
import type { Knex } from 'knex';
import type { RunStatus, RunSummary } from '../../../src-shared/runs.ts';

interface Row {
  id: number;
  status: RunStatus;
  summary: string;
}

export function toSummary({ id, status, summary }: Row): RunSummary {
  return { ...(JSON.parse(summary) as RunSummary), id, status };
}

/** Makes the run its definition's last. The definition may have been deleted since the run was asked for. */
export async function countForDefinition(db: Knex, definition: string, run: number): Promise<void> {
  const found = await db('definitions').where({ name: definition }).update({ last_run: run });
  if (found > 0) await db('definition_runs').insert({ definition, run });
}

/** A subquery: the id of each definition's last run that has one of these statuses. */
export function lastRunIds(db: Knex, statuses: RunStatus[]): Knex.QueryBuilder {
  return db({ own: 'definition_runs' })
    .join({ counted: 'runs' }, 'counted.id', 'own.run')
    .whereIn('counted.status', statuses)
    .groupBy('own.definition')
    .max('own.run');
}

async function runsIn(db: Knex, ids: Knex.QueryBuilder): Promise<RunSummary[]> {
  return (await db('runs').whereIn('id', ids).orderBy('id').select<Row[]>('id', 'status', 'summary')).map(toSummary);
}

/** Each definition's last run that has one of these statuses. */
export function lastRuns(db: Knex, statuses: RunStatus[]): Promise<RunSummary[]> {
  return runsIn(db, lastRunIds(db, statuses));
}

/** At most `count` runs of each definition, or of the one that is named: the latest, the oldest first. */
export function latestRuns(db: Knex, count: number, definition?: string): Promise<RunSummary[]> {
  const numbered = db('definition_runs')
    .where(definition === undefined ? {} : { definition })
    .select('run', db.raw('row_number() over (partition by definition order by run desc) as place'));
  return runsIn(db, db.from(numbered.as('numbered')).where('place', '<=', count).select('run'));
}

/** The definitions' runs that are following a log, which have a lag. */
export async function followingRuns(db: Knex): Promise<RunSummary[]> {
  const running = db('definition_runs').whereIn('run', db('runs').where({ status: 'running' }).select('id'));
  return (await runsIn(db, running.select('run'))).filter(({ lag }) => lag);
}
