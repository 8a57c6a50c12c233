import { Anchor, Stack, Text } from '@mantine/core';
import { Fragment, useState, type ReactNode } from 'react';
import { groupNotes, type NoteGroup } from '../../src-shared/note-groups.ts';
import type { Note } from '../../src-shared/report.ts';
import { Remark } from './Remark.tsx';
import { withControls } from './remedies.ts';

const kinds: Record<Note['kind'], { label: string; color: string }> = {
  'values-changed': { label: 'Values changed', color: 'orange' },
  created: { label: 'Created', color: 'orange' },
  caution: { label: 'Caution', color: 'yellow' },
  unvalidated: { label: 'Unvalidated', color: 'yellow' },
  'type-changed': { label: 'Type changed', color: 'blue' },
  renamed: { label: 'Renamed', color: 'blue' },
  'not-carried': { label: 'Not carried', color: 'gray' },
};

/** The notes of one cause. A long list shows its start until the user asks for all of it. */
function Group({ kind, summary, allItems }: NoteGroup): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <Remark {...kinds[kind]}>
      {withControls(summary)}{' '}
      {allItems && (
        <Anchor component="button" inherit aria-expanded={open} onClick={() => setOpen(!open)}>
          {open ? 'Hide the list' : 'Show all'}
        </Anchor>
      )}
      {open && (
        <Text span display="block" c="dimmed">
          {allItems?.join(', ')}
        </Text>
      )}
    </Remark>
  );
}

/** What a copy does differently from its source, or leaves out: by cause, and what changes behaviour first. */
export function Notes({ notes }: { notes: Note[] }): ReactNode {
  const sections = groupNotes(notes);
  return (
    <Stack role="list" aria-label="Changed or not carried" gap={6}>
      {sections.map(({ title, groups }) => (
        <Fragment key={title}>
          {sections.length > 1 && (
            <Text role="listitem" fw={550}>
              {title}
            </Text>
          )}
          {groups.map((group, index) => (
            <Group key={index} {...group} />
          ))}
        </Fragment>
      ))}
    </Stack>
  );
}
