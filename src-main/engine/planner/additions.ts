/** A snapshot gives a table the source's structure, and with it whatever users have added to the copy. */
import type { Note } from '../../../src-shared/report.ts';
import { type Table, type TableRef, tableKey, tableLabel } from '../../../src-shared/schema.ts';
import { LEDGER_TABLE, type PartRecord } from '../ledger.ts';
import { lossError } from '../lost-additions.ts';
import { mentionOf } from '../names.ts';
import { listed } from '../notes.ts';
import { type Part, partId, partsOf, recordOf, subjectOf } from '../parts.ts';
import { columnShapes } from '../plan/shapes.ts';
import type { Planning, TablePlan } from '../plan/types.ts';
import { narrowVerbatim, storageRecord } from './verbatim.ts';

/** The parts that are known to have come from the source. Unless it `isComplete`, others may have too. */
interface Origins {
  record: PartRecord;
  isComplete: boolean;
}

/** No vendor cuts a comment shorter than this. */
const SHORTEST_CUT = 60;

/** A destination may cut a comment short, trim it, or replace the characters that its catalog lacks. */
function isStoredFormOf(stored: string, written: string): boolean {
  const plain = (text: string): string => text.replace(/[\0?\ud800-\udfff\ufffd]/g, '').trimEnd();
  return (
    plain(stored) === plain(written) || (stored.length >= SHORTEST_CUT && plain(written).startsWith(plain(stored)))
  );
}

/** A new table's parts, under each name that they may end up with. */
function plannedParts(target: Table, { destination }: Planning): Part[] {
  return partsOf(target).flatMap((part) => [
    part,
    { ...part, name: destination.additions?.aliasOf?.(part) ?? part.name },
  ]);
}

/** The parts of the existing table that the source does not account for. */
function addedParts(
  { target }: TablePlan,
  existing: Table,
  { record, isComplete }: Origins,
  planning: Planning,
): Part[] {
  const rules = planning.destination.additions;
  const implied = new Set(rules?.impliedParts?.(existing).map(partId));
  const planned = plannedParts(target, planning);
  const plannedById = new Map(planned.map((part) => [partId(part), part]));
  return partsOf(existing).filter((part) => {
    const { kind, name, text, meaning } = part;
    const id = partId(part);
    const [recorded, namesake] = [record[id], plannedById.get(id)];
    if (
      implied.has(id) ||
      (kind === 'options' && !rules?.keepsOptions) ||
      (kind === 'index' && name.startsWith(LEDGER_TABLE))
    )
      return false;
    if (text !== undefined) {
      const isFromSource = [recorded, namesake?.text].some(
        (each) => each && (kind === 'comment' ? isStoredFormOf(text, each) : text === each),
      );
      return !isFromSource && (isComplete || !namesake);
    }
    // An index may have stood in for a foreign key that was refused. A server names a check that has no name.
    if (kind === 'index' && partId({ kind: 'foreign-key', name }) in record) return false;
    if (recorded !== undefined || (kind === 'check' && planned.some((each) => each.meaning === meaning))) return false;
    const rival = kind === 'primary-key' ? planned.find((each) => each.kind === kind) : namesake;
    if (!rival) return true;
    if (!isComplete || (rival === namesake && rival.meaning === meaning)) return false;
    throw lossError(part, existing, `The source now has another ${kind === 'primary-key' ? 'one' : 'of that name'}.`);
  });
}

function keepParts(plan: TablePlan, existing: Table, origins: Origins, planning: Planning, drops: Set<string>): Note[] {
  const { target, chosen } = plan;
  const staying = new Set(target.columns.map(({ name }) => name));
  const leaving = existing.columns.map(({ name }) => name).filter((name) => !staying.has(name));
  const written = planning.ownership.writtenColumns(existing);
  const shapes = columnShapes(chosen, plan.source);
  const takesNull = (name: string): boolean =>
    plan.columns.some(
      ({ from, to, onMisfit }) => to.name === name && (onMisfit === 'null' || shapes.get(from)?.nullable),
    );
  const note = (kind: Note['kind'], heading: string, part: Part): Note =>
    listed(
      kind,
      heading,
      `${subjectOf(part).replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase())} of "${tableLabel(target)}"`,
      chosen.label,
    );

  return addedParts(plan, existing, origins, planning).flatMap((part) => {
    const { kind, name, column, columns = [], sql = '', unvalidated } = part;
    if ((column !== undefined && !staying.has(column)) || (kind === 'not-null' && takesNull(name))) return [];
    const missing = leaving.filter((each) => columns.includes(each) || mentionOf(each).test(sql));
    const parent = kind === 'foreign-key' ? existing.foreignKeys.find((key) => key.name === name)?.parent : undefined;
    const lostParent = parent && drops.has(tableKey(parent)) ? tableLabel(parent) : undefined;
    const gone = missing[0] ?? lostParent;
    if (gone !== undefined) {
      // The loss of a column that users added takes a permission of its own.
      if (origins.isComplete && missing.every((each) => written.includes(each)))
        throw lossError(part, existing, `It uses "${gone}", which is no longer copied.`);
      return note('not-carried', 'What the copy had on columns or tables that are gone goes with them', part);
    }
    if (!part.addTo) throw lossError(part, existing, 'A new table cannot be given it.');
    part.addTo(target);
    (plan.additions ??= []).push({ kind, name, unvalidated });
    return note('caution', 'The copy keeps what the source does not have', part);
  });
}

/** Notes what each new table gets from the source, and then gives it what users added to the table that it replaces. */
export async function keepAdditions(tables: TablePlan[], dropped: TableRef[], planning: Planning): Promise<Note[]> {
  const { destination, ownership } = planning;
  if (!destination.additions) return [];
  const created = tables.filter(({ merge }) => !merge);
  for (const plan of created)
    plan.parts = { ...recordOf(plannedParts(plan.target, planning)), ...storageRecord(plan.target) };

  const replaced = created.flatMap((plan) =>
    plan.existing && !plan.isUnowned ? { plan, existing: plan.existing } : [],
  );
  const unrecorded = replaced.map(({ existing }) => existing).filter((table) => !ownership.writtenParts(table));
  const evidence = unrecorded.length > 0 ? await destination.additions.originalParts?.(unrecorded) : undefined;
  const drops = new Set(dropped.map(tableKey));
  return replaced.flatMap(({ plan, existing }) => {
    const written = ownership.writtenParts(existing);
    const original = new Set(written ? [] : evidence?.(existing).map(partId));
    const record = written ?? recordOf(partsOf(existing).filter((part) => original.has(partId(part))));
    const notes = keepParts(plan, existing, { record, isComplete: written !== undefined }, planning, drops);
    return [...notes, ...narrowVerbatim(plan)];
  });
}
