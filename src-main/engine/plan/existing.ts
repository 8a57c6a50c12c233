import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Column, type Table, tableLabel } from '../../../src-shared/schema.ts';
import { columnOf } from '../../../src-shared/wording.ts';
import type { Capabilities, Merge } from '../destination.ts';
import { findNamed } from '../lookup.ts';
import { listed, partOf } from '../notes.ts';
import { familyOf, holds, widest } from '../values/types.ts';
import { type ColumnPlan, type TablePlan, noteOn } from './types.ts';

/** Whether a column can take another's values, each of which is then checked as it is loaded. */
function accepts(existing: Column, { from, to }: ColumnPlan): boolean {
  if (['text', 'variant'].includes(existing.type.kind) || from.type.kind === 'variant' || from.untyped) return true;
  if (from.type.kind === 'text' && ['uuid', 'json'].includes(existing.type.kind)) return true;
  return [from, to].some(({ type }) => familyOf(type) === familyOf(existing.type));
}

/** Only text says what it means. A number or a date would get its unit or its sense from the column, unasked. */
function refuseNewMeaning({ chosen }: TablePlan, { from }: ColumnPlan, existing: Column): void {
  if (!existing.interprets || from.untyped || ['text', 'json', 'variant'].includes(from.type.kind)) return;
  const rule = { option: 'type', value: existing.native, table: chosen.label, column: from.name } as const;
  const message = advised`The values in ${columnOf(chosen.label, from.name)} are of type ${from.native}, and would get another meaning in the destination's ${existing.native} column. ${remedy('Convert them in a query', { option: 'query' })}, or ${remedy('have the destination read them as they are', rule)}.`;
  throw new DataPortalError('mismatch', message, { tables: [chosen.label] });
}

/** Says so where wall-clock readings become points in time, or the other way round. */
function zoneNotes({ chosen: { label } }: TablePlan, { from }: ColumnPlan, existing: Column): Note[] {
  const types = [from.type, existing.type];
  const isCrossing =
    types.every((type) => familyOf(type) === 'moment') && types.filter(({ kind }) => kind === 'instant').length === 1;
  const heading = 'Times that have a time zone at only one end are taken to be in UTC at the other';
  return isCrossing ? [listed('type-changed', heading, partOf(label, from.name), label)] : [];
}

function plain(column: Column): Column {
  const { name, type, native, nullable, collationSql, generatedSql, opaque, trims } = column;
  const { encoding, anyBytes, implicit, largeObject } = column;
  return {
    name,
    type,
    native,
    nullable,
    collationSql,
    generatedSql,
    opaque,
    trims,
    encoding,
    anyBytes,
    implicit,
    largeObject,
  };
}

export function forgoRowNumbers(plan: TablePlan): void {
  plan.columns = plan.columns.filter(({ to }) => !to.implicit);
  plan.target.columns = plan.target.columns.filter(({ implicit }) => !implicit);
}

/**
 * Gives the columns of an existing table that a plan's can be matched with. Row numbers are copied only where all rows
 * are, since they would collide with those of the rows that stay.
 */
export function matchRowNumbers(plan: TablePlan, existing: Table): Column[] {
  const declared = existing.columns.filter(({ implicit }) => !implicit);
  const ours = plan.columns.find(({ to }) => to.implicit)?.to;
  const theirs = existing.rowNumber ?? existing.columns.find(({ implicit }) => implicit)?.name;
  if (ours && ours.name === theirs && ['snapshot', 'replace-rows'].includes(plan.chosen.load.mode))
    return [...declared, ours];
  forgoRowNumbers(plan);
  return declared;
}

/**
 * Points a plan's columns at those of the existing table that it loads into. With `restructure`, what does not match
 * is added, widened or made nullable; without, it is an error that lists the differences.
 */
export function matchExisting(
  plan: TablePlan,
  existing: Table,
  capabilities: Capabilities,
  restructure: boolean,
): Pick<Merge, 'add' | 'alter'> & { notes: Note[] } {
  const [add, alter, differences, changes]: [Column[], Column[], string[], string[]] = [[], [], [], []];
  const unmatched = new Set(matchRowNumbers(plan, existing));
  const exact = new Set(plan.columns.map(({ to }) => to.name));
  const notes: Note[] = [];

  for (const column of plan.columns) {
    const { to } = column;
    const candidates = [...unmatched].filter(({ name }) => name === to.name || !exact.has(name));
    const found = findNamed(candidates, to.name, ({ name }) => name);
    if (!found) {
      column.to = { ...plain(to), nullable: true, generatedSql: undefined };
      add.push(column.to);
      differences.push(`it has no column "${to.name}"`);
      changes.push(`"${to.name}" is added`);
      continue;
    }
    unmatched.delete(found);
    const isSame = found.native.toLowerCase() === to.native.toLowerCase();
    if (!isSame && found.generatedSql === undefined) {
      refuseNewMeaning(plan, column, found);
      notes.push(...zoneNotes(plan, column, found));
    }
    if (!isSame && !accepts(found, column))
      differences.push(`"${found.name}" is ${found.native} and should be ${to.native}`);
    column.to = { ...plain(found), type: isSame ? to.type : found.type, interprets: !isSame && found.interprets };
    if (isSame) column.to.largeObject = to.largeObject;
    if (!restructure || found.generatedSql !== undefined) continue;

    const isNarrow = !isSame && !found.opaque && !holds(found.type, column.needs) && !holds(found.type, to.type);
    if (isNarrow && !column.from.untyped && found.type.kind !== 'variant') {
      const { native, type } = holds(to.type, found.type) ? to : capabilities.typeFor(widest(found.type, to.type));
      Object.assign(column.to, { native, type, collationSql: type.kind === 'text' ? found.collationSql : undefined });
      changes.push(`"${found.name}" becomes ${native}`);
    }
    if (to.nullable && !found.nullable && !existing.primaryKey?.columns.includes(found.name)) {
      column.to.nullable = true;
      changes.push(`"${found.name}" takes NULL`);
    }
    if (column.to.native !== found.native || column.to.nullable !== found.nullable)
      alter.push({ ...found, ...column.to });
  }

  for (const extra of unmatched) {
    if (extra.nullable || extra.default || extra.counter || extra.generatedSql !== undefined) continue;
    alter.push({ ...extra, nullable: true });
    differences.push(`its column "${extra.name}" needs a value, and the source has none for it`);
    changes.push(`"${extra.name}" takes NULL`);
  }

  const label = tableLabel(existing);
  if (differences.length > 0 && !restructure) {
    throw new DataPortalError(
      'mismatch',
      advised`The existing table "${label}" does not match "${plan.chosen.label}": ${differences.join('; ')}. Change the table, shape the columns, or ${remedy('restructure it automatically', { option: 'restructure', value: true })}.`,
      { tables: [plan.chosen.label] },
    );
  }
  plan.columns = plan.columns.filter(({ to }) => to.generatedSql === undefined);
  if (!restructure) delete plan.target.needs;
  plan.target.columns = plan.columns.map(({ to }) => to);
  const leavesOlderRows = add.length > 0 && ['append', 'period', 'date-range'].includes(plan.chosen.load.mode);
  const gap = leavesOlderRows ? ' Rows that this run does not load have NULL in the new columns.' : '';
  if (changes.length > 0)
    notes.push(noteOn(plan, 'type-changed', `"${label}" is restructured: ${changes.join(', ')}.${gap}`));
  return { add, alter, notes };
}
