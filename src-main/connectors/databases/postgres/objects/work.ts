/**
 * Decides what the swap does to each object. The server binds objects to each other by id, so one that is made anew
 * takes all that uses it along, and one that uses a replaced table must be bound to the new one. It is pure.
 */
import {
  type DatabaseObject,
  type ObjectRef,
  objectKey,
  objectLabel,
} from '../../../../../src-shared/database-objects.ts';
import { tableKey } from '../../../../../src-shared/schema.ts';
import type { PlannedObject } from '../../../../engine/objects/contract.ts';
import { withUsed } from '../../../../engine/objects/graph.ts';
import { isBookkeeping } from '../../../kit/sql/staging.ts';
import { COMMENT } from './definitions.ts';
import { type CatalogObject, type Graph, closureOf, isTable } from './graph.ts';
import { isType, isView } from './kinds.ts';
import type { ListedObject } from './listing.ts';
import { canChangeInPlace } from './statements.ts';

export interface Goal {
  /** What the destination is to have, each after those that it uses. */
  wanted: PlannedObject[];
  dropped: ObjectRef[];
  /** Objects of earlier runs, which may be made anew as they are. */
  copied: ObjectRef[];
}

export interface Task {
  object: DatabaseObject;
  /** `change` is done in place. What has `none` still gets its comments and its state. */
  action: 'create' | 'change' | 'none';
  /** The destination's object of this name. */
  present?: ListedObject;
  /** Its definition is new, so it may give other results than `present`. */
  isChanged: boolean;
  /** It is not the source's, and only made anew as it was. The run fails rather than lose it. */
  isRestored?: boolean;
  translated?: boolean;
}

