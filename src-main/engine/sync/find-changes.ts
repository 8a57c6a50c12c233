import type { Note } from '../../../src-shared/report.ts';
import { compareWithCopy } from '../compare/compare.ts';
import type { Merge } from '../destination.ts';
import { TableMeter } from '../plan/meter.ts';
import { Shaper } from '../plan/shaper.ts';
import { type Running, type TablePlan, loadedColumns, readRequestOf } from '../plan/types.ts';
import { MANY_CHANGES } from '../planner/sync.ts';
import type { ChangeKind, ChangeSetFacts, RowChange } from './change-set.ts';

/** What makes an existing table equal to its source. It can be read more than once. */
export interface TableChanges extends ChangeSetFacts, AsyncIterable<RowChange> {
  /** The number of changes. */
  count: number;
  /** What was read of the source in order to find them. */
  rows: number;
  bytes: number;
  notes: Note[];
  /** The rows that the copy had, if it was read. */
  copyRows?: number;
}

/** Merging a row costs several times as much as loading it into a new table. Only speed depends on the estimates. */
export function isMostlyChanged(changed: number, { source, existing }: TablePlan): boolean {
  const rows = source.estimatedRows || existing?.estimatedRows;
  return changed > MANY_CHANGES && changed > (rows || 0) / 2 && Boolean(rows);
}

/**
 * Compares a table with its copy. Without a merge by key, the changes are only counted. Undefined if `isEnough` gave up,
 * with so many changes found.
 */
export async function findChanges(
  plan: TablePlan,
  running: Running,
  merge: Merge | undefined,
  isEnough: (changed: number) => Promise<boolean>,
): Promise<TableChanges | undefined> {
  const { destination, spool, emit } = running;
  const columns = loadedColumns(plan);
  const names = columns.map(({ to }) => to.name);
  const key = merge?.key?.map((name) => names.indexOf(name)) ?? [];
  const keepsOthers = plan.comparison?.keepsOthers;
  const [shaper, meter] = [new Shaper(plan, destination.capabilities.values, 'load'), new TableMeter(plan, emit)];
  const piles = { delete: spool.pile(), upsert: spool.pile(), insert: spool.pile() };
  const areWhole = plan.existing?.columns.some(({ inherited }) => inherited?.notNull);
  let count = 0;

  function report(ours?: string, theirs?: string): void {
    if (ours === undefined && keepsOthers) return;
    count++;
    if (key.length === 0) return;
    const isUpsert = keepsOthers || (theirs !== undefined && !merge?.sparesSame);
    if (ours !== undefined) piles[isUpsert ? 'upsert' : 'insert'].add(ours);
    if (theirs === undefined || (ours !== undefined && isUpsert)) return;
    const fields = theirs.split('\t');
    piles.delete.add((areWhole ? fields : key.map((at) => fields[at])).join('\t'));
  }

  meter.enter('comparing');
  const { rows, isComplete } = await compareWithCopy({
    ...running,
    matching: { columns, key, isStrict: running.sameVendor },
    request: readRequestOf(plan, shaper.asBytes('from')),
    shaper,
    readCopy: () => destination.readRows({ table: plan.target }, names, shaper.asBytes('to')),
    estimatedRows: plan.source.estimatedRows || plan.existing?.estimatedRows,
    see: (batch) => meter.count(batch),
    report,
    isEnough: () => isEnough(count),
  });
  if (!isComplete) return undefined;
  return {
    count,
    rows: rows.source,
    copyRows: rows.destination,
    bytes: meter.progress.bytes,
    notes: shaper.notes(),
    hasDeletes: piles.delete.rows > 0,
    expected: keepsOthers ? undefined : { inserted: piles.insert.rows, deleted: piles.delete.rows },
    async *[Symbol.asyncIterator]() {
      for (const [kind, pile] of Object.entries(piles)) {
        for await (const batch of pile) yield { kind: kind as ChangeKind, rows: batch, areWhole };
      }
    },
  };
}
