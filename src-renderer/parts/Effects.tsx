import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { describeEffect, type Effect, summariseEffects } from '../../src-shared/effects.ts';
import type { Note } from '../../src-shared/report.ts';
import { Notes } from './Notes.tsx';
import { Remark } from './Remark.tsx';

const kinds: Record<Effect['kind'], string> = {
  overwrite: 'Overwrite',
  remove: 'Remove',
  'delete-rows': 'Replace rows',
  'update-rows': 'Update rows',
  'sync-rows': 'Sync rows',
  'lose-columns': 'Lose columns',
  empty: 'Empty',
  'overwrite-object': 'Replace',
  'remove-object': 'Remove',
};

/** What a run destroys, as the Plan, the question and the Console show it. What needs a permission comes first, in red. */
export function Effects({ effects }: { effects: Effect[] }): ReactNode {
  return (
    <Stack role="list" aria-label="Overwritten or removed" gap={6}>
      {summariseEffects(effects.toSorted((a, b) => Number(!a.needs) - Number(!b.needs))).map(
        ({ effect, likewise }, index) => (
          <Remark key={index} label={kinds[effect.kind]} color={effect.needs ? 'red' : 'gray'}>
            {describeEffect(effect) + likewise}
          </Remark>
        ),
      )}
    </Stack>
  );
}

/** A run that only refreshes its own tables lists each of them, which must not push its notes out of sight. */
export function EffectsAndNotes({ effects, notes }: { effects: Effect[]; notes: Note[] }): ReactNode {
  const lists = [
    effects.length > 0 && <Effects key="effects" effects={effects} />,
    notes.length > 0 && <Notes key="notes" notes={notes} />,
  ];
  return effects.some(({ needs }) => needs) ? lists : lists.toReversed();
}
