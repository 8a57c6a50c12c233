/** Finds every column whose values an application's own tables would refuse, so that users can mend them in one go. */
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { DataPortalError, isKind } from '../../../src-shared/errors.ts';
import { advised } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { tableRef } from '../../../src-shared/schema.ts';
import { LIST_ITEM } from '../../../src-shared/wording.ts';
import { listed } from '../notes.ts';
import { Shaper } from '../plan/shaper.ts';
import { type Planning, type TablePlan, conditionsOf, loadedColumns } from '../plan/types.ts';
import { isIntoOthersTable } from './locate.ts';

/** How long a dry run, or a run that has failed, goes on reading rows for the sake of its advice. */
export const SURVEY_MS = 10_000;

function intoOthersTables(tables: TablePlan[], { ownership, snapshot }: Planning): TablePlan[] {
  // A source with separate inputs leaves out those that do not fit, and loads the others.
  if (snapshot.inputs) return [];
  return tables.filter((plan) => isIntoOthersTable(plan, ownership));
}

/** One sentence for each such column. The smallest tables are read first, and the reading ends at the deadline. */
async function findMisfits(
  tables: TablePlan[],
  { snapshot, destination }: Planning,
  deadline: number,
): Promise<string[]> {
  const surveys = tables
    .toSorted((a, b) => (a.source.estimatedRows ?? 0) - (b.source.estimatedRows ?? 0))
    .map((plan) => ({ plan, shaper: new Shaper(plan, destination.capabilities.values, 'survey') }));
  const reading = pLimit(snapshot.streams).map(surveys, async ({ plan, shaper }) => {
    if (Date.now() > deadline) return;
    const columns = loadedColumns(plan).map(({ from }) => from.name);
    const request = {
      table: tableRef(plan.source),
      columns,
      asBytes: shaper.asBytes('from'),
      conditions: conditionsOf(plan),
    };
    for await (const batch of snapshot.read(request)) {
      if (Date.now() > deadline) return;
      shaper.shapeBatch(batch);
    }
  });
  // After a failure, the loads of other tables may hold the source's streams for long.
  const timer = new AbortController();
  const timeout = sleep(Math.max(deadline - Date.now(), 0), undefined, { signal: timer.signal });
  await Promise.race([reading, timeout]).finally(() => timer.abort());
  return surveys.flatMap(({ shaper }) => shaper.misfits());
}

/** For a dry run. */
export async function misfitNotes(tables: TablePlan[], planning: Planning, deadline: number): Promise<Note[]> {
  const misfits = await findMisfits(intoOthersTables(tables, planning), planning, deadline);
  const heading = 'A run would stop at values that the existing tables cannot hold';
  return misfits.map((misfit) => ({ ...listed('caution', heading, misfit), weight: 'high' }));
}

/** Adds the other columns that would stop the run to an error about one value. */
export async function withOtherMisfits(error: unknown, tables: TablePlan[], planning: Planning): Promise<unknown> {
  const surveyed = intoOthersTables(tables, planning);
  if (!isKind(error, 'value') || !surveyed.some(({ chosen }) => error.tables?.includes(chosen.label))) return error;
  const misfits = await findMisfits(surveyed, planning, Date.now() + SURVEY_MS).catch(() => []);
  if (misfits.length < 2) return error;
  const message = advised`${error} These columns have values that do not fit:${LIST_ITEM}${misfits.join(LIST_ITEM)}`;
  return new DataPortalError('value', message, { cause: error, tables: error.tables });
}
