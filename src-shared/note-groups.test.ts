import { expect, test } from 'vitest';
import { groupNotes } from './note-groups.ts';
import type { Note } from './report.ts';

const many = (count: number, noteOf: (at: number) => Note) => Array.from({ length: count }, (_, at) => noteOf(at));
const linesOf = (notes: Note[]) =>
  groupNotes(notes).flatMap(({ groups }) => groups.map(({ summary }) => summary.message));

test('notes that differ only in a name or a count are one line, once there are many', () => {
  const trigger = (at: number): Note => ({
    kind: 'not-carried',
    message: 'Its own sentence.',
    cause: `Not carried, because it uses "t${at}"`,
    items: [`trigger ${at}`],
  });
  const lacking = (at: number): Note => ({ kind: 'caution', message: `The copy of "t${at}" lacks ${at + 2} rows.` });
  const notes = [...many(300, lacking), ...many(300, trigger)];
  expect(linesOf(notes)).toEqual([
    'Not carried, because it uses …: trigger 0, trigger 1, trigger 2, trigger 3, trigger 4 and 295 more.',
    'The copy of "t0" lacks 2 rows. There are 299 more notes like this one.',
  ]);
  expect(groupNotes(notes).map(({ groups }) => groups[0]?.allItems?.length)).toEqual([300, 300]);
  expect(linesOf(many(3, lacking))).toEqual(many(3, lacking).map(({ message }) => message));
});

test('a lost unique key comes first, and a lost plain index after the cautions', () => {
  const notes: Note[] = [
    { kind: 'not-carried', message: 'index', weight: 'low' },
    { kind: 'caution', message: 'caution' },
    { kind: 'not-carried', message: 'check' },
    { kind: 'not-carried', message: 'unique key', weight: 'high' },
  ];
  expect(linesOf(notes)).toEqual(['unique key', 'check', 'caution', 'index']);
});
