/**
 * Reads rows for the sake of advice: counts them, and finds every column whose values an application's own tables would
 * refuse, so that users can mend them in one go.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { DataPortalError, isKind } from '../../../src-shared/errors.ts';
import { advised } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { LIST_ITEM } from '../../../src-shared/wording.ts';
import { listed } from '../notes.ts';
import { Shaper } from '../plan/shaper.ts';
import { type Planning, type TablePlan, isNarrowed, readRequestOf, sourceNames } from '../plan/types.ts';
import type { Batch, ReadRequest } from '../source.ts';
import { isIntoOthersTable } from './locate.ts';

/** How long a dry run, or a run that has failed, goes on reading rows for the sake of its advice. */
export const SURVEY_MS = 10_000;
const COUNT_MS = 4000;

function intoOthersTables(tables: TablePlan[], { ownership, snapshot }: Planning): TablePlan[] {
  // A source with separate inputs leaves out those that do not fit, and loads the others.
  if (snapshot.inputs) return [];
  return tables.filter((plan) => isIntoOthersTable(plan, ownership));
}

/** Reads tables side by side until the deadline. `done` follows the last batch of a table that was read in time. */
async function readUntil(
  deadline: number,
  { snapshot }: Planning,
  reads: { request: ReadRequest; see: (batch: Batch) => unknown; done?: () => unknown }[],
): Promise<void> {
  const timer = new AbortController();
  const isOver = (): boolean => timer.signal.aborted || Date.now() > deadline;
  const reading = pLimit(snapshot.streams).map(reads, async ({ request, see, done }) => {
    if (isOver()) return;
    for await (const batch of snapshot.read(request)) {
      if (isOver()) return;
      see(batch);
    }
    done?.();
  });
  // After a failure, the loads of other tables may hold the source's streams for long.
  const timeout = sleep(Math.max(deadline - Date.now(), 0), undefined, { signal: timer.signal });
  await Promise.race([reading, timeout]).finally(() => timer.abort());
}

/** For a dry run: counts the rows that pass a filter or a range. A table is left out if there was no time for it. */
export async function countNarrowedRows(tables: TablePlan[], planning: Planning): Promise<Map<TablePlan, number>> {
  const counts = new Map<TablePlan, number>();
  // A plan sees only a sample of a feed.
  const reads = (planning.source.feed ? [] : tables.filter(isNarrowed)).map((plan) => {
    let rows = 0;
    const request = { ...readRequestOf(plan), columns: sourceNames(plan.columns.slice(0, 1)) };
    return { request, see: (batch: Batch) => (rows += batch.rows), done: () => counts.set(plan, rows) };
  });
  await readUntil(Date.now() + COUNT_MS, planning, reads);
  return counts;
}

/** One sentence for each column that has a misfit. The smallest tables are read first. */
async function findMisfits(tables: TablePlan[], planning: Planning, deadline: number): Promise<string[]> {
  const reads = tables
    .toSorted((a, b) => (a.source.estimatedRows ?? 0) - (b.source.estimatedRows ?? 0))
    .map((plan) => {
      const shaper = new Shaper(plan, planning.destination.capabilities.values, 'survey');
      return {
        shaper,
        request: readRequestOf(plan, shaper.asBytes('from')),
        see: (batch: Batch) => shaper.shapeBatch(batch),
      };
    });
  await readUntil(deadline, planning, reads);
  return reads.flatMap(({ shaper }) => shaper.misfits());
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
