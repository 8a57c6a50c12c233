/** Arranges a result's notes for people: one entry for each cause, and what changes behaviour first. */
import type { Advised } from './remedies.ts';
import type { Note } from './report.ts';
import { grouped } from './wording.ts';

/** The notes of one cause. */
export interface NoteGroup {
  kind: Note['kind'];
  /** It names only the first items of a long list. */
  summary: Advised;
  /** Every item, where the summary leaves some out. */
  allItems?: string[];
}

export interface NoteSection {
  title: string;
  groups: NoteGroup[];
}

/** In order. A note stands under its weight if it has one, and else under its kind. */
const SECTIONS: { title: string; ranks: (Note['kind'] | Note['weight'])[] }[] = [
  { title: 'What behaves differently', ranks: ['high', 'created', 'values-changed', 'not-carried', 'unvalidated'] },
  { title: 'Worth checking', ranks: ['caution'] },
  { title: 'Other differences', ranks: ['type-changed', 'low', 'renamed'] },
];

const MOST_CHARACTERS = 500;
/** Of a long list only the start is of use, while a short one is worth reading whole. */
const ITEMS_OF_A_LONG_LIST = 5;

function groupOf(notes: [Note, ...Note[]]): NoteGroup {
  const [first] = notes;
  const { kind, cause, message } = first;
  const items = notes.flatMap((note) => note.items ?? []);
  const isLong = items.length > ITEMS_OF_A_LONG_LIST && items.join(', ').length > MOST_CHARACTERS;
  if (cause === undefined || (notes.length === 1 && !isLong))
    return { kind, summary: { message, remedies: first.remedies } };
  const shown = isLong ? items.slice(0, ITEMS_OF_A_LONG_LIST) : items;
  const rest = isLong ? ` and ${grouped(items.length - shown.length)} more` : '';
  const summary = { message: `${cause}: ${shown.join(', ')}${rest}.`, remedies: first.remedies };
  return { kind, summary, ...(isLong && { allItems: items }) };
}

export function groupNotes(notes: Note[]): NoteSection[] {
  const byCause = new Map<string, [Note, ...Note[]]>();
  for (const note of notes) {
    const key = JSON.stringify([note.kind, note.weight, note.cause ?? note.message]);
    const group = byCause.get(key);
    if (group) group.push(note);
    else byCause.set(key, [note]);
  }
  const all = [...byCause.values()];
  return SECTIONS.map(({ title, ranks }) => ({
    title,
    groups: ranks.flatMap((rank) => all.filter(([{ kind, weight }]) => (weight ?? kind) === rank).map(groupOf)),
  })).filter(({ groups }) => groups.length > 0);
}
