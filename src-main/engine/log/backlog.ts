/**
 * Applying a change costs about ten times as much as copying a row into a new table. So a copy that has fallen far
 * behind catches up sooner by a new snapshot. Only speed depends on these estimates.
 */
import type { ChangeLog, LogPosition } from '../change-log.ts';
import type { LogBatch } from './batch.ts';
import type { Standing, Tracked } from './tracking.ts';

/** As shares of all tables' rows: the changes that are enough to judge the rest by, and the rest that is too much. */
const [SAMPLE, TOO_MUCH] = [1 / 50, 1 / 8];
/** A table of which less will change is compared instead. */
const WORTH_COPYING = 1 / 25;

const rowsOf = ({ plan: { source, existing } }: Tracked): number =>
  Math.max(source.estimatedRows ?? 0, existing?.estimatedRows ?? 0);
const sumOf = (numbers: number[]): number => numbers.reduce((sum, each) => sum + each, 0);

/** Measures the full batches that follow one another, and judges the rest of the log by them. */
export class Backlog {
  private sample?: { from: LogPosition; changes: number[] };

  constructor(
    private readonly log: ChangeLog,
    private readonly standing: Standing,
  ) {}

  /** Takes a batch that starts at `from`. Gives the labels of the tables to copy anew, or none if the log is quicker. */
  async tablesToCopy(from: LogPosition, batch: LogBatch, end: LogPosition | undefined): Promise<string[]> {
    const { log } = this;
    const { tables, planning } = this.standing;
    const earlier = this.sample ?? { from, changes: [] };
    const changes = batch.tables.map(({ nets }, at) => nets.size + (earlier.changes[at] ?? 0));
    this.sample = batch.isFull ? { from: earlier.from, changes } : undefined;
    const rows = sumOf(tables.map(rowsOf));
    // Triggers are meant to see each change.
    if (!batch.isFull || sumOf(changes) < rows * SAMPLE || planning.transfer.fireTriggers) return [];

    const ahead = await log.bytesBetween(batch.position, end ?? (await log.end()));
    // The rest of the log is taken to have so many times the changes of the sample.
    const factor = ahead / (await log.bytesBetween(earlier.from, batch.position));
    if (factor < 1 || sumOf(changes) * factor < rows * TOO_MUCH) return [];
    const busy = tables.filter((table, at) => (changes[at] ?? 0) * factor > rowsOf(table) * WORTH_COPYING);
    const areOurs = busy.every(({ plan: { existing } }) => existing && planning.ownership.structureOf(existing));
    return areOurs ? busy.map(({ plan }) => plan.chosen.label) : [];
  }
}
