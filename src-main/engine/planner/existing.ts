import { DataPortalError } from '../../../src-shared/errors.ts';
import { pick } from '../../../src-shared/objects.ts';
import { type Advised, advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type Column, type Table, tableLabel } from '../../../src-shared/schema.ts';
import { LIST_ITEM } from '../../../src-shared/wording.ts';
import type { Capabilities, Merge } from '../destination.ts';
import { findNamed } from '../lookup.ts';
import { listed, partOf } from '../notes.ts';
import { type ColumnPlan, type Planning, type TablePlan, noteOn } from '../plan/types.ts';
import { typeAfterCast } from '../values/casts.ts';
import { familyOf, holds, widest } from '../values/types.ts';
import { isIntoOthersTable } from './locate.ts';

/** How a table's rows go into an existing one. */
export interface Match extends Pick<Merge, 'add' | 'alter'> {
  notes: Note[];
  /** Present if they cannot. */
  mismatch?: { table: string; sentence: Advised; isMendable: boolean };
}

/** The types that applications give to what another vendor keeps as text, and as bytes. */
const READ_FROM: Record<string, string[]> = {
  text: ['boolean', 'date', 'timestamp', 'instant', 'time', 'duration', 'binary', 'uuid', 'json'],
  binary: ['uuid', 'json', 'text'],
  uuid: ['binary'],
  integer: ['boolean'],
};

/** Whether an existing column's type says by itself how to read the values of another kind, exactly or not at all. */
function impliesConversion(existing: Column, column: ColumnPlan, { values }: Capabilities): boolean {
  if (values.converterOf?.(existing, column.from)) return true;
  return !existing.interprets && Boolean(READ_FROM[typeAfterCast(column).kind]?.includes(existing.type.kind));
}

/** Whether a column can take another's values, each of which is then checked as it is loaded. */
function accepts(existing: Column, column: ColumnPlan): boolean {
  const [{ from, to }, type] = [column, typeAfterCast(column)];
  if (['text', 'variant'].includes(existing.type.kind) || type.kind === 'variant' || from.untyped) return true;
  if (type.kind === 'text' && ['uuid', 'json'].includes(existing.type.kind)) return true;
  return [type, to.type].some((each) => familyOf(each) === familyOf(existing.type));
}

/** Only text says what it means. A number or a date would get its unit or its sense from the column, unasked. */
function getsNewMeaning({ from, cast }: ColumnPlan, existing: Column): boolean {
  return (
    Boolean(existing.interprets) && !cast && !from.untyped && !['text', 'json', 'variant'].includes(from.type.kind)
  );
}

/** The rule that would let a column's values into an existing one, as far as the two types tell. */
function typeRuleAdvice({ chosen }: TablePlan, { from }: ColumnPlan, existing: Column): Advised {
  const isNumber = familyOf(from.type) === 'number';
  const isTime = familyOf(existing.type) === 'moment';
  const isSpan = familyOf(existing.type) === 'time' || /^interval/i.test(existing.native);
  const using = isNumber && isTime ? ' using unix UNIT' : isNumber && isSpan ? ' using UNIT' : '';
  const rule = { option: 'type', value: existing.native + using, table: chosen.label, column: from.name } as const;
  const name = partOf(chosen.label, from.name);
  return remedy(using ? `give the unit of ${name}, such as seconds` : `have ${name} converted`, rule);
}

function joined(parts: (string | Advised)[], separator: string): Advised {
  return parts.map((part) => advised`${part}`).reduce((whole, part) => advised`${whole}${separator}${part}`);
}

/** Stops the run with every difference of every table. */
export function refuseMismatches(matches: Match[]): void {
  const mismatches = matches.flatMap(({ mismatch }) => mismatch ?? []);
  if (mismatches.length === 0) return;
  const sentences = mismatches.map(({ sentence }) => sentence);
  const [tables, them] = mismatches.length > 1 ? ['tables', 'them'] : ['table', 'it'];
  const advice = mismatches.some(({ isMendable }) => isMendable)
    ? advised`Change the ${tables}, shape the columns, or ${remedy(`restructure ${them} automatically`, { option: 'restructure', value: true })}.`
    : `Change the ${tables}, or shape the columns.`;
  const message =
    mismatches.length > 1
      ? joined(
          [advised`${mismatches.length} existing tables do not match the source. ${advice}`, ...sentences],
          LIST_ITEM,
        )
      : joined([...sentences, advice], ' ');
  throw new DataPortalError('mismatch', message, { tables: mismatches.map(({ table }) => table) });
}

/** Says so where wall-clock readings become points in time, or the other way round. */
function zoneNotes({ chosen: { label } }: TablePlan, column: ColumnPlan, existing: Column): Note[] {
  const { from, cast } = column;
  const types = [typeAfterCast(column), existing.type];
  const isCrossing =
    !cast?.zone &&
    types.every((type) => familyOf(type) === 'moment' || (type === from.type && type.kind === 'text')) &&
    types.filter(({ kind }) => kind === 'instant').length === 1;
  const heading = 'Times that have a time zone at only one end are taken to be in UTC at the other';
  return isCrossing ? [listed('type-changed', heading, partOf(label, from.name), label)] : [];
}

