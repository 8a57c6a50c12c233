import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Note } from '../../src-shared/report.ts';
import { Remark } from './Remark.tsx';
import { withControls } from './remedies.ts';

/** Those that matter most come first. */
const kinds: Record<Note['kind'], { label: string; color: string }> = {
  'values-changed': { label: 'Values changed', color: 'orange' },
  created: { label: 'Created', color: 'orange' },
  caution: { label: 'Caution', color: 'yellow' },
  unvalidated: { label: 'Unvalidated', color: 'yellow' },
  'type-changed': { label: 'Type changed', color: 'blue' },
  renamed: { label: 'Renamed', color: 'blue' },
  'not-carried': { label: 'Not carried', color: 'gray' },
};
const order = Object.keys(kinds);

/** What a copy does differently from its source, or leaves out. */
export function Notes({ notes }: { notes: Note[] }): ReactNode {
  return (
    <Stack role="list" aria-label="Changed or not carried" gap={6}>
      {notes
        .toSorted((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind))
        .map((note, index) => (
          <Remark key={index} {...kinds[note.kind]}>
            {withControls(note)}
          </Remark>
        ))}
    </Stack>
  );
}
