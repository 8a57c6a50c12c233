/** Decides which translated views go live. */
import { type ObjectRef, objectKey, objectLabel, objectRef } from '../../../src-shared/database-objects.ts';
import type { LeftOut } from '../../../src-shared/left-out.ts';
import type { Note } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { counted } from '../../../src-shared/wording.ts';
import { leftOutNotes } from '../objects/refused.ts';
import type { ObjectPlan } from '../plan/objects.ts';
import { type Running, type TablePlan, actionOf } from '../plan/types.ts';
import { type ViewTranslation, cautionNotes } from '../translation/types.ts';
import { PlannedCopies } from './copies.ts';
import { DEFAULT_PROOF_SECONDS, disproof } from './proof.ts';

/** All of a run's views together get this many times as long as one. */
const ALL_VIEWS_TIMES = 20;

export interface ProvedViews {
  objects?: ObjectPlan;
  /** The labels of the views that were proved. */
  translated: string[];
  leftOut: LeftOut[];
  notes: Note[];
}

/** The plan without some objects. An earlier copy of one goes too, since nothing vouches for it any more. */
function without(plan: ObjectPlan, keys: Set<string>): ObjectPlan {
  const stays = (object: ObjectRef): boolean => !keys.has(objectKey(object));
  const { planned, dropped, copied } = plan.changes;
  const present = planned.flatMap(({ object, action }) =>
    stays(object) || action === 'create' ? [] : objectRef(object),
  );
  return {
    ...plan,
    changes: {
      planned: planned.filter(({ object }) => stays(object)),
      dropped: [...present.reverse(), ...dropped],
      copied: copied.filter(stays),
    },
    records: plan.records
      .map((record) => ({ ...record, objects: record.objects.filter(stays) }))
      .filter(({ objects }) => objects.length > 0),
  };
}

/** `tables` are the plans by which the tables were staged. */
export async function proveViews(
  plan: ObjectPlan | undefined,
  tables: TablePlan[],
  running: Running,
  say: (message: string) => void,
): Promise<ProvedViews> {
  const result: ProvedViews = { objects: plan, translated: [], leftOut: [], notes: [] };
  if (!plan?.views?.length) return result;
  const planned = new Map(plan.changes.planned.map(({ object }) => [objectKey(object), object]));
  const [copies, failed] = [new PlannedCopies(tables, plan.views), new Map<string, ObjectRef>()];
  const seconds = running.transfer.proofTimeoutSeconds ?? DEFAULT_PROOF_SECONDS;
  const end = Date.now() + ALL_VIEWS_TIMES * seconds * 1000;
  // A run that only brings tables up to date does not read them again for the views that it leaves as they are.
  const needsProof = ({ wasProved, probe }: ViewTranslation): boolean =>
    !wasProved ||
    ('tables' in probe && probe.tables.every((table) => ['create', 'replace'].includes(actionOf(copies.table(table)))));
  const proved = plan.views.filter(needsProof).length;
  if (proved > 0) say(`Proving ${counted(proved, 'translated view')}.`);

  for (const view of plan.views) {
    const object = planned.get(objectKey({ kind: 'view', ...view.target }));
    const source = { kind: 'view', ...view.source };
    if (!object) continue;
    const base = object.usesObjects.find((used) => failed.has(objectKey(used)) || !planned.has(objectKey(used)));
    let reason = base && `it uses the view "${tableLabel(failed.get(objectKey(base)) ?? base)}", which is not carried`;
    if (needsProof(view) && Date.now() > end)
      reason ??= `the other views' proofs took all of ${counted(Math.ceil(ALL_VIEWS_TIMES * seconds), 'second')}`;
    if (needsProof(view)) reason ??= await disproof(view, copies, running, seconds);
    if (reason === undefined) {
      if (needsProof(view)) result.translated.push(objectLabel(source));
      result.notes.push(...cautionNotes(view, objectLabel(source)));
      continue;
    }
    failed.set(objectKey(object), source);
    result.leftOut.push({ label: objectLabel(source), reason, sql: view.sql });
    result.notes.push(...leftOutNotes([{ object: source, reason }]));
  }
  return { ...result, objects: without(plan, new Set(failed.keys())) };
}
