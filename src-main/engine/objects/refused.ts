import { type ObjectRef, objectKey, objectLabel } from '../../../src-shared/database-objects.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { Ledger } from '../ledger.ts';
import { listed } from '../notes.ts';
import type { ObjectChanges, RefusedObject } from './contract.ts';

export function leftOutNotes(leftOut: RefusedObject[]): Note[] {
  return leftOut.map(({ object, reason }) => ({
    ...listed('not-carried', `Not carried, because ${reason.replace(/\.$/, '')}`, objectLabel(object)),
    object: objectLabel(object),
  }));
}

/**
 * The ledger without the new objects that the destination refused, so that one which someone else makes under such a
 * name is theirs. An object whose replacement was refused keeps its owner.
 */
export function withoutRefused(
  { ledger, objects }: { ledger: Ledger; objects?: ObjectChanges },
  refused: RefusedObject[],
): { ledger: Ledger; notes: Note[] } {
  const created = new Set(
    objects?.planned.flatMap(({ object, action }) => (action === 'create' ? objectKey(object) : [])),
  );
  const missing = new Set(refused.map(({ object }) => objectKey(object)).filter((key) => created.has(key)));
  const isMade = (object: ObjectRef): boolean => !missing.has(objectKey(object));
  return {
    ledger: ledger.map((entry) => ({
      ...entry,
      objects: entry.objects?.map((record) => ({ ...record, objects: record.objects.filter(isMade) })),
    })),
    notes: leftOutNotes(refused),
  };
}
