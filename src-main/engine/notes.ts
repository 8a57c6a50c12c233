import { type Advised, advised } from '../../src-shared/remedies.ts';
import type { Note } from '../../src-shared/report.ts';

interface Listed extends Note {
  heading: string;
  item: string;
}

/** `"orders.total"`, for a column, index or key of a table. */
export function partOf(table: string, name: string): string {
  return `"${table}.${name}"`;
}

/** A note about one item, which `gather` joins with the others that have its heading. */
export function listed(kind: Note['kind'], heading: string | Advised, item: string, table?: string): Note {
  const note: Listed = { kind, table, heading: advised`${heading}`.message, item, ...advised`${heading}: ${item}.` };
  return note;
}

export function lostCounter(table: string, column: string): Note {
  return listed('not-carried', 'Counters that have no equivalent are not carried', partOf(table, column));
}

/** Says each thing once, with every item that it holds for. */
export function gather(notes: Note[]): Note[] {
  const groups = new Map<string | Note, Partial<Listed>[]>();
  for (const note of notes) {
    const key = (note as Partial<Listed>).heading ?? note;
    const group = groups.get(key);
    if (group) group.push(note);
    else groups.set(key, [note]);
  }
  return [...groups].map(([key, group]) => {
    if (typeof key !== 'string') return key;
    const [{ kind, table, remedies }] = group as [Listed];
    const message = `${key}: ${group.map(({ item }) => item).join(', ')}.`;
    return {
      kind,
      table: group.every((note) => note.table === table) ? table : undefined,
      message,
      ...(remedies && { remedies }),
    };
  });
}
