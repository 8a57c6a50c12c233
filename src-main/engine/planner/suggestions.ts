/** Finds the casts that a source's values would bear. Only a dry run asks, since it reads rows. */
import pLimit from 'p-limit';
import { type Remedy, advised, remedy } from '../../../src-shared/remedies.ts';
import type { Suggestion } from '../../../src-shared/report.ts';
import { type Column, tableKey } from '../../../src-shared/schema.ts';
import { ONLY_TABLE } from '../../../src-shared/transfer.ts';
import { nameList } from '../../../src-shared/wording.ts';
import type { Capabilities } from '../destination.ts';
import { closeness, parseTypeRule } from '../plan/casts.ts';
import { type Planning, type TablePlan, readRequestOf } from '../plan/types.ts';
import { BYTES_MARK, decodeField, exactLinesOf } from '../rows/codec.ts';
import type { Snapshot } from '../source.ts';
import { specialConverter } from '../values/casts.ts';
import { type Converter, converter } from '../values/convert.ts';
import { CANDIDATES, type Candidate } from './cast-candidates.ts';

/** Most columns are ruled out by their first rows, so only the others are read to the end. */
const FIRST_ROWS = 200;

/** A candidate for one column, as far as the rows have been read. */
interface Trial {
  plan: TablePlan;
  column: Column;
  candidate: Candidate;
  rule: string;
  convert: Converter;
  isRuledOut?: boolean;
  hasEvidence?: boolean;
  isComplete?: boolean;
}

/** The destination's type for a candidate, if it has one that means the same. */
function nativeFor({ type }: Candidate, capabilities: Capabilities): string | undefined {
  if (typeof type === 'string') return capabilities.suggestedTypes?.[type];
  const native = (type.kind === 'json' && capabilities.suggestedTypes?.json) || capabilities.typeFor(type).native;
  return capabilities.logicalType(native)?.kind === type.kind ? native : undefined;
}

function trialsOf(plan: TablePlan, capabilities: Capabilities): Trial[] {
  const { values } = capabilities;
  return plan.columns.flatMap(({ from, to, fixed }) =>
    CANDIDATES.filter((candidate) => !fixed && candidate.suits(from)).flatMap((candidate) => {
      const native = nativeFor(candidate, capabilities);
      if (native === undefined || native === to.native) return [];
      const rule = candidate.using ? `${native} using ${candidate.using}` : native;
      const target: Column = { ...to, native, type: capabilities.logicalType(native) ?? { kind: 'text' } };
      const convert =
        specialConverter({ from, to: target, cast: parseTypeRule(rule).cast }, values) ??
        converter(from.type, target.type, values);
      return { plan, column: from, candidate, rule, convert };
    }),
  );
}

function see(trial: Trial, field: string): void {
  const value = decodeField(field);
  if (value === null || value === trial.candidate.blank) return;
  const isBorne = !field.startsWith(BYTES_MARK) && (trial.candidate.bears?.(value) ?? true);
  if (isBorne && typeof trial.convert(value) === 'string') trial.hasEvidence = true;
  else trial.isRuledOut = true;
}

async function tryOnRows(plan: TablePlan, trials: Trial[], snapshot: Snapshot, deadline: number): Promise<void> {
  for (const limit of [FIRST_ROWS, undefined]) {
    let open = trials.filter(({ isRuledOut }) => !isRuledOut);
    if (open.length === 0 || Date.now() > deadline) return;
    const columns = [...new Set(open.map(({ column }) => column.name))];
    let rows = 0;
    for await (const batch of snapshot.read({ ...readRequestOf(plan), columns, limit })) {
      rows += batch.rows;
      const lines = exactLinesOf(batch).map((line) => line.split('\t'));
      for (const trial of open) {
        const at = columns.indexOf(trial.column.name);
        for (const fields of lines) if (!trial.isRuledOut) see(trial, fields[at] ?? '');
      }
      open = open.filter(({ isRuledOut }) => !isRuledOut);
      if (open.length === 0 || Date.now() > deadline) return;
    }
    if (rows >= (limit ?? Infinity)) continue;
    for (const trial of open) trial.isComplete = true;
    return;
  }
}

