/** Checks the types that the user's rules name. A run needs no such check, since the destination refuses its table. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Note } from '../../../src-shared/report.ts';
import { columnOf } from '../../../src-shared/wording.ts';
import type { Destination } from '../destination.ts';
import { mentionOf } from '../names.ts';
import type { Plan } from '../plan/types.ts';

/** Throws for a type that the destination lacks. Where that cannot be asked, an unusual type gets a note. */
export async function checkGivenTypes({ tables, objects }: Plan, destination: Destination): Promise<Note[]> {
  const { capabilities, product } = destination;
  const made = [
    ...(objects?.changes.planned.map(({ object }) => object) ?? []),
    ...tables.flatMap(({ target }) => target.needs ?? []),
  ];
  const mayBeMade = (type: string): boolean =>
    made.some(({ kind, name }) => kind === 'extension' || mentionOf(name).test(type));
  const notes: Note[] = [];
  const seen = new Set<string>();
  for (const { chosen, columns } of tables.filter(({ merge }) => !merge)) {
    for (const { from, to, isRetyped } of columns) {
      const { native } = to;
      if (!isRetyped || seen.has(native) || mayBeMade(native)) continue;
      seen.add(native);
      const subject = `"${native}", which is given for ${columnOf(chosen.label, from.name)}`;
      if (destination.hasType) {
        if (await destination.hasType(native)) continue;
        throw new DataPortalError('not-found', `${product} has no type ${subject}.`, { tables: [chosen.label] });
      }
      if (capabilities.isUsualType?.(native) ?? capabilities.logicalType(native)) continue;
      const message = `The type ${subject}, is not a usual one in ${product}. Check its spelling.`;
      notes.push({ kind: 'caution', table: chosen.label, message });
    }
  }
  return notes;
}
