/** Follows the uses between objects. */
import { type DatabaseObject, objectKey, objectLabel } from '../../../src-shared/database-objects.ts';
import type { RefusedObject } from './contract.ts';

/** The wanted objects and all that they use, each after those that it uses. A cycle is cut where it closes. */
export function withUsed(wanted: DatabaseObject[], all: DatabaseObject[]): DatabaseObject[] {
  const unvisited = new Map(all.map((object) => [objectKey(object), object]));
  const ordered: DatabaseObject[] = [];
  const visit = (key: string): void => {
    const object = unvisited.get(key);
    if (!object) return;
    unvisited.delete(key);
    object.usesObjects.map(objectKey).forEach(visit);
    ordered.push(object);
  };
  wanted.map(objectKey).forEach(visit);
  return ordered;
}

/** The refused objects, followed by every other one that uses them, directly or not. */
export function withUsers(refused: RefusedObject[], all: DatabaseObject[]): RefusedObject[] {
  const usersOf = new Map<string, DatabaseObject[]>();
  for (const object of all)
    for (const key of object.usesObjects.map(objectKey)) usersOf.set(key, [...(usersOf.get(key) ?? []), object]);
  const found = new Map(refused.map((each) => [objectKey(each.object), each]));
  // A map's iterator also visits what is added on the way.
  for (const [key, { object: used }] of found) {
    const reason = `it uses the ${objectLabel(used)}, which is not carried`;
    for (const object of usersOf.get(key) ?? [])
      if (!found.has(objectKey(object))) found.set(objectKey(object), { object, reason });
  }
  return [...found.values()];
}

export function withoutObjects(all: DatabaseObject[], refused: RefusedObject[]): DatabaseObject[] {
  const leftOut = new Set(refused.map(({ object }) => object));
  return all.filter((object) => !leftOut.has(object));
}