function suggestionOf(trials: Trial[], setting: Omit<Remedy, 'action'>): Suggestion {
  const [{ candidate, rule, column }] = trials as [Trial];
  const columns = trials.map((trial) => `${trial.plan.chosen.label}.${trial.column.name}`);
  const [holds, them] = columns.length === 1 ? ['holds', 'it'] : ['hold', 'them'];
  const subject = setting.sourceType
    ? `Every ${column.native} column (${nameList(columns, 3)}) holds`
    : `${nameList(columns, 3)} ${holds}`;
  const extent = trials.every(({ isComplete }) => isComplete) ? '' : ', as far as there was time to read';
  const advice = remedy(`cast ${them} to ${parseTypeRule(rule).native}`, { ...setting, value: rule });
  return { ...advised`${subject} ${candidate.holds}${extent}. You can ${advice}.`, columns };
}

/** The columns at either end of a foreign key, which must keep one type. */
function linkedColumns(tables: TablePlan[]): (trial: Trial) => boolean {
  const ends = tables.flatMap(({ source }) =>
    source.foreignKeys.flatMap(({ columns, parent, parentColumns }) => [
      ...columns.map((name) => tableKey(source) + name),
      ...parentColumns.map((name) => tableKey(parent) + name),
    ]),
  );
  const linked = new Set(ends.map((end) => end.toLowerCase()));
  return ({ plan, column }) => linked.has((tableKey(plan.source) + column.name).toLowerCase());
}

/** Says it in as few rules as it can: one for a whole type, else one for all columns of a name, else one for a column. */
function summarise(tables: TablePlan[], trials: Trial[]): Suggestion[] {
  const all = tables.flatMap(({ columns }) => columns.flatMap(({ from, isRetyped }) => (isRetyped ? [] : from)));
  const isLinked = linkedColumns(tables);
  const borne = trials.filter(({ isRuledOut }) => !isRuledOut);
  const settled = new Set<Column>();
  const suggestions: Suggestion[] = [];
  for (const trial of borne) {
    const { column, candidate, plan, hasEvidence } = trial;
    const isDeclared = candidate.isDeclared?.(column);
    if (settled.has(column) || !(hasEvidence || (isDeclared && trial.isComplete))) continue;
    const alike = borne.filter((each) => each.candidate === candidate && !settled.has(each.column));
    const covering = (test: (each: Column) => boolean): Trial[] | undefined => {
      const found = alike.filter((each) => test(each.column));
      return found.length === all.filter(test).length ? found : undefined;
    };
    // A type as common as text says nothing of the columns that the source gains later.
    const isTelling =
      isDeclared || ['json', 'duration'].includes(column.type.kind) || /^(char|binary)\(/i.test(column.native);
    const ofType = isTelling ? covering((each) => closeness(column.native, each) > 1) : undefined;
    const ofName = covering(({ name }) => name.toLowerCase() === column.name.toLowerCase());
    const group = ofType ?? ofName ?? [trial];
    if (!ofType && group.some(isLinked)) continue;
    const table = group.length > 1 ? ONLY_TABLE : plan.chosen.label;
    const setting: Omit<Remedy, 'action'> = ofType
      ? { option: 'casts', sourceType: column.native }
      : { option: 'type', table, column: column.name };
    suggestions.push(suggestionOf(group, setting));
    for (const each of group) settled.add(each.column);
  }
  return suggestions;
}

/** For the tables that the run creates. Those that it loads into have their types already. */
export async function suggestCasts(tables: TablePlan[], planning: Planning, deadline: number): Promise<Suggestion[]> {
  const { snapshot, destination, scope } = planning;
  // A file's types were found from its values in the first place.
  const created = tables.filter(({ merge }) => !merge && !scope.listing.partial);
  const trials = await pLimit(snapshot.streams).map(created, async (plan) => {
    const some = trialsOf(plan, destination.capabilities);
    await tryOnRows(plan, some, snapshot, deadline);
    return some;
  });
  return summarise(created, trials.flat());
}
