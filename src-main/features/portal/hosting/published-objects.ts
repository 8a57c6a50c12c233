import { type DatabaseObject, type ObjectListing, objectKey } from '../../../../src-shared/database-objects.ts';
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import { mentionOf } from '../../../engine/names.ts';
import { withUsed, withUsers } from '../../../engine/objects/graph.ts';

/**
 * The objects of a DataSource that publishes only some tables, whose keys are `published`: those that use such a table
 * or that one needs, with what they use in turn. None of them names a `hidden` table or view, even in a comment.
 */
export function publishedObjects(
  { objects, unreadable, hiddenKinds }: ObjectListing,
  published: Set<string>,
  hidden: TableRef[],
): ObjectListing {
  const isPublished = (table: TableRef): boolean => published.has(tableKey(table));
  const mentions = hidden.map(({ name }) => mentionOf(name));
  const namesHidden = ({ name, sql, settings, state, usesTables }: DatabaseObject): boolean => {
    const text = [name, sql, state, ...Object.values(settings ?? {})].join(' ');
    return !usesTables.every(isPublished) || mentions.some((mention) => mention.test(text));
  };
  // A published view arrives as a table, so its definition is not needed.
  const secret = [...unreadable, ...objects.filter((object) => object.kind.endsWith('view') || namesHidden(object))];
  const withheld = withUsers(
    secret.map((object) => ({ object, reason: '' })),
    objects,
  );
  const withheldKeys = new Set(withheld.map(({ object }) => objectKey(object)));
  const open = objects
    .filter((object) => !withheldKeys.has(objectKey(object)))
    .map((object) => ({ ...object, neededBy: object.neededBy?.filter(isPublished) }));
  const related = open.filter(({ usesTables, neededBy = [] }) => usesTables.length + neededBy.length > 0);
  return { objects: withUsed(related, open), unreadable: [], hiddenKinds };
}

/** Keeps back the names of the publisher's accounts, and that of its database unless the code itself has it. */
export function withoutOrigin({ runsAs, database, ...object }: DatabaseObject): DatabaseObject {
  const isNamed = database && mentionOf(database.name).test(object.sql);
  return { ...object, runsAs: runsAs && 'publisher@portal.invalid', database: isNamed ? database : undefined };
}
