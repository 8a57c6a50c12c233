import { createHash } from 'node:crypto';
import { type DatabaseObject, type ObjectRef, objectKey, objectRef } from '../../../../src-shared/database-objects.ts';
import type { ObjectRecord } from '../../objects/records.ts';
import type { Planning } from '../plan.ts';
import type { TablePlan } from '../types.ts';

/** Equal for two objects with the same definition. */
export function digestOf({ kind, table, sql, settings = {} }: DatabaseObject): string {
  const definition = JSON.stringify([kind, table?.name, sql, Object.entries(settings).sort()]);
  return createHash('sha256').update(definition).digest('base64url').slice(0, 22);
}

type Copied = ObjectRecord['objects'][number];

/** Reads the ledger's records of the objects that are present, on behalf of the run's owner. */
export class ObjectOwners {
  private readonly records: ObjectRecord[];
  private readonly own = new Map<string, Copied>();
  private readonly inheritable = new Set<string>();

  constructor(
    private readonly planning: Planning,
    tables: TablePlan[],
    isPresent: (object: ObjectRef) => boolean,
  ) {
    const { inventory, ownership } = planning;
    const overwritten = tables.flatMap(({ existing, merge }) => (existing && !merge ? existing : []));
    this.records = inventory.ledger
      .flatMap(({ objects = [] }) => objects)
      .map((record) => ({ ...record, objects: record.objects.filter(isPresent) }));
    for (const record of this.records) {
      if (ownership.actsFor(record)) for (const object of record.objects) this.own.set(objectKey(object), object);
      else if (ownership.losesAllTables(record, overwritten))
        for (const object of record.objects) this.inheritable.add(objectKey(object));
    }
  }

  /** What this owner's earlier runs copied, in the order in which they made it. */
  ownObjects(): ObjectRef[] {
    return [...this.own.values()].map(objectRef);
  }

  /** It is this owner's, or was copied by one whose every table this run overwrites. */
  mayReplace(object: ObjectRef): boolean {
    return this.own.has(objectKey(object)) || this.inheritable.has(objectKey(object));
  }

  /** Whether this owner last gave the object this very definition. */
  wrote(object: DatabaseObject): boolean {
    return this.own.get(objectKey(object))?.digest === digestOf(object);
  }

  /** The records after a run that writes and drops these objects. */
  recordsAfter(written: DatabaseObject[], dropped: ObjectRef[]): ObjectRecord[] {
    const { ownership } = this.planning;
    const changed = new Set([...written, ...dropped].map(objectKey));
    const rest = this.records.map((record) => ({
      ...record,
      objects: record.objects.filter((object) => !changed.has(objectKey(object))),
    }));
    const earlier = rest.filter((record) => ownership.isOwn(record) && ownership.isOfThisCopy(record));
    const objects = [
      ...earlier.flatMap((record) => record.objects),
      ...written.map((object) => ({ ...objectRef(object), digest: digestOf(object) })),
    ];
    return [...rest.filter((record) => !earlier.includes(record)), { ...ownership.owner, objects }].filter(
      (record) => record.objects.length > 0,
    );
  }
}