/** A column as staging needs it for a merge. */
export function plainColumn(column: Column): Column {
  const definition = pick(column, ['name', 'type', 'native', 'nullable', 'collationSql', 'generatedSql']);
  return { ...definition, ...pick(column, ['opaque', 'trims', 'encoding', 'anyBytes', 'implicit', 'largeObject']) };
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
  if (ours && ours.name === theirs && ['snapshot', 'sync', 'replace-rows'].includes(plan.chosen.load.mode))
    return [...declared, ours];
  forgoRowNumbers(plan);
  return declared;
}

/**
 * Points a plan's columns at those of the existing table that it loads into. With `restructure`, what does not match
 * is added, widened or made nullable; without, it is a mismatch. In a table that a run of this owner made, another type
 * means that the source has changed. In anyone else's, it asks for a conversion.
 */
export function matchExisting(plan: TablePlan, existing: Table, planning: Planning): Match {
  const [{ capabilities }, { restructure }] = [planning.destination, planning.transfer];
  const isOwnMaking = !isIntoOthersTable(plan, planning.ownership);
  const [add, alter, changes]: [Column[], Column[], string[]] = [[], [], []];
  /** Those that restructuring mends, and those that only a rule can. */
  const [differences, obstacles]: [(string | Advised)[], Advised[]] = [[], []];
  const unmatched = new Set(matchRowNumbers(plan, existing));
  const exact = new Set(plan.columns.map(({ to }) => to.name));
  const notes: Note[] = [];

  for (const column of plan.columns) {
    const { to } = column;
    const candidates = [...unmatched].filter(({ name }) => name === to.name || !exact.has(name));
    const found = findNamed(candidates, to.name, ({ name }) => name);
    if (!found) {
      column.to = { ...plainColumn(to), nullable: true, generatedSql: undefined };
      add.push(column.to);
      const ignoring = { option: 'ignore', table: plan.chosen.label, column: column.from.name } as const;
      const choice = remedy(`ignore ${partOf(plan.chosen.label, column.from.name)}`, ignoring);
      differences.push(
        isOwnMaking ? `it has no column "${to.name}"` : advised`it has no column "${to.name}", so add one or ${choice}`,
      );
      changes.push(`"${to.name}" is added`);
      continue;
    }
    unmatched.delete(found);
    const isSame = found.native.toLowerCase() === to.native.toLowerCase();
    const isConverted = !isSame && (!isOwnMaking || found.interprets) && impliesConversion(found, column, capabilities);
    const advice = typeRuleAdvice(plan, column, found);
    if (!isSame && found.generatedSql === undefined) {
      if (!isConverted && getsNewMeaning(column, found))
        obstacles.push(
          advised`"${found.name}" is ${found.native}, which would give ${column.from.native} values another meaning, unless you ${advice}`,
        );
      notes.push(...zoneNotes(plan, column, found));
    }
    if (!isSame && !isConverted && !accepts(found, column)) {
      const difference = `"${found.name}" is ${found.native} and should be ${to.native}`;
      differences.push(isOwnMaking ? difference : advised`${difference}, unless you ${advice}`);
    }
    column.to = {
      ...plainColumn(found),
      type: isSame ? to.type : found.type,
      interprets: isSame ? to.interprets : found.interprets,
    };
    if (isSame) column.to.largeObject = to.largeObject;
    if (!restructure || found.generatedSql !== undefined) continue;

    const isNarrow =
      !isSame && !isConverted && !found.opaque && !holds(found.type, column.needs) && !holds(found.type, to.type);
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
  const unmended = restructure ? obstacles : [...differences, ...obstacles];
  if (unmended.length > 0) {
    const sentence = advised`The existing table "${label}" does not match "${plan.chosen.label}": ${joined(unmended, '; ')}.`;
    const isMendable = unmended.length > obstacles.length;
    return { add, alter, notes, mismatch: { table: plan.chosen.label, sentence, isMendable } };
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

/**
 * The source's counters that are ahead of the existing table's, so that the number of a deleted row is not given out
 * again. With `orUnknown`, also those of columns whose default may draw on a sequence that the catalog does not name.
 */
export function countersToMove({ columns, existing }: TablePlan, orUnknown = false): NonNullable<Merge['counters']> {
  return columns.flatMap(({ from: { counter }, to }) => {
    const column = existing?.columns.find(({ name }) => name === to.name);
    const isUnknown = orUnknown && column?.default?.kind === 'expression' && to.type.kind === 'integer';
    const theirs = column?.counter ?? (isUnknown ? { next: '1' } : undefined);
    const isAhead = counter && theirs && (BigInt(counter.next) - BigInt(theirs.next)) * BigInt(theirs.step ?? 1) > 0n;
    return isAhead && (counter.step ?? 1) * (theirs.step ?? 1) > 0 ? { column: to.name, next: counter.next } : [];
  });
}
