/** The column that `incremental`, `period` and `date-range` go by, and how far earlier runs have come along it. */
import { hash } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Column, type LogicalType, tableRef } from '../../../src-shared/schema.ts';
import { modeOptions } from '../../../src-shared/transfer.ts';
import { nameList, shown } from '../../../src-shared/wording.ts';
import type { LedgerEntry } from '../ledger.ts';
import { findNamed } from '../lookup.ts';
import { oneOf } from '../notes.ts';
import { decodeRows } from '../rows/codec.ts';
import type { Condition, Snapshot } from '../source.ts';
import { formatDigits, parseDigits, subtract } from '../values/numbers.ts';
import { MIDNIGHT, type Moment, addSeconds, formatMoment, goBack, now, parseMoment } from '../values/times.ts';
import { familyOf } from '../values/types.ts';
import { lacksOption } from './options.ts';
import { type ColumnPlan, type Ends, type Reading, type TablePlan, copied, loadedColumns, noteOn } from './types.ts';

const SAMPLE_ROWS = 100;
/** As in `31.12.2024`, `12/31/24`, `31 Dec 2024`, `Dec 31, 2024` and `Tue, 31 Dec 2024`. */
const YEAR_LAST =
  /^(\d\d?([./-])\d\d?\2(\d{4}|\d\d)\b|([a-z]{3,9},? )?(\d\d?[ -][a-z]{3,9}[ -]|[a-z]{3,9}\.? \d\d?,? )\d\d)/i;

export function cursorOf(plan: Reading): ColumnPlan {
  const { label, load } = plan.chosen;
  if (load.cursor === undefined) throw lacksOption('cursor', load.mode, label);
  const cursor = copied(plan, load.cursor, 'cursor');
  const { name, type, native } = cursor.from;
  if (type.kind === 'text' || (type.kind !== 'boolean' && ['moment', 'number'].includes(familyOf(type)))) return cursor;
  const holds = type.kind === 'variant' ? 'holds values of several types' : `is ${native}`;
  throw new DataPortalError('usage', `A cursor holds dates or numbers, and "${name}" of "${label}" ${holds}.`);
}

/** A value that shows a column's text to sort otherwise than what it stands for. */
function outOfOrder(values: string[], { opaque, inherited }: Column): string | undefined {
  // An interval or an enum is only read as text. A domain is ordered as its base type.
  if (opaque && !inherited) return values.find((value) => !/^\d{4}-\d\d-\d\d/.test(value));
  const areNumbers = values.every((value) => /^\d+$/.test(value));
  return values.find((value) => (areNumbers ? value.length !== values[0]?.length : YEAR_LAST.test(value)));
}

/** Spells a bound for a column of dates, timestamps or text. A date is in [start, end) if its midnight is. */
export function spellMoment(moment: Moment, { kind }: LogicalType): string {
  const isMidnight = moment.time + moment.fraction === MIDNIGHT;
  if (kind === 'date') return (isMidnight ? moment : addSeconds(moment, 86_400)).date;
  return kind === 'text' && isMidnight ? moment.date : formatMoment(moment, kind);
}

/** Reads a bound that the user gave for a cursor column. */
export function parseBound(text: string, { name, type }: Column): string {
  if (type.kind === 'text') return text;
  const isNumber = familyOf(type) === 'number';
  const [digits, moment] = [parseDigits(text), parseMoment(text)];
  if (isNumber && digits) return formatDigits(digits);
  if (!isNumber && moment) return spellMoment(moment, type);
  const example = isNumber ? 'a number' : 'a date such as 2024-03-10 or 2024-03-10 14:30:00';
  throw new DataPortalError('usage', `A bound for "${name}" must be ${example}, which ${shown(text)} is not.`);
}

/** The start of "the last 7 days". Dates count whole days, today included. */
export function periodStart(period: string, { name, type }: Column): string {
  if (familyOf(type) === 'number')
    throw new DataPortalError('usage', `A period needs dates, and "${name}" holds numbers.`);
  const start = goBack(now(type.kind), period);
  return type.kind === 'date' || type.kind === 'text' ? start.date : spellMoment(start, type);
}

