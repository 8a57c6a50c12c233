import type { Note } from '../../../src-shared/report.ts';
import { type LogicalType, tableRef } from '../../../src-shared/schema.ts';
import { mirrorModes } from '../../../src-shared/transfer.ts';
import type { Capabilities } from '../destination.ts';
import { listed, partOf } from '../notes.ts';
import { type ColumnPlan, type TablePlan, conditionsOf, readRequestOf } from '../plan/types.ts';
import { decodeRows, rowCount } from '../rows/codec.ts';
import type { Snapshot } from '../source.ts';
import { parseDigits, trimZeros } from '../values/numbers.ts';
import { emptyOf } from '../values/types.ts';

/** Looks at each value of a column, and then records what it found in the plan. */
interface Gauge {
  column: ColumnPlan;
  add(value: string): void;
  finish(): void;
}

/** Any vendor's keys take values this long, so shorter columns are not measured. */
const SHORT_KEY = 128;
const BIGINT_MAX = 2n ** 63n - 1n;

function digitsGauge(column: ColumnPlan, most: number, growing: boolean): Gauge {
  // Rows that come later may have more decimal places than any so far.
  let [whole, scale] = [1, growing ? Math.floor(most / 3) : 0];
  return {
    column,
    add(value) {
      const digits = parseDigits(value);
      whole = Math.max(whole, digits?.whole.length ?? Infinity);
      scale = Math.max(scale, digits?.fraction.length ?? 0);
    },
    finish() {
      if (whole + scale > most) return;
      column.needs = { kind: 'decimal', precision: most, scale };
      column.longest = whole + scale;
    },
  };
}

function signedGauge(column: ColumnPlan): Gauge {
  let fits = true;
  return {
    column,
    add: (value) => (fits &&= value.length < 19 || BigInt(value) <= BIGINT_MAX),
    finish() {
      if (fits) column.needs = { kind: 'integer', bytes: 8 };
    },
  };
}

function secondsGauge(column: ColumnPlan, type: Extract<LogicalType, { precision: number }>, most = 6): Gauge {
  let precision = Math.min(type.precision, most);
  return {
    column,
    add: (value) => (precision = Math.max(precision, trimZeros(/\.(\d+)/.exec(value)?.[1] ?? '').length)),
    finish: () => (column.needs = { ...type, precision }),
  };
}

function lengthGauge(column: ColumnPlan): Gauge {
  let longest = 0;
  const binary = column.from.type.kind === 'binary';
  return {
    column,
    add: (value) => (longest = Math.max(longest, binary ? value.length / 2 - 1 : value.length)),
    finish: () => (column.longest = longest),
  };
}

/** Lets NULL into a column whose empty values will become that. */
function emptyGauge(column: ColumnPlan): Gauge[] {
  const { from, to } = column;
  const empties = from.type.kind === 'variant' ? ['t', 'b\\x'] : [emptyOf(from.type)];
  if (to.nullable || empties[0] === undefined) return [];
  let isFound = false;
  return [{ column, add: (value) => (isFound ||= empties.includes(value)), finish: () => (to.nullable = isFound) }];
}

function typeGauge(plan: TablePlan, column: ColumnPlan, capabilities: Capabilities): Gauge[] {
  const { type, default: fallback } = column.from;
  if (!capabilities.typeFor(type).measure) return [];
  if (type.kind === 'integer') return [signedGauge(column)];
  if (type.kind !== 'decimal')
    return 'precision' in type ? [secondsGauge(column, type, capabilities.secondDigits)] : [];
  const gauge = digitsGauge(column, capabilities.decimalDigits, !mirrorModes.includes(plan.chosen.load.mode));
  if (fallback?.kind === 'value') gauge.add(fallback.value);
  return [gauge];
}

/** For a column of a key that may arrive as long text or bytes. */
function keyGauge({ source }: TablePlan, column: ColumnPlan, capabilities: Capabilities): Gauge[] {
  const { name } = column.from;
  const { type } = capabilities.typeFor(column.needs);
  const isLong =
    ['text', 'binary', 'json'].includes(type.kind) && (('length' in type && type.length) || Infinity) > SHORT_KEY;
  const isKey =
    [source.primaryKey, ...source.foreignKeys].some((key) => key?.columns.includes(name)) ||
    source.indexes.some((index) => index.columns.some((each) => each.name === name));
  return capabilities.measuresKeys && isLong && isKey ? [lengthGauge(column)] : [];
}

/** Reads the columns whose declared type says too little to choose the destination's. */
export async function measure(plan: TablePlan, snapshot: Snapshot, capabilities: Capabilities): Promise<void> {
  const gauges = plan.columns
    .filter(({ fixed }) => !fixed)
    .flatMap((column) => [...typeGauge(plan, column, capabilities), ...keyGauge(plan, column, capabilities)]);
  if (capabilities.values.emptyIsNull) gauges.push(...plan.columns.flatMap(emptyGauge));
  if (gauges.length === 0) return;
  const columns = gauges.map(({ column }) => column.from.name);
  for await (const batch of snapshot.read({ ...readRequestOf(plan), columns })) {
    for (const row of decodeRows(batch)) row.forEach((value, at) => value !== null && gauges[at]?.add(value));
  }
  for (const gauge of gauges) gauge.finish();
}

/** Lets NULL into each NOT NULL column that holds the all-zero date. */
export async function admitZeroDates(plan: TablePlan, snapshot: Snapshot): Promise<Note[]> {
  const notes: Note[] = [];
  for (const { from, to, nullsZeroDates } of plan.columns) {
    if (!nullsZeroDates || to.nullable) continue;
    const conditions = [...conditionsOf(plan), { column: from.name, operator: '=' as const, value: '0000-00-00' }];
    const zeroDates = snapshot.read({ table: tableRef(plan.source), columns: [from.name], conditions, limit: 1 });
    to.nullable = (await rowCount(zeroDates)) > 0;
    if (!to.nullable) continue;
    const heading = 'Columns that hold all-zero dates, which become NULL, lose their NOT NULL';
    notes.push(listed('not-carried', heading, partOf(plan.chosen.label, from.name), plan.chosen.label));
  }
  return notes;
}
