/** What a run destroys in the destination. The plan, a refusal, the question to the user and the result all show this list. */
import { z } from 'zod';
import { groupedByKey } from './objects.ts';
import { nameList } from './wording.ts';

/** The options of a transfer by which the user allows what a run may not do unasked. */
export const permissions = ['replaceExisting', 'removeOthers', 'dropColumns', 'allowEmpty'] as const;
export type Permission = (typeof permissions)[number];

export const effectSchema = z.strictObject({
  /**
   * - `overwrite`: a new table takes its place.
   * - `remove`: it is dropped.
   * - `delete-rows`: its rows in `range` are deleted before the load, or all of them.
   * - `update-rows`: its rows that have the key of a loaded row are overwritten.
   * - `sync-rows`: its rows that differ from the source's are overwritten, or deleted.
   * - `lose-columns`: the values in `columns` are gone after the run.
   * - `empty`: it ends up without rows, because the whole source has none.
   * - `overwrite-object`, `remove-object`: an `object` that an earlier run copied gets the source's new definition, or is dropped.
   */
  kind: z.enum([
    'overwrite',
    'remove',
    'delete-rows',
    'update-rows',
    'sync-rows',
    'lose-columns',
    'empty',
    'overwrite-object',
    'remove-object',
  ]),
  /** The destination table's label. For an object: its own name, or that of the table that it hangs on. */
  table: z.string(),
  /** Such as `view "sales"`. */
  object: z.string().optional(),
  columns: z.array(z.string()).optional(),
  /** Such as `day >= 2025-01-01 and day < 2025-02-01`. */
  range: z.string().optional(),
  /** Views that use the table, or the lost columns, and cannot outlive them go too. */
  withViews: z.boolean().optional(),
  /** Absent where the run needs no permission, as when it refreshes its own copy. */
  needs: z.enum(permissions).optional(),
});
export type Effect = z.infer<typeof effectSchema>;

const OUTCOMES: Record<Effect['kind'], (effect: Effect) => string> = {
  overwrite: ({ table }) => `"${table}" is overwritten`,
  remove: ({ table }) => `"${table}" is removed`,
  'delete-rows': ({ table, range }) =>
    range ? `The rows of "${table}" with ${range} are replaced` : `All rows of "${table}" are replaced`,
  'update-rows': ({ table }) => `Rows of "${table}" that have the key of a loaded row are overwritten`,
  'sync-rows': ({ table }) => `Rows of "${table}" that differ from the source are overwritten or deleted`,
  'lose-columns': ({ table, columns = [] }) =>
    `"${table}" loses the values of ${columns.map((name) => `"${name}"`).join(', ')}`,
  empty: ({ table }) => `"${table}" loses all its rows`,
  'overwrite-object': ({ object }) => `The ${object} is replaced`,
  'remove-object': ({ object }) => `The ${object} is removed`,
};

const REASONS: Record<Permission, string> = {
  replaceExisting: 'this transfer did not write it',
  removeOthers: 'it is no part of this transfer',
  dropColumns: 'they did not come from the source',
  allowEmpty: 'every table of the source is empty',
};

/** One sentence, with the reason why the effect needs a permission if it does. */
export function describeEffect(effect: Effect): string {
  const views = effect.withViews ? ', and views that depend on it may go too' : '';
  return `${OUTCOMES[effect.kind](effect)}${effect.needs ? ` (${REASONS[effect.needs]})` : ''}${views}.`;
}

const MOST_OF_A_KIND = 20;

/**
 * The effects for a list. Where a kind has many routine ones, as when a run refreshes its own copy, the first stands for
 * them all, and `likewise` is a sentence about the others.
 */
export function summariseEffects(
  effects: Effect[],
  isRoutine = ({ needs }: Effect): boolean => !needs,
): { effect: Effect; likewise: string }[] {
  const keyOf = (effect: Effect): string | Effect =>
    isRoutine(effect) && !/^(remove|lose)/.test(effect.kind)
      ? `${effect.kind} ${effect.needs} ${effect.range}`
      : effect;
  const alike = groupedByKey(effects, keyOf);
  return effects.flatMap((effect) => {
    const group = alike.get(keyOf(effect)) ?? [];
    if (group.length <= MOST_OF_A_KIND) return { effect, likewise: '' };
    if (effect !== group[0]) return [];
    const others = group.slice(1).map(({ table }) => table);
    return { effect, likewise: ` The same goes for ${nameList(others, 5)}.` };
  });
}

export type Permissions = Partial<Record<Permission, boolean>>;

/** The range is left out, since a period moves on between the question and the answer. */
const identityOf = ({ kind, table, columns, needs }: Effect): string => JSON.stringify([kind, table, columns, needs]);

/**
 * The effects that stop a run. A user who was shown a list has agreed to that list alone, so `confirmed` takes the
 * place of the transfer's permissions.
 */
export function unpermitted(effects: Effect[], granted: Permissions, confirmed?: Effect[]): Effect[] {
  const agreed = confirmed && new Set(confirmed.map(identityOf));
  const allowed = { ...granted, replaceExisting: Boolean(granted.replaceExisting) || granted.removeOthers };
  return effects.filter((effect) => effect.needs && !(agreed ? agreed.has(identityOf(effect)) : allowed[effect.needs]));
}
