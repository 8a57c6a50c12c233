import { present } from '../../src-shared/objects.ts';
import { type Advised, advised } from '../../src-shared/remedies.ts';
import type { Note } from '../../src-shared/report.ts';
import type { Table } from '../../src-shared/schema.ts';
import { subjectOf } from './parts.ts';

/** `"orders.total"`, for a column, index or key of a table. */
export function partOf(table: string, name: string): string {
  return `"${table}.${name}"`;
}

/** A note about one item, which `gather` joins with the others that have its heading. */
export function listed(kind: Note['kind'], heading: string | Advised, item: string, table?: string): Note {
  return { kind, table, cause: advised`${heading}`.message, items: [item], ...advised`${heading}: ${item}.` };
}

export function lostCounter(table: string, column: string): Note {
  return listed('not-carried', 'Counters that have no equivalent are not carried', partOf(table, column));
}

/** For a note with a sentence of its own: what a summary shows of it among others of the same cause. */
export function oneOf(cause: string, item: string): Pick<Note, 'cause' | 'items'> {
  return { cause, items: [item] };
}

/** Says each thing once, with every item that it holds for. */
export function gather(notes: Note[]): Note[] {
  const groups = new Map<string | Note, [Note, ...Note[]]>();
  for (const note of notes) {
    const isListed = note.cause !== undefined && note.message.startsWith(`${note.cause}: `);
    const key = isListed ? `${note.weight} ${note.cause}` : note;
    const group = groups.get(key);
    if (group) group.push(note);
    else groups.set(key, [note]);
  }
  return [...groups].map(([key, group]) => {
    if (typeof key !== 'string') return key;
    const [{ kind, table, cause, weight, remedies }] = group;
    const items = group.flatMap((note) => note.items ?? []);
    return {
      kind,
      table: group.every((note) => note.table === table) ? table : undefined,
      message: `${cause}: ${items.join(', ')}.`,
      cause,
      items,
      ...present({ weight, remedies }),
    };
  });
}

/** Weighs a note about a key or index that a table has lost, by whether that kept duplicates out. */
export function weighed(note: Note, table: Table): Note {
  const isAbout = (subject: string): boolean => note.message.startsWith(`${subject} of "`);
  const index = table.indexes.find(({ name }) => isAbout(subjectOf({ kind: 'index', name })));
  if (note.kind !== 'not-carried' || !(index ?? isAbout(subjectOf({ kind: 'primary-key', name: '' })))) return note;
  const isPlain = index && !index.unique && !index.constraint;
  const what = isPlain ? 'Indexes' : index?.unique === false ? 'Exclusion constraints' : 'Unique keys';
  return {
    ...note,
    weight: isPlain ? 'low' : 'high',
    cause: note.cause?.replace(/^Not carried/, `${what} are not carried`),
  };
}
