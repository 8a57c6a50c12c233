import type { Database } from 'better-sqlite3';
import { type DatabaseObject, type ObjectRef, objectKey } from '../../../../../src-shared/database-objects.ts';
import { toFailure } from '../../../../../src-shared/errors.ts';
import type { ObjectChanges, RefusedObject } from '../../../../engine/objects/contract.ts';
import { withUsed, withUsers } from '../../../../engine/objects/graph.ts';
import { Catalog } from '../catalog.ts';
import { resultCode } from '../connection.ts';
import { inSchema } from '../ddl.ts';
import { dialect } from '../dialect.ts';
import { keepsIndexOnly } from '../triggers.ts';
import { contentOf } from '../virtual.ts';
import { rebuildIndex, writeIndex } from './full-text.ts';
import { VIRTUAL_TABLE, listObjects, objectIdentity } from './list.ts';

const fold = (name: string): string => name.toLowerCase();

/** The tables whose rows a commit changes, by their lower-case names. */
export interface Touched {
  replaced: Set<string>;
  merged: Set<string>;
}

/** Makes, replaces and drops objects within the commit's transaction: `setAside` before the tables change, `make` after. */
export class ObjectSwap {
  readonly refused: RefusedObject[] = [];
  private readonly present: DatabaseObject[];
  private readonly wanted: DatabaseObject[];
  /** The triggers that someone else put on the views that are replaced. SQLite drops them with their view. */
  private readonly borrowed: DatabaseObject[];

  constructor(
    private readonly db: Database,
    private readonly changes: ObjectChanges,
  ) {
    const { planned, dropped } = changes;
    this.present = listObjects(new Catalog(db));
    const objects = planned.map(({ object }) => object);
    const changed = new Set(planned.flatMap(({ object, action }) => (action !== 'keep' || object.state ? object : [])));
    const views = new Set([...changed].flatMap(({ table, name }) => (table ? [] : fold(name))));
    const keys = new Set([...objects, ...dropped].map(objectKey));
    const kept = new Set(objects.filter((object) => !changed.has(object)).map(objectKey));
    const orderOn = (table: string, all: DatabaseObject[]): string =>
      all.flatMap((each) => (each.table?.name === table ? each.name : [])).join('\0');
    const presentKept = this.present.filter((object) => kept.has(objectKey(object)));
    // A table's triggers are made again together, so that they fire in the source's order.
    this.wanted = objects.filter((object) => {
      const table = object.table?.name;
      if (table === undefined) return changed.has(object);
      return views.has(fold(table)) || orderOn(table, objects) !== orderOn(table, presentKept);
    });
    this.borrowed = this.present.filter(
      (object) => object.table && views.has(fold(object.table.name)) && !keys.has(objectKey(object)),
    );
  }

  setAside(): void {
    const created = new Set(this.changes.planned.flatMap(({ object, action }) => (action === 'create' ? object : [])));
    const replaced = this.wanted.filter((object) => !created.has(object));
    for (const object of [...this.changes.dropped, ...replaced.toReversed()]) this.drop(object);
  }

  make(touched: Touched): void {
    const { db, wanted } = this;
    const leftOut = new Set<string>();
    for (const object of [...wanted, ...this.borrowed]) {
      if (leftOut.has(objectKey(object))) continue;
      const reason = this.attempt(() => {
        db.prepare(inSchema(object.sql, 'main')).run();
        if (object.state) writeIndex(db, object.name, object.state);
        else if (contentOf(object.sql)) rebuildIndex(db, object.name);
      });
      for (const each of reason === undefined ? [] : withUsers([{ object, reason }], wanted)) {
        leftOut.add(objectKey(each.object));
        this.refused.push(each);
      }
    }
    for (const { name } of this.staleIndexes(touched)) rebuildIndex(db, name);
  }

  /** The copied indexes of rows that have changed, unless a trigger has kept them in step. */
  private staleIndexes({ replaced, merged }: Touched): DatabaseObject[] {
    const { present, changes } = this;
    const remade = new Set([...this.wanted, ...changes.dropped].map(objectIdentity));
    const copied = new Set(changes.copied.map(objectIdentity));
    const catalog = new Catalog(this.db);
    const isInStep = (index: DatabaseObject, table: string): boolean => {
      const triggers = present.filter(
        (each) => each.table?.name === table && each.usesObjects.some(({ name }) => name === index.name),
      );
      const hasFired = (trigger: DatabaseObject): boolean =>
        !remade.has(objectIdentity(trigger)) && keepsIndexOnly(catalog, trigger.sql);
      return triggers.length > 0 && triggers.every(hasFired);
    };
    return present
      .filter((each) => contentOf(each.sql) && copied.has(objectIdentity(each)) && !remade.has(objectIdentity(each)))
      .filter((index) => {
        const tables = withUsed([index], present).flatMap(({ usesTables }) => usesTables.map(({ name }) => name));
        return (
          tables.every((name) => catalog.find(name)) &&
          tables.some((name) => replaced.has(fold(name)) || (merged.has(fold(name)) && !isInStep(index, name)))
        );
      });
  }

  private drop({ kind, name }: ObjectRef): void {
    this.db.exec(
      `DROP ${kind === VIRTUAL_TABLE ? 'TABLE' : kind === 'view' ? 'VIEW' : 'TRIGGER'} IF EXISTS ${dialect.table({ name })}`,
    );
  }

  /** Gives the reason if SQLite refuses the work, of which nothing then remains. */
  private attempt(work: () => void): string | undefined {
    const { db } = this;
    db.exec('SAVEPOINT object');
    try {
      work();
      db.exec('RELEASE object');
      return undefined;
    } catch (error) {
      // The driver throws a RangeError for more than one statement.
      if (!resultCode(error).startsWith('ERROR') && !(error instanceof RangeError)) throw error;
      db.exec('ROLLBACK TO object; RELEASE object');
      return `SQLite says: ${toFailure(error).message}`;
    }
  }
}
