/** Decides which objects other than tables a run makes, keeps, drops and leaves out. */
import {
  type DatabaseObject,
  NO_OBJECTS,
  type ObjectListing,
  type ObjectRef,
  objectKey,
  objectLabel,
  objectRef,
} from '../../../../src-shared/database-objects.ts';
import { distinctBy } from '../../../../src-shared/objects.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { listed } from '../../notes.ts';
import type { PlannedObject, RefusedObject } from '../../objects/contract.ts';
import { withUsed, withUsers, withoutObjects } from '../../objects/graph.ts';
import { leftOutNotes } from '../../objects/refused.ts';
import type { ObjectPlan } from '../../plan/objects.ts';
import { isExcludedFrom } from '../../plan/scope.ts';
import type { Planning, TablePlan } from '../../plan/types.ts';
import { hasOnUpdate, translateObjects } from '../../translator/plan-objects.ts';
import { translates } from '../../translator/translator.ts';
import { fitToCopy } from './fit.ts';
import { Standing } from './standing.ts';

/** Sorts the source's objects. `carried` are all of them, or those that the run's new tables need, less the other two. */
function chooseObjects(
  { objects, unreadable }: ObjectListing,
  tables: TablePlan[],
  { scope }: Planning,
): { carried: DatabaseObject[]; unread: RefusedObject[]; excluded: RefusedObject[] } {
  const created = new Set(tables.flatMap(({ source, merge }) => (merge ? [] : tableKey(source))));
  const isNeeded = ({ neededBy = [] }: DatabaseObject): boolean => neededBy.some((each) => created.has(tableKey(each)));
  const wanted = withUsed(scope.whole ? objects : objects.filter(isNeeded), objects);
  const used = new Set(wanted.flatMap(({ usesObjects }) => usesObjects.map(objectKey)));
  const unread = withUsers(
    unreadable.flatMap(({ reason, ...object }) =>
      scope.whole || used.has(objectKey(object)) ? { object, reason } : [],
    ),
    wanted,
  );
  const excludedKeys = new Set(scope.listing.tables.filter(isExcludedFrom(scope)).map(tableKey));
  const excluded = withUsers(
    wanted.flatMap((object) => {
      if (/view|sequence/.test(object.kind) && excludedKeys.has(tableKey(object)))
        return { object, reason: 'it is excluded' };
      const table = object.usesTables.find((each) => excludedKeys.has(tableKey(each)));
      return table ? { object, reason: `it uses "${tableLabel(table)}", which is excluded` } : [];
    }),
    wanted,
  );
  return { carried: withoutObjects(wanted, [...unread, ...excluded]), unread, excluded };
}

/** Names the objects that stay someone else's though they differ from the source's, and ours that will use those. */
function namesakeNotes(objects: DatabaseObject[], standing: Standing): Note[] {
  const differing = objects.filter((object) => standing.othersNamesake(object) && !standing.has(object));
  const keys = new Set(differing.filter(({ kind }) => kind !== 'schema').map(objectKey));
  const users = objects.filter(
    (object) => !standing.othersNamesake(object) && object.usesObjects.some((used) => keys.has(objectKey(used))),
  );
  const stays = 'Not carried, because the destination has its own of that name, which stays';
  const uses = "Using the destination's own objects in place of the source's";
  return [
    ...differing.map((object) => listed('not-carried', stays, objectLabel(object))),
    ...users.map((object) => listed('caution', uses, objectLabel(object))),
  ];
}

function plannedObjects(objects: DatabaseObject[], standing: Standing, translated: boolean): PlannedObject[] {
  return objects
    .filter((object) => !standing.othersNamesake(object))
    .map((object) => {
      const found = standing.find(object);
      // A server respells what it is given, so a translation is compared with the last one.
      const isSame = translated ? standing.owners.wrote(object) : standing.has(object);
      const action = !found || objectKey(found) !== objectKey(object) ? 'create' : isSame ? 'keep' : 'replace';
      const isEdited = action === 'replace' && found && 'sql' in found && !standing.owners.wrote(found);
      return { object, action, ...(isEdited && { isEdited }), ...(translated && { translated }) };
    });
}