/** Where a run starts to read so that it sees rows that were committed late. */
export function behind(watermark: string, lookBack: string | undefined, { name, type }: Column): string {
  if (familyOf(type) === 'number') {
    const [mark, span] = [parseDigits(watermark), parseDigits(lookBack ?? '1000')];
    if (mark && span && !span.negative) return formatDigits(subtract(mark, span));
    throw new DataPortalError('usage', `The look-back for "${name}" must be a number, such as 1000.`);
  }
  // Text is compared as text, so an offset in it is not applied, and its own separator is kept.
  const text = type.kind === 'text' ? watermark.slice(0, 19) : watermark;
  const moment = parseMoment(text);
  if (!moment) return watermark;
  const isDay = text.length === 10;
  const start = goBack(moment, lookBack ?? (isDay ? '1 day' : '10 minutes'));
  if (isDay) return start.date;
  return type.kind === 'text' ? `${start.date}${text.charAt(10)}${start.time}` : spellMoment(start, type);
}

/** Refuses a malformed look-back in the first run already, which has no watermark to apply it to. */
export function checkLookBack(lookBack: string | undefined, column: Column): void {
  behind(familyOf(column.type) === 'number' ? '0' : '2000-01-01', lookBack, column);
}

/** Text is compared as text. Its first values show whether that would pass over rows. */
export async function checkCursorOrder(plan: TablePlan, snapshot: Snapshot): Promise<void> {
  const { label, load } = plan.chosen;
  if (!modeOptions[load.mode].includes('cursor')) return;
  const column = cursorOf(plan).from;
  const { name, type } = column;
  if (type.kind !== 'text') return;
  const values: string[] = [];
  const conditions: Condition[] = [{ column: name, operator: 'IS NOT NULL' }];
  const sample = snapshot.read({ table: tableRef(plan.source), columns: [name], conditions, limit: SAMPLE_ROWS });
  for await (const batch of sample) values.push(...decodeRows(batch).flatMap(([value]) => value || []));
  const stray = outOfOrder(values, column);
  if (stray === undefined) return;
  throw new DataPortalError(
    'usage',
    `The cursor "${name}" of "${label}" holds values such as ${shown(stray)}, whose text does not sort in their own order, so rows would be missed. Choose another column, or convert this one in a query.`,
  );
}

/** Stands for the rows that a table is read from: the source at `address`, the query or filter, their parameters, and the casts. */
export function basisOf({ chosen, columns }: TablePlan, { scope: { request, values }, address }: Ends): string {
  const sql = request.queries?.[0]?.sql ?? chosen.shape.filter ?? '';
  const used = Object.keys(values).filter((name) => sql.toLowerCase().includes(name));
  const bound = used.sort().map((name) => [name, values[name]?.value]);
  const casts = columns.flatMap(({ from, cast }) => (cast ? [[from.name, cast]] : []));
  return hash('sha256', JSON.stringify([address, chosen.label, sql, bound, ...casts]), 'base64url');
}

/** The loaded columns that the existing table lacks, or that earlier loads gave no values. */
function newColumnsOf(plan: TablePlan, filled: string[] | undefined): string[] {
  const { existing } = plan;
  if (!existing) return [];
  return loadedColumns(plan).flatMap(({ to }) => {
    if (to.implicit) return [];
    const present = findNamed(existing.columns, to.name, ({ name }) => name);
    const isFilled = !filled || findNamed(filled, to.name, String) !== undefined;
    return present && (isFilled || present.generatedSql !== undefined) ? [] : to.name;
  });
}

/**
 * Gives an incremental load its watermark. `earlier` is this owner's record of the existing table. A watermark that was
 * reached among other rows, or with fewer columns, says nothing of these, so the table is read from the start.
 */
export function resumeFrom(plan: TablePlan, basis: string, earlier?: LedgerEntry): Note[] {
  const column = cursorOf(plan).from;
  const watermark = earlier?.watermark;
  const newColumns = newColumnsOf(plan, watermark?.columns ?? earlier?.columns);
  plan.cursor = { column, basis, newColumns };
  if (watermark?.column !== column.name) return [];
  if (watermark.basis === basis && newColumns.length === 0) {
    Object.assign(plan.cursor, { watermark: watermark.value, older: watermark.older });
    return [];
  }
  const { label } = plan.chosen;
  const cause =
    watermark.basis === basis
      ? `The copy of "${label}" has no values for ${nameList(newColumns)} yet`
      : `The source, query or filter of "${label}" is not that of the last run`;
  const note = noteOn(plan, 'caution', `${cause}, so its rows are read from the start.`);
  return [{ ...note, ...oneOf('Read from the start, since their columns or their source have changed', `"${label}"`) }];
}
