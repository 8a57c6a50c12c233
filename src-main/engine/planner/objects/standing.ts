import {
  type DatabaseObject,
  type ObjectListing,
  type ObjectRef,
  objectKey,
} from '../../../../src-shared/database-objects.ts';
import { type TableRef, tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { digestOf } from '../../objects/records.ts';
import type { Planning, TablePlan } from '../../plan/types.ts';
import { ObjectOwners } from './owners.ts';

/** The destination's objects as they stand, and the names that tables will have after the run. */
export class Standing {
  readonly identity: (object: ObjectRef) => string;
  readonly owners: ObjectOwners;
  private readonly present: Map<string, DatabaseObject | ObjectRef>;
  private readonly tables: Set<string>;
  private readonly othersTables: Set<string>;

  constructor(
    { objects, unreadable, hiddenKinds }: ObjectListing,
    tables: TablePlan[],
    drops: TableRef[],
    planning: Planning,
  ) {
    const { destination, inventory, ownership } = planning;
    this.identity = (object): string => destination.objects?.identity?.(object) ?? objectKey(object);
    this.present = new Map([...unreadable, ...objects].map((object) => [this.identity(object), object]));
    const isPresent = (object: ObjectRef): boolean =>
      this.find(object)?.kind === object.kind || hiddenKinds.includes(object.kind);
    this.owners = new ObjectOwners(planning, tables, isPresent);
    const dropped = new Set(drops.map(tableKey));
    const staying = inventory.tables.filter((table) => !dropped.has(tableKey(table)));
    this.tables = new Set([...staying, ...tables.map(({ target }) => target)].map((table) => this.asTable(table)));
    this.othersTables = new Set(
      tables.flatMap(({ existing, merge }) =>
        existing && merge && ownership.claimOn(existing) !== 'table' ? this.asTable(existing) : [],
      ),
    );
  }

  /** The object that has this one's name now. */
  find(object: ObjectRef): DatabaseObject | ObjectRef | undefined {
    return this.present.get(this.identity(object));
  }

  /** Whether the destination has this very definition already. */
  has(object: DatabaseObject): boolean {
    const found = this.find(object);
    return found !== undefined && 'sql' in found && digestOf(found) === digestOf(object);
  }

  isTable(object: ObjectRef): boolean {
    return this.tables.has(this.identity(object));
  }

  /** The object of this one's name that the run may not touch. */
  othersNamesake(object: ObjectRef): ObjectRef | undefined {
    const found = this.find(object);
    return found && !this.owners.mayReplace(found) ? found : undefined;
  }

  /** Why the destination has no place for an object, if it has none. */
  obstacleTo(object: DatabaseObject): string | undefined {
    if (this.isTable(object)) return 'a table of the destination has that name';
    const namesake = this.othersNamesake(object);
    if (namesake)
      return namesake.kind === object.kind ? undefined : `the destination has a ${namesake.kind} of that name`;
    const { table, usesObjects } = object;
    if (!table) return undefined;
    const hangsOnView = usesObjects.find((used) => !used.table && tableKey(used) === tableKey(table));
    const isOthers = hangsOnView ? this.othersNamesake(hangsOnView) : this.othersTables.has(this.asTable(table));
    return isOthers ? `this transfer did not create "${tableLabel(table)}"` : undefined;
  }

  private asTable({ schema, name }: TableRef): string {
    return this.identity({ kind: 'table', schema, name });
  }
}
