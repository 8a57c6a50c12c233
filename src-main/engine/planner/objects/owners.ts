import { type DatabaseObject, type ObjectRef, objectKey, objectRef } from '../../../../src-shared/database-objects.ts';
import { tableKey } from '../../../../src-shared/schema.ts';
import { type ObjectRecord, digestOf } from '../../objects/records.ts';
import type { Planning, TablePlan } from '../../plan/types.ts';

const NEEDED_KINDS = ['type', 'domain', 'collation', 'sequence'];

/**
 * A ledger of 0.1.0, which lists no parts, also lists none of the types and sequences that were made for its tables.
 * Those that are still as such a run would make them count as the owner's.
 */
function unrecordedNeeds(tables: TablePlan[], { ownership }: Planning): Set<string> {
  const needs = tables.flatMap(({ source, existing }) => {
    if (!existing || ownership.claimOn(existing) !== 'table' || ownership.writtenParts(existing)) return [];
    return (existing.needs ?? []).filter((need) =>
      source.needs?.some(
        (each) => tableKey(each) === tableKey(need) && (need.kind === 'sequence' || each.sql === need.sql),
      ),
    );
  });
  return new Set(needs.map(tableKey));
}

type Copied = ObjectRecord['objects'][number];

/** Reads the ledger's records of the objects that are present, on behalf of the run's owner. */
export class ObjectOwners {
  private readonly records: ObjectRecord[];
  private readonly own = new Map<string, Copied>();
  private readonly inheritable = new Set<string>();
  private readonly unrecorded: Set<string>;

  constructor(
    private readonly planning: Planning,
    tables: TablePlan[],
    isPresent: (object: ObjectRef) => boolean,
  ) {
    const { inventory, ownership } = planning;
    const overwritten = tables.flatMap(({ existing, merge }) => (existing && !merge ? existing : []));
    this.unrecorded = unrecordedNeeds(tables, planning);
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
    const key = objectKey(object);
    if (this.own.has(key) || this.inheritable.has(key)) return true;
    const schema = object.schema ?? this.planning.destination.capabilities.names.defaultSchema;
    const isRecorded = (): boolean =>
      this.records.some(({ objects }) => objects.some((each) => objectKey(each) === key));
    return (
      NEEDED_KINDS.includes(object.kind) &&
      this.unrecorded.has(tableKey({ schema, name: object.name })) &&
      !isRecorded()
    );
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