/** It is dropped before its successor is made, since it cannot be renamed, or would hold up changes to tables. */
export function isDroppedAtOnce({ kind, table }: CatalogObject, sql = ''): boolean {
  return isView({ kind }) || table !== null || kind === 'cast' || kind === 'operator' || / AS RANGE \(/.test(sql);
}

export class Work {
  readonly tasks: Task[];
  /** The objects that go, whether or not another takes their name. */
  readonly retired = new Set<CatalogObject>();
  /** The settings, comments and configuration rows that go. */
  readonly undone: ListedObject[] = [];
  /** The tables that stay and use something that is retired. */
  readonly converted = new Set<CatalogObject>();
  /** Objects that have left the source, but stay for the sake of what others built on them. */
  readonly spared: { object: ObjectRef; user: string }[] = [];
  /** Describes what uses a retired object, and cannot be made anew. */
  readonly obstacles: string[] = [];
  private readonly listed: Map<string, ListedObject>;
  private readonly byId: Map<string | undefined, ListedObject>;
  private readonly wanted: Map<string, PlannedObject>;
  private readonly leaving: Set<string>;
  private readonly copied: Set<string>;

  /** `old` are the ids of the tables and partitions that the swap sets aside. */
  constructor(
    goal: Goal,
    readonly graph: Graph,
    listed: ListedObject[],
    private readonly old: Set<number>,
  ) {
    const present = listed.filter(({ entry }) => !entry || graph.find(entry.id));
    this.listed = new Map(present.map((each) => [objectKey(each.object), each]));
    this.byId = new Map(present.map((each) => [each.entry?.id, each]));
    this.wanted = new Map(goal.wanted.map((each) => [objectKey(each.object), each]));
    this.leaving = new Set(goal.dropped.map(objectKey));
    this.copied = new Set(goal.copied.map(objectKey));

    this.spareWhatOthersUse();
    for (const [key, each] of this.listed) {
      const entry = graph.find(each.entry?.id);
      if (entry && (this.leaving.has(key) || this.mustBeRemade(each, entry))) this.retired.add(entry);
    }
    // A set's iterator also visits what is added on the way.
    for (const entry of this.retired) for (const { user } of graph.to(entry.id)) this.follow(user);
    this.undone = present.filter(
      (each) => !each.entry && this.leaving.has(objectKey(each.object)) && !this.losesParent(each),
    );
    this.tasks = [...[...this.wanted.values()].map((each) => this.taskFor(each)), ...this.restorations()];
  }

  definitionOf({ id }: CatalogObject): DatabaseObject | undefined {
    return this.byId.get(id)?.object;
  }

  /** Whether the run itself makes or drops the present object. */
  handles({ object }: ListedObject): boolean {
    return this.wanted.has(objectKey(object)) || this.leaving.has(objectKey(object));
  }

  handled(): ListedObject[] {
    return [...this.listed.values()].filter((each) => this.handles(each));
  }

  isOld(entry: CatalogObject | undefined): boolean {
    return entry !== undefined && isTable(entry) && this.old.has(entry.oid);
  }

  /** Whether something is a table that is set aside, or hangs on one. */
  goesWithTable(entry: CatalogObject | undefined): boolean {
    return this.isOld(entry) || this.isOld(this.graph.find(entry?.table));
  }

  /** A table that is neither set aside nor in staging. */
  isStaying(entry: CatalogObject): boolean {
    return isTable(entry) && !this.isOld(entry) && !isBookkeeping(entry.name);
  }

  describe(id: string): string {
    const entry = this.graph.find(id);
    const object = entry && this.definitionOf(entry);
    if (!entry) return id;
    return object?.table
      ? objectLabel(object)
      : `${entry.kind} ${entry.schema ?? ''}${entry.schema ? '.' : ''}${entry.name}`;
  }

  private keyOf(entry: CatalogObject): string {
    const object = this.definitionOf(entry);
    return object ? objectKey(object) : '';
  }

  private spareWhatOthersUse(): void {
    const isOthers = (id: string, used: CatalogObject): boolean => {
      const user = this.graph.find(id);
      if (!user) return true;
      // What hangs on a view goes with it.
      if (this.isOld(user) || isBookkeeping(user.name) || user.table === used.id) return false;
      return !this.leaving.has(this.keyOf(user)) && this.wanted.get(this.keyOf(user)) === undefined;
    };
    const displaced = new Set(
      [...this.wanted.values()].flatMap(({ object }) => (isView(object) ? tableKey(object) : [])),
    );
    for (let count = -1; count !== this.spared.length;) {
      count = this.spared.length;
      for (const key of this.leaving) {
        const { entry, object } = this.listed.get(key) ?? {};
        if (!entry || !object || (isView(object) && displaced.has(tableKey(object)))) continue;
        const user = this.graph.to(entry.id).find((each) => isOthers(each.user, entry))?.user;
        if (user === undefined) continue;
        this.leaving.delete(key);
        this.copied.add(key);
        this.spared.push({ object, user: this.describe(user) });
      }
    }
  }

  private mustBeRemade({ object }: ListedObject, entry: CatalogObject): boolean {
    const planned = this.wanted.get(objectKey(object));
    // Views and what hangs on a replaced table are otherwise carried over as they are.
    if (!planned && (!this.copied.has(objectKey(object)) || isView(entry) || this.goesWithTable(entry))) return false;
    const next = planned?.action === 'replace' ? planned.object : object;
    const bonds = this.bondsToOldTables(entry);
    if (bonds.length === 0 && next.sql === object.sql) return false;
    return !canChangeInPlace(object, next) || bonds.some(({ isByType }) => isByType);
  }

  private bondsToOldTables({ id }: CatalogObject): { isByType: boolean }[] {
    return this.graph.from(id).filter(({ used }) => this.isOld(this.graph.find(used)));
  }

  /** Settles what becomes of something that uses a retired object. */
  private follow(id: string): void {
    const user = this.graph.find(id);
    if (!user) return void this.obstacles.push(id);
    if (this.isOld(user) || isBookkeeping(user.name) || this.retired.has(user)) return;
    if (isTable(user)) return this.convert(user);
    const isOurs = this.wanted.has(this.keyOf(user)) || this.copied.has(this.keyOf(user));
    const parent = this.graph.find(user.table);
    const isCarriedOver = isView(user) || this.isOld(parent) || (parent && this.retired.has(parent));
    if ((isOurs || isType(user) || isCarriedOver) && this.definitionOf(user)) this.retired.add(user);
    else if (parent && isView(parent)) this.retired.add(parent);
    else this.obstacles.push(this.describe(id));
  }

  /** The server changes no column's type while a view, a trigger or a policy uses it. */
  private convert(table: CatalogObject): void {
    if (this.converted.has(table)) return;
    this.converted.add(table);
    for (const user of this.graph.usersOf(table)) {
      const isOurs = this.wanted.has(this.keyOf(user)) || this.copied.has(this.keyOf(user));
      if (isView(user) || (isOurs && !isTable(user))) this.retired.add(user);
    }
  }

  private losesParent({ parent }: ListedObject): boolean {
    const entry = this.graph.find(parent?.id);
    return entry !== undefined && (this.isOld(entry) || this.retired.has(entry));
  }

  private taskFor({ object: planned, action, translated, isEdited }: PlannedObject): Task {
    const present = this.listed.get(objectKey(planned));
    if (!present) return { object: planned, action: 'create', isChanged: true, translated };
    const comment = isEdited && present.object.settings?.[COMMENT];
    const replacement = comment ? { ...planned, settings: { [COMMENT]: comment, ...planned.settings } } : planned;
    const object = action === 'keep' ? { ...present.object, state: planned.state } : replacement;
    const isChanged = object.sql !== present.object.sql;
    const task = { object, present, isChanged, translated: translated && action !== 'keep' };
    const entry = this.graph.find(present.entry?.id);
    if (entry ? this.retired.has(entry) : this.losesParent(present)) return { ...task, action: 'create' };
    // A foreign key that is pointed at a new table loses its comment.
    const isLoose = entry ? this.bondsToOldTables(entry).length > 0 : object.kind === 'comment';
    return { ...task, action: isChanged || isLoose ? 'change' : 'none' };
  }

  /** For the objects that the source does not give in this run, and that must be bound to something new. */
  private restorations(): Task[] {
    const tasks = [...this.listed.values()].flatMap((present): Task[] => {
      const entry = this.graph.find(present.entry?.id);
      if (!entry || this.handles(present) || isView(entry) || this.losesParent(present)) return [];
      const task = { object: present.object, present, isChanged: false, isRestored: true };
      if (this.retired.has(entry)) return [{ ...task, action: 'create' }];
      const isLoose = this.copied.has(objectKey(present.object)) && this.bondsToOldTables(entry).length > 0;
      return isLoose ? [{ ...task, action: 'change' }] : [];
    });
    return tasks;
  }

  /** The retired objects that are dropped at once, with all that goes with them. */
  cascade(): Set<CatalogObject> {
    const first = [...this.retired].filter(
      (entry) =>
        isDroppedAtOnce(entry, this.definitionOf(entry)?.sql) &&
        (entry.kind === 'statistics' || !this.goesWithTable(entry)),
    );
    return closureOf(first, (entry) => (isTable(entry) ? [] : this.graph.usersOf(entry)));
  }
}

/** Each task comes after those whose objects it uses. */
export function inOrder(tasks: Task[]): Task[] {
  const taskOf = new Map(tasks.map((task) => [task.object, task]));
  const objects = [...taskOf.keys()];
  return withUsed(objects, objects).map((object) => taskOf.get(object) as Task);
}
