/** Arranges a result's notes for people: one entry for each cause, and what changes behaviour first. */
import { groupedByKey } from './objects.ts';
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
const MOST_ALIKE = 8;

type Notes = [Note, ...Note[]];

function groupOf(notes: Notes): NoteGroup {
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

function groupedBy(notes: Note[], textOf: (note: Note) => string): Notes[] {
  return [...groupedByKey(notes, (note) => JSON.stringify([note.kind, note.weight, textOf(note)])).values()];
}

const causeOf = ({ cause, message }: Note): string => cause ?? message;

/** What is left of a cause without the names and counts in it. */
const wordingOf = (note: Note): string => causeOf(note).replace(/"[^"]*"|(?<= )\d[\d,]*(?= )/g, '…');

/** A cause that names a table, and a note that gives no cause, can come once for each table. Many such count as one. */
function groupsOfOneWording(notes: Notes): NoteGroup[] {
  const byCause = groupedBy(notes, causeOf);
  if (byCause.length <= MOST_ALIKE) return byCause.map(groupOf);
  const [first] = notes;
  if (first.cause !== undefined) return [groupOf([{ ...first, cause: wordingOf(first) }, ...notes.slice(1)])];
  const message = `${first.message} There are ${grouped(byCause.length - 1)} more notes like this one.`;
  const allItems = byCause.map(([note]) => note.message);
  return [{ kind: first.kind, summary: { message, remedies: first.remedies }, allItems }];
}

export function groupNotes(notes: Note[]): NoteSection[] {
  const all = groupedBy(notes, wordingOf);
  return SECTIONS.map(({ title, ranks }) => ({
    title,
    groups: ranks.flatMap((rank) =>
      all.filter(([{ kind, weight }]) => (weight ?? kind) === rank).flatMap(groupsOfOneWording),
    ),
  })).filter(({ groups }) => groups.length > 0);
}
