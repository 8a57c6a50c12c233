import { Button, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { draft, fill } from '../draft/draft.ts';
import { Problem } from '../parts/Problem.tsx';

/** Lets the user choose between their edits and the definition as someone else has stored it meanwhile. */
export function ChangedElsewhere(): ReactNode {
  const { changedElsewhere: now, scheduleEdits } = draft.use((fields) => fields);
  if (!now) return null;
  const message = `“${now.name}” was changed while you were editing it. Choose which to go on with.`;
  return (
    <Problem error={{ kind: 'stale', message }}>
      <Group gap="xs">
        <Button variant="default" onClick={() => fill(now.transfer, now, { scheduleEdits })}>
          Load the Stored One
        </Button>
        <Button
          variant="default"
          onClick={() => draft.change({ stored: now, unedited: now.transfer, changedElsewhere: undefined })}
        >
          Keep My Edits
        </Button>
      </Group>
    </Problem>
  );
}
