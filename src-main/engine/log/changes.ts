/** Turns a table's net changes into a change set that is spelt for its copy. */
import type { Spool } from '../compare/spool.ts';
import type { ValueRules } from '../destination.ts';
import { Shaper } from '../plan/shaper.ts';
import { type TablePlan, loadedColumns } from '../plan/types.ts';
import { BATCH_BYTES, batchOf, linesOf } from '../rows/codec.ts';
import type { Batch, Snapshot } from '../source.ts';
import type { ChangeKind, RowChange } from '../sync/change-set.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import { readDoubted } from './lookups.ts';
import type { NetChanges } from './net-changes.ts';
import type { Tracked } from './tracking.ts';

const KINDS: ChangeKind[] = ['delete', 'upsert', 'insert'];

interface Context {
  rules: ValueRules;
  spool: Spool;
  /** At the changes' position. It is read only for doubted rows. */
  snapshot: Snapshot;
}

function* batchesOf(lines: string[]): Generator<Batch> {
  for (let start = 0, end = 0; start < lines.length; start = end) {
    for (let size = 0; end < lines.length && size < BATCH_BYTES; end++) size += (lines[end] as string).length + 1;
    yield batchOf(lines.slice(start, end), 'latin1');
  }
}

/** `plan` is the one that the changes will be loaded by. It has the same columns as the tracked table's. */
export async function changeSetOf(
  plan: TablePlan,
  table: Tracked,
  changes: NetChanges,
  { rules, spool, snapshot }: Context,
): Promise<TableChanges> {
  const keyColumns = table.logged.key?.flatMap((name) => loadedColumns(plan).filter(({ from }) => from.name === name));
  const rowShaper = new Shaper(plan, rules, 'load');
  const keyShaper = new Shaper({ ...plan, columns: keyColumns ?? [] }, rules, 'load');
  const held: RowChange[] = [];
  const piles = KINDS.map((kind) => ({ kind, pile: spool.pile() }));
  const counts = { delete: 0, upsert: 0, insert: 0 };
  let bytes = 0;

  async function add(lines: Record<ChangeKind, string[]>, mayHold: boolean): Promise<void> {
    for (const { kind, pile } of piles) {
      counts[kind] += lines[kind].length;
      for (const batch of batchesOf(lines[kind])) {
        const rows = (kind === 'delete' ? keyShaper : rowShaper).shapeBatch(batch);
        bytes += batch.data.length;
        if (mayHold) held.push({ kind, rows });
        else for (const line of linesOf(rows)) pile.add(line);
      }
    }
    await spool.settle();
  }

  let hasDoubted = false;
  for await (const nets of changes.parts(spool)) {
    const lines: Record<ChangeKind, string[]> = { delete: [], upsert: [], insert: [] };
    for (const [key, { existed, row }] of nets) {
      if (row === undefined) hasDoubted = true;
      else if (row !== null) lines[existed ? 'upsert' : 'insert'].push(row);
      else if (existed) lines.delete.push(key);
    }
    await add(lines, !changes.isSpilled);
  }
  for await (const rows of hasDoubted ? readDoubted(snapshot, table, changes) : []) {
    const gone = rows.flatMap(([key, row]) => (row === null ? key : []));
    await add({ delete: gone, upsert: rows.flatMap(([, row]) => row ?? []), insert: [] }, false);
  }

  const count = counts.delete + counts.upsert + counts.insert;
  // Nothing says whether the copy has a doubted row, or one that a filter may have left out.
  const isKnown = !hasDoubted && table.coverage.detail === 'rows';
  return {
    ...{ count, rows: count, bytes, notes: rowShaper.notes() },
    hasDeletes: counts.delete > 0,
    expected: isKnown ? { inserted: counts.insert, deleted: counts.delete } : undefined,
    async *[Symbol.asyncIterator]() {
      yield* held;
      for (const { kind, pile } of piles) for await (const rows of pile) yield { kind, rows };
    },
  };
}