/** The objects of earlier runs that the run does not carry: those that it drops, and those whose fate it cannot see. */
function sortLeftovers(
  leftovers: ObjectRef[],
  { objects, hiddenKinds }: ObjectListing,
  { unread, excluded }: Record<'unread' | 'excluded', RefusedObject[]>,
): { gone: ObjectRef[]; unknown: ObjectRef[] } {
  const keysOf = (refused: RefusedObject[]): Set<string> => new Set(refused.map(({ object }) => objectKey(object)));
  const [unreadKeys, excludedKeys, listedKeys] = [keysOf(unread), keysOf(excluded), new Set(objects.map(objectKey))];
  // What a login cannot see is unknown, not absent. What is excluded stays, as the copy of an excluded table does.
  const isUnknown = (object: ObjectRef): boolean =>
    unreadKeys.has(objectKey(object)) || (hiddenKinds.includes(object.kind) && !listedKeys.has(objectKey(object)));
  const included = leftovers.filter((object) => !excludedKeys.has(objectKey(object)));
  return { gone: included.filter((object) => !isUnknown(object)), unknown: included.filter(isUnknown) };
}

/** Undefined where the run has nothing to do with objects. `drops` are the tables that it removes. */
export async function planObjects(
  tables: TablePlan[],
  drops: TableRef[],
  planning: Planning,
): Promise<ObjectPlan | undefined> {
  const { scope, snapshot, destination, inventory, sameVendor } = planning;
  const offered = await snapshot.objects?.list();
  const hasRecords = inventory.ledger.some(({ objects }) => objects?.length);
  const needsTriggers = translates(planning) && hasOnUpdate(tables);
  if (!destination.objects || (!offered && !hasRecords && !needsTriggers)) return undefined;

  const chosen = chooseObjects(offered ?? NO_OBJECTS, tables, planning);
  const translated = sameVendor ? undefined : await translateObjects(chosen.carried, tables, planning);
  const fitted = translated ?? (await fitToCopy(chosen.carried, tables, planning));
  const looks = destination.fingerprint !== undefined && (hasRecords || fitted.objects.length > 0);
  const standing = new Standing(looks ? await destination.objects.list() : NO_OBJECTS, tables, drops, planning);
  const blocked = withUsers(
    fitted.objects.flatMap((object) => {
      const reason = standing.obstacleTo(object);
      return reason === undefined ? [] : { object, reason };
    }),
    fitted.objects,
  );
  const carried = withoutObjects(fitted.objects, blocked);
  const planned = plannedObjects(carried, standing, !sameVendor);

  const plannedKeys = new Set(planned.map(({ object }) => objectKey(object)));
  const leftovers = standing.owners.ownObjects().filter((object) => !plannedKeys.has(objectKey(object)));
  const { gone = [], unknown = [] } = scope.whole && offered ? sortLeftovers(leftovers, offered, chosen) : {};
  // An object also makes way for a table of its name, and for an object of another kind or on another table.
  const displaced = [
    ...leftovers.filter((object) => standing.isTable(object)),
    ...planned.flatMap(({ object, action }) => (action === 'create' && standing.find(object)) || []),
  ];
  const dropped = distinctBy([...gone, ...displaced], objectKey).map(objectRef);

  const records = standing.owners.recordsAfter(
    planned.map(({ object }) => object),
    dropped,
  );
  const leftOut = [...chosen.unread, ...chosen.excluded, ...fitted.refused, ...blocked];
  const stale = 'Left as last copied, because the source does not show this login what became of them';
  return {
    changes: { planned, dropped: dropped.reverse(), copied: records.flatMap(({ objects }) => objects.map(objectRef)) },
    records,
    leftOut,
    views: translated?.views,
    refusedParts: translated?.refusedParts,
    notes: [
      ...(scope.whole ? (offered?.notes ?? []) : []),
      ...leftOutNotes(leftOut),
      ...fitted.notes,
      ...namesakeNotes(carried, standing),
      ...unknown.filter((each) => !displaced.includes(each)).map((each) => listed('caution', stale, objectLabel(each))),
    ],
  };
}
