/** The middle of the swap, in which the new tables take the names of the old ones. */
import { type Table, tableKey } from '../../../../src-shared/schema.ts';
import type { Attachment } from './attachments.ts';
import type { Dependents } from './dependents.ts';
import type { Finishing } from './finishing.ts';
import { isView } from './objects/kinds.ts';
import type { ObjectSwap } from './objects/swap.ts';
import { renameTables } from './renaming.ts';
import { restorable } from './restorable.ts';

interface Exchange {
  commit: Parameters<typeof renameTables>[0];
  /** The tables and partitions that are set aside, and those of them that have a successor. */
  old: number[];
  replaced: [number, Table][];
  dependents: Dependents;
  objects: ObjectSwap;
  finishing: Finishing;
}

/** Renames the tables, and makes the objects and tables that use them. Gives the keys of the parts that have their names. */
export async function exchangeTables({
  commit,
  old,
  replaced,
  dependents,
  objects,
  finishing,
}: Exchange): Promise<Set<string>> {
  const made = objects.making.tasks.filter(({ action }) => action === 'create').map(({ object }) => object);
  const needsParts = new Set([
    ...replaced.flatMap(([oid, table]) =>
      dependents.attachmentsOf(oid).some(({ part }) => part !== null) ? tableKey(table) : [],
    ),
    ...made.flatMap(({ table, usesTables }) => [table ?? [], usesTables].flat().map(tableKey)),
  ]);
  // A partition's defaults name its table's sequences.
  const renamed = finishing.built().map((each) => ({
    ...each,
    isUrgent: each.staged.root.isPartitioned || needsParts.has(tableKey(each.member.table)),
  }));
  const claimed = [...finishing.laterNames(), ...made.filter((object) => object.kind === 'sequence' || isView(object))];
  const named = await renameTables(commit, new Set(old), renamed, claimed);
  for (;;) {
    await objects.making.makeStandalone();
    const built = await finishing.buildLate();
    if (built.length === 0) break;
    const more = finishing.built(built).map((each) => ({ ...each, isUrgent: true }));
    for (const key of await renameTables(commit, new Set(), more, claimed)) named.add(key);
  }
  finishing.refuseUnbuilt(objects.making.refusalsSoFar());
  return named;
}

/** Gives the new tables and views what others had hung on the old. */
export async function restoreAttachments(
  { replaced, dependents, objects, finishing }: Exchange,
  named: Set<string>,
): Promise<void> {
  const others = (oid: number): Attachment[] => dependents.attachmentsOf(oid).filter((each) => !objects.follows(each));
  const ofTables = replaced.flatMap(([oid, table]) => {
    const { schema, columns, checks, foreignKeys } = table;
    const hasPart = (name: string): boolean =>
      named.has(tableKey({ schema, name })) ||
      finishing.hasIndex(table, name) ||
      [...checks, ...foreignKeys].some((each) => each.name === name);
    return others(oid)
      .filter(({ column }) => column === null || columns.some(({ name }) => name === column))
      .filter(({ part, needsPart }) => part === null || needsPart || hasPart(part));
  });
  const ofViews = objects
    .remadeViews()
    .flatMap(({ oid, hasColumn }) => others(oid).filter(({ column }) => column === null || hasColumn(column)));
  const statements = [...ofTables, ...ofViews].map(({ sql }) => restorable(sql));
  await dependents.restore('grant, trigger, policy, statistics or other setting', statements);
}
