/** The column that `incremental`, `period` and `date-range` go by, and how far earlier runs have come along it. */
import { hash } from 'node:crypto';
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Column, tableRef } from '../../../src-shared/schema.ts';
import { modeOptions } from '../../../src-shared/transfer.ts';
import type { Watermark } from '../ledger.ts';
import { decodeRows } from '../rows/codec.ts';
import type { Snapshot } from '../source.ts';
import { familyOf } from '../values/types.ts';
import { shown } from '../wording.ts';
import type { Scope } from './scope.ts';
import { type ColumnPlan, type Reading, type TablePlan, copied, noteOn } from './types.ts';

const SAMPLE_ROWS = 100;
/** As in `31.12.2024`, `12/31/24`, `31 Dec 2024`, `Dec 31, 2024` and `Tue, 31 Dec 2024`. */
const YEAR_LAST =
  /^(\d\d?([./-])\d\d?\2(\d{4}|\d\d)\b|([a-z]{3,9},? )?(\d\d?[ -][a-z]{3,9}[ -]|[a-z]{3,9}\.? \d\d?,? )\d\d)/i;

export function cursorOf(plan: Reading): ColumnPlan {
  const { label, load } = plan.chosen;
  if (load.cursor === undefined) {
    throw new DataPortalError('usage', `Loading "${label}" in ${load.mode} mode needs a column to go by (--cursor).`);
  }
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

/** Text is compared as text. Its first values show whether that would pass over rows. */
export async function checkCursorOrder(plan: TablePlan, snapshot: Snapshot): Promise<void> {
  const { label, load } = plan.chosen;
  if (!modeOptions[load.mode].includes('cursor')) return;
  const column = cursorOf(plan).from;
  const { name, type } = column;
  if (type.kind !== 'text') return;
  const values: string[] = [];
  for await (const batch of snapshot.read({
    table: tableRef(plan.source),
    columns: [name],
    conditions: [{ column: name, operator: 'IS NOT NULL' }],
    limit: SAMPLE_ROWS,
  })) {
    values.push(...decodeRows(batch).flatMap(([value]) => value || []));
  }
  const stray = outOfOrder(values, column);
  if (stray === undefined) return;
  throw new DataPortalError(
    'usage',
    `The cursor "${name}" of "${label}" holds values such as ${shown(stray)}, whose text does not sort in their own order, so rows would be missed. Choose another column, or convert this one in a query.`,
  );
}

/** Stands for the rows that a table is read from: the source at `address`, the query or filter, and their parameters. */
export function basisOf({ chosen }: TablePlan, { request, values }: Scope, address: string): string {
  const sql = request.queries?.[0]?.sql ?? chosen.shape.filter ?? '';
  const used = Object.keys(values).filter((name) => sql.toLowerCase().includes(name));
  const bound = used.sort().map((name) => [name, values[name]?.value]);
  return hash('sha256', JSON.stringify([address, chosen.label, sql, bound]), 'base64url');
}

/**
 * Gives an incremental load its watermark. One that was reached among other rows says nothing of these, so they are all
 * read. Without a key that would replace the whole table, which is left for the user to ask for.
 */
export function resumeFrom(plan: TablePlan, earlier: Watermark | undefined, basis: string, hasKey: boolean): Note[] {
  const column = cursorOf(plan).from;
  plan.cursor = { column, basis };
  if (earlier?.column !== column.name) return [];
  if (earlier.basis === basis || !hasKey) plan.cursor.watermark = earlier.value;
  if (earlier.basis === basis) return [];
  const outcome = hasKey
    ? 'so its rows are read from the start'
    : 'but its older rows are not read, since it has no key. To load it afresh, reset the watermarks (--reset-watermarks)';
  const message = `The source, query or filter of "${plan.chosen.label}" is not that of the last run, ${outcome}.`;
  return [noteOn(plan, 'caution', message)];
}
