/** Completes a batch with what the log leaves out: from the copy where that has it, and otherwise from a snapshot. */
import { isUtf8 } from 'node:buffer';
import { tableRef } from '../../../src-shared/schema.ts';
import type { Destination } from '../destination.ts';
import { type ColumnPlan, loadedColumns } from '../plan/types.ts';
import { NULL_FIELD, decodeField, linesOf } from '../rows/codec.ts';
import type { Batch, Condition, Snapshot } from '../source.ts';
import { UNCHANGED_FIELD } from '../change-log.ts';
import { type LogBatch, MOST_LOOKUPS, TOO_MANY } from './batch.ts';
import { type NetChanges, patch } from './net-changes.ts';
import type { Tracked } from './tracking.ts';

const KEYS_AT_ONCE = 500;
/** What the values that one batch takes from the copy may hold in memory. */
const MOST_FILLED_BYTES = 32 << 20;

const NO_ROW = 'a change found no row in the copy';
const CASCADED = 'the action of a foreign key may have changed its rows';

const pick = (fields: string[], places: number[]): string => places.map((at) => fields[at]).join('\t');

/** Whether the copy spells a column's values as the source does, so that they can go back the way they came. */
function isVerbatim({ from, to, onMisfit, cast }: ColumnPlan): boolean {
  const isText = (kind: string): boolean => kind === 'text' || kind === 'json';
  const isAlike = isText(from.type.kind)
    ? isText(to.type.kind) && !to.trims && !from.encoding && !to.encoding
    : from.type.kind === to.type.kind && ['integer', 'binary', 'uuid', 'date'].includes(from.type.kind);
  return (isAlike || (from.type.kind === 'uuid' && to.type.kind === 'text')) && onMisfit === 'fail' && !cast;
}

/**
 * The rows whose columns `by` hold one of the keys, as fields. `read` must give those columns at `places`. Each column
 * is tested by itself, so the server may send more rows than are wanted.
 */
async function* rowsWith(
  keys: string[],
  by: string[],
  places: number[],
  read: (conditions: Condition[]) => AsyncIterable<Batch>,
): AsyncGenerator<string[][]> {
  for (let start = 0; start < keys.length; start += KEYS_AT_ONCE) {
    const some = keys.slice(start, start + KEYS_AT_ONCE);
    const wanted = new Set(some);
    const tuples = some.map((key) => Buffer.from(key, 'latin1').toString().split('\t').map(decodeField));
    const conditions = by.map((column, at): Condition => {
      const anyOf = [...new Set(tuples.flatMap((tuple) => tuple[at] ?? []))];
      return { column, operator: '=', anyOf };
    });
    for await (const batch of read(conditions)) {
      const rows = linesOf(batch, 'latin1').map((line) => line.split('\t'));
      yield rows.filter((fields) => wanted.has(pick(fields, places)));
    }
  }
}

/** Reads from a table's copy: first the columns `by`, and then the `others`. */
function copyRowsWith(
  destination: Destination,
  { plan }: Tracked,
  keys: string[],
  by: ColumnPlan[],
  others: ColumnPlan[],
): AsyncGenerator<string[][]> {
  const names = [...by, ...others].map(({ to }) => to.name);
  return rowsWith(keys, names.slice(0, by.length), [...by.keys()], (conditions) =>
    destination.readRows({ table: plan.target, conditions }, names),
  );
}

/** Takes the values that updates left unchanged from the copy. Says why it could not, if so. */
async function fill(destination: Destination, table: Tracked, changes: NetChanges): Promise<string | undefined> {
  const { plan, key = [] } = table;
  const partial = [...changes.nets].filter(([, { origin }]) => origin !== undefined);
  if (partial.length === 0) return undefined;
  const loaded = loadedColumns(plan);
  const lacking = new Set<number>();
  for (const [, { row }] of partial)
    row?.split('\t').forEach((field, at) => field === UNCHANGED_FIELD && lacking.add(at));
  const places = [...lacking];
  const columns = places.map((at) => loaded[at] as ColumnPlan);
  const byOrigin = new Map(partial.map(([, net]) => [net.origin as string, net]));
  let bytes = 0;
  if ([...key, ...columns].every(isVerbatim)) {
    for await (const rows of copyRowsWith(destination, table, [...byOrigin.keys()], key, columns)) {
      for (const fields of rows) {
        const net = byOrigin.get(fields.slice(0, key.length).join('\t'));
        const earlier = loaded.map((_, at) => (lacking.has(at) ? fields[key.length + places.indexOf(at)] : ''));
        if (net?.row) Object.assign(net, { row: patch(net.row, earlier.join('\t')).row, origin: undefined });
        bytes += net?.row?.length ?? 0;
      }
      if (bytes > MOST_FILLED_BYTES) break;
    }
    if (bytes <= MOST_FILLED_BYTES && partial.some(([, { origin }]) => origin !== undefined)) return NO_ROW;
  }
  for (const [each, { origin }] of partial) if (origin !== undefined) changes.doubt(each);
  return undefined;
}

