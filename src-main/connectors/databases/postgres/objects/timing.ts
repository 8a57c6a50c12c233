/** Which objects can be made only once the new tables have their names. */
import { type DatabaseObject, objectKey } from '../../../../../src-shared/database-objects.ts';
import { groupBy } from '../../../kit/sql/group.ts';
import { closureOf } from './graph.ts';
import { isRoutine, isView } from './kinds.ts';
import { mentionsOf } from './mentions.ts';

/** Some objects, and those among `all` that use them, directly or not. With `byMention`, a routine's body counts. */
export function withTheirUsers(
  some: DatabaseObject[],
  all: DatabaseObject[],
  byMention: boolean = false,
): Set<DatabaseObject> {
  const uses = all.flatMap((user) => user.usesObjects.map((used) => ({ user, used: objectKey(used) })));
  const usesOf = groupBy(uses, ({ used }) => used);
  const routines = byMention ? all.filter(isRoutine).map((user) => ({ user, mentions: mentionsOf(user) })) : [];
  return closureOf(some, (object) =>
    [...usesOf(objectKey(object)), ...routines.filter(({ mentions }) => !object.table && mentions(object.name))].map(
      ({ user }) => user,
    ),
  );
}

/** The objects that are bound to a table or a view. */
export function lateObjects(all: DatabaseObject[]): Set<DatabaseObject> {
  return withTheirUsers(
    all.filter((object) => object.usesTables.length > 0 || object.table !== undefined || isView(object)),
    all,
  );
}

/** Those, and the routines that may read one of some tables when they run. */
export function tableReaders(all: DatabaseObject[], tables: string[]): Set<DatabaseObject> {
  const readers = all.filter((object) => isRoutine(object) && tables.some(mentionsOf(object)));
  return withTheirUsers([...lateObjects(all), ...readers], all, true);
}
