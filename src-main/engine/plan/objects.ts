/** The plan for objects other than tables, and what is made from it. */
import { type ObjectRef, objectLabel } from '../../../src-shared/database-objects.ts';
import type { Effect } from '../../../src-shared/effects.ts';
import type { Note, ObjectReport } from '../../../src-shared/report.ts';
import { tableKey, tableLabel } from '../../../src-shared/schema.ts';
import type { Ledger } from '../ledger.ts';
import type { ObjectChanges, RefusedObject } from '../objects/contract.ts';
import type { ObjectRecord } from '../objects/records.ts';
import type { RefusedPart, ViewTranslation } from '../translation/types.ts';

export interface ObjectPlan {
  changes: ObjectChanges;
  /** Every owner's, as the ledger has them after the run. */
  records: ObjectRecord[];
  leftOut: RefusedObject[];
  /** Across vendors: the views to prove before the commit, and the ON UPDATE clauses that get no trigger. */
  views?: ViewTranslation[];
  refusedParts?: RefusedPart[];
  notes: Note[];
}

/** The `tableKey` of each source table whose indexes, formulas or types use an object that gets a new definition. */
export function tablesOfChangedObjects(plan?: ObjectPlan): Set<string> {
  const changed =
    plan?.changes.planned.filter(
      ({ action, object: { kind } }) => action !== 'keep' && kind !== 'schema' && kind !== 'sequence',
    ) ?? [];
  return new Set(changed.flatMap(({ object }) => object.neededBy ?? []).map(tableKey));
}

export function objectEffects(plan?: ObjectPlan): Effect[] {
  const { planned = [], dropped = [] } = plan?.changes ?? {};
  const effect = (kind: Effect['kind'], object: ObjectRef): Effect => ({
    kind,
    table: tableLabel(object.table ?? object),
    object: objectLabel(object),
  });
  return [
    ...planned.flatMap(({ object, action }) => (action === 'replace' ? effect('overwrite-object', object) : [])),
    ...dropped.map((object) => effect('remove-object', object)),
  ];
}

/** For a plan or a result. `notes` are the commit's, which name the objects that the destination refused. */
export function reportObjects(plan?: ObjectPlan, notes: Note[] = []): { objects?: ObjectReport[] } {
  const { planned = [], dropped = [] } = plan?.changes ?? {};
  const refused = new Set(notes.map(({ object }) => object));
  const objects = [...planned, ...dropped.map((object) => ({ object, action: 'remove' as const }))]
    .map(({ object, action }) => ({ kind: object.kind, label: objectLabel(object), action }))
    .filter(({ label }) => !refused.has(label));
  return objects.length > 0 ? { objects } : {};
}

/** The ledger with the plan's records in place of the earlier ones. */
export function withObjectRecords(ledger: Ledger, plan?: ObjectPlan): Ledger {
  if (!plan) return ledger;
  const records = plan.records.length > 0 ? plan.records : undefined;
  return ledger.map((entry, at) => ({ ...entry, objects: at === 0 ? records : undefined }));
}