/** The keys of a table's rows, in the copy or in the batch, that refer to one of some parents. */
async function findChildren(
  destination: Destination,
  table: Tracked,
  changes: NetChanges,
  names: string[],
  parents: string[],
): Promise<string[] | undefined> {
  const loaded = loadedColumns(table.plan);
  const places = names.map((name) => loaded.findIndex(({ from }) => from.name === name));
  const by = places.flatMap((at) => loaded[at] ?? []);
  const { key } = table;
  if (!key || by.length < names.length || ![...by, ...key].every(isVerbatim) || changes.isSpilled) return undefined;
  const wanted = new Set(parents);
  const found = [...changes.nets].flatMap(([each, { row }]) =>
    row === undefined || (row !== null && wanted.has(pick(row.split('\t'), places))) ? each : [],
  );
  for await (const rows of copyRowsWith(destination, table, parents, by, key)) {
    for (const fields of rows) found.push(fields.slice(by.length).join('\t'));
    if (found.length > MOST_LOOKUPS) return undefined;
  }
  return found;
}

/** Has every row that a delete may have cascaded to read again, down through the generations. */
async function traceCascades(destination: Destination, tables: Tracked[], batch: LogBatch): Promise<void> {
  /** For each table that is still to be dealt with, the keys that may be gone. Undefined where they are not known. */
  const waiting: [number, string[] | undefined][] = batch.tables.map(({ deleted = [] }, at) => [
    at,
    batch.gaps.has(at) ? undefined : [...deleted],
  ]);
  const seen = tables.map((_, at) => new Set(batch.tables[at]?.deleted));
  for (const [parent, keys] of waiting) {
    if (keys?.length === 0) continue;
    for (const [at, table] of tables.entries()) {
      for (const { columns } of table.coverage.cascades?.filter((each) => each.parent === parent) ?? []) {
        if (batch.gaps.has(at)) continue;
        const changes = batch.tables[at] as NetChanges;
        const found = keys && (await findChildren(destination, table, changes, columns, keys));
        if (!found) batch.addGap(at, CASCADED);
        for (const key of found ?? []) changes.doubt(key);
        const fresh = found?.filter((key) => !seen[at]?.has(key) && seen[at]?.add(key));
        // The copy of a filtered table lacks some of the rows that were deleted.
        waiting.push([at, table.logged.filter === undefined ? fresh : undefined]);
      }
    }
  }
}

function doubtedKeys({ nets, mayBePartial }: NetChanges): string[] {
  return mayBePartial ? [...nets].flatMap(([key, { row }]) => (row === undefined ? key : [])) : [];
}

/** Adds gaps, and doubts rows, until each other net has its whole row. Says whether any must be read from a snapshot. */
export async function completeFromCopy(destination: Destination, tables: Tracked[], batch: LogBatch): Promise<boolean> {
  for (const [at, table] of tables.entries()) {
    const changes = batch.tables[at] as NetChanges;
    if (!changes.mayBePartial) continue;
    const reason = changes.isSpilled ? TOO_MANY : await fill(destination, table, changes);
    if (reason) batch.addGap(at, reason);
  }
  await traceCascades(destination, tables, batch);
  let needsSnapshot = false;
  for (const [at, { logged }] of tables.entries()) {
    const keys = doubtedKeys(batch.tables[at] as NetChanges);
    const isOdd = (key: string): boolean => key.split('\t').includes(NULL_FIELD) || !isUtf8(Buffer.from(key, 'latin1'));
    const hasBytesKey = logged.key?.some((name) => logged.asBytes?.includes(name));
    if (keys.length > MOST_LOOKUPS) batch.addGap(at, TOO_MANY);
    else if (keys.length > 0 && (hasBytesKey || keys.some(isOdd))) batch.addGap(at, 'its rows cannot be looked up');
    else needsSnapshot ||= keys.length > 0;
  }
  return needsSnapshot;
}

/** Gives the doubted rows as a snapshot at the batch's position has them, and then null for each key that it lacks. */
export async function* readDoubted(
  snapshot: Snapshot,
  { logged: { table, columns, asBytes, key = [] } }: Tracked,
  changes: NetChanges,
): AsyncGenerator<[key: string, row: string | null][]> {
  const keys = doubtedKeys(changes);
  const missing = new Set(keys);
  const places = key.map((name) => columns.indexOf(name));
  const read = (conditions: Condition[]): AsyncIterable<Batch> =>
    snapshot.read({ table: tableRef(table), columns, asBytes, conditions });
  for await (const rows of rowsWith(keys, key, places, read)) {
    for (const fields of rows) missing.delete(pick(fields, places));
    yield rows.map((fields) => [pick(fields, places), fields.join('\t')]);
  }
  yield [...missing].map((each) => [each, null]);
}
