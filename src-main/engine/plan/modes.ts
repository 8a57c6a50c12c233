import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { Column } from '../../../src-shared/schema.ts';
import { type LoadOption, modeOptions } from '../../../src-shared/transfer.ts';
import type { Merge } from '../destination.ts';
import type { LedgerEntry } from '../ledger.ts';
import { oneOf } from '../notes.ts';
import { type Values, substitute } from '../parameters.ts';
import type { Condition } from '../source.ts';
import { typeAfterCast } from '../values/casts.ts';
import { ordering } from '../values/comparable.ts';
import { parseMoment } from '../values/times.ts';
import { familyOf } from '../values/types.ts';
import { castBound } from './casts.ts';
import { behind, checkLookBack, cursorOf, parseBound, periodStart, resumeFrom, spellMoment } from './cursor.ts';
import { indexKey, keyOf } from './key.ts';
import { lacksOption, reversedRange } from './options.ts';
import type { Chosen } from './scope.ts';
import { type Reading, type TablePlan, copied, noteOn } from './types.ts';

function range(column: Column, start?: string, end?: string, orNull?: boolean): Condition[] {
  const conditions: Condition[] = [];
  if (start !== undefined) conditions.push({ column: column.name, operator: '>=', value: start, orNull });
  if (end !== undefined) conditions.push({ column: column.name, operator: '<', value: end });
  return conditions;
}

export function describeRange(conditions: Condition[]): string | undefined {
  const tests = conditions.map(
    (each) => `${each.column} ${each.operator} ${each.value}${each.orNull ? ' or NULL' : ''}`,
  );
  return tests.join(' and ') || undefined;
}

/** The source's rows that the load mode takes. */
export function windowOf(plan: Reading, values: Values, watermark?: string): Condition[] {
  const { label, load } = plan.chosen;
  if (!modeOptions[load.mode].includes('cursor')) return [];
  const column = cursorOf(plan).from;
  if (load.mode === 'period') {
    if (load.period !== undefined) return range(column, periodStart(substitute(load.period, values), column));
    throw lacksOption('period', load.mode, label);
  }

  const [start, end] = [load.start, load.end].map((bound = '') => {
    const text = substitute(bound, values).trim();
    return text === '' ? undefined : parseBound(text, column);
  });
  const order = ordering(column.type);
  if (load.mode === 'date-range') {
    if (start === undefined || end === undefined || (order(start, end) ?? 0) <= 0) return range(column, start, end);
    throw reversedRange(start, end, label);
  }
  checkLookBack(load.lookBack, column);
  const resume = watermark === undefined ? undefined : behind(watermark, load.lookBack, column);
  const later = start === undefined || (resume !== undefined && (order(resume, start) ?? 0) > 0) ? resume : start;
  // Nothing tells when a row without a cursor value changed, so every run takes it.
  return range(column, later, undefined, true);
}

/** The same rows in the destination, unless the values sort otherwise there, as numbers do that it holds as text. */
export function rangeInTarget(plan: Reading, window: Condition[]): Condition[] | undefined {
  const conditions = window.flatMap((condition) => {
    const column = copied(plan, condition.column, 'cursor');
    const { from, to, cast } = column;
    const value = cast ? castBound(condition.value ?? '', from.type, cast) : condition.value;
    const family = familyOf(typeAfterCast(column));
    if ((cast && value === undefined) || ((cast || family === 'number') && familyOf(to.type) !== family)) return [];
    const moment = familyOf(to.type) === 'moment' && parseMoment(value ?? '');
    return { ...condition, column: to.name, value: moment ? spellMoment(moment, to.type) : value };
  });
  return conditions.length === window.length ? conditions : undefined;
}

/** The same rows in the destination, whose column may have another name and type. */
export function inTarget(plan: Reading, window: Condition[]): Condition[] {
  const range = rangeInTarget(plan, window);
  if (range) return range;
  const { from, cast } = copied(plan, window[0]?.column ?? '', 'cursor');
  throw new DataPortalError(
    'usage',
    cast
      ? `The range of "${from.name}" cannot be found in the destination, since its cast changes the order of the values or cannot read a bound.`
      : `The cursor "${from.name}" holds numbers, so it needs a numeric type in the destination.`,
  );
}

/** Settles which rows are read. `earlier` is this owner's record of the existing table. */
export function planReading(plan: TablePlan, values: Values, basis: string, earlier?: LedgerEntry): Note[] {
  const { label, load } = plan.chosen;
  const key = keyOf(plan);
  const notes = load.mode === 'incremental' ? resumeFrom(plan, basis, earlier) : [];
  if (!plan.cursor && !['replace-rows', 'sync'].includes(load.mode) && earlier?.watermark)
    plan.standing = { columns: earlier.columns, ...earlier.watermark };
  plan.window = windowOf(plan, values, plan.cursor?.watermark);

  if (key && !plan.merge && load.key?.length) indexKey(plan, key);
  if (key || !['incremental', 'period'].includes(load.mode)) return notes;
  const outcome = plan.cursor ? 'the rows that the copy lacks are inserted' : "the period's rows are replaced";
  const message = advised`"${label}" has no key, so ${outcome}. ${remedy('Changed rows need a key', { option: 'key', table: label })}: without one, they cannot be updated.`;
  const cause = `Changed rows need a key to replace their old versions, and without one ${outcome}`;
  return [...notes, { ...noteOn(plan, 'caution', message), ...oneOf(cause, `"${label}"`) }];
}

/** How the rows of a window enter an existing table. */
export function mergeRule(plan: TablePlan): Pick<Merge, 'remove' | 'key'> {
  const { mode } = plan.chosen.load;
  const key = keyOf(plan)?.map(({ to }) => to.name);
  const removes = ['date-range', 'replace-rows', 'sync'].includes(mode) || (mode === 'period' && !key);
  return { key, remove: removes ? inTarget(plan, plan.window) : undefined };
}

const isGiven = (value?: string | string[] | boolean): boolean =>
  Array.isArray(value) ? value.length > 0 : Boolean(value);

const OPTION_NAMES: Record<LoadOption, string> = {
  key: 'the key',
  cursor: 'the cursor',
  lookBack: 'the look-back',
  trustCursor: 'skipping the check for missing rows',
  period: 'the period',
  start: 'the start',
  end: 'the end',
};

/** Names the options that were given though no table's mode has a use for them, as when the mode was forgotten. */
export function idleOptions(chosen: Chosen[]): Note[] {
  const used = new Set(chosen.flatMap(({ load }) => modeOptions[load.mode]));
  const idle = [...new Set<LoadOption>(Object.values(modeOptions).flat())]
    .filter((option) => !used.has(option) && chosen.some(({ load }) => isGiven(load[option])))
    .map((option) => remedy(OPTION_NAMES[option], { option }));
  if (idle.length === 0) return [];
  const modes = [...new Set(chosen.map(({ load }) => load.mode))].join(' or ');
  const names = idle.reduce((list, name) => advised`${list}, ${name}`);
  return [{ kind: 'caution', ...advised`These options have no effect in ${modes} mode: ${names}.` }];
}
