import { Button } from '@mantine/core';
import type { ReactNode } from 'react';
import { failureOf } from './failure.ts';
import { Problem } from './Problem.tsx';

/** A form's error. If what the form edits was changed elsewhere, it offers to start again from what is stored. */
export function SaveProblem({ error, onReload }: { error: unknown; onReload: () => unknown }): ReactNode {
  return (
    <Problem error={error}>
      {Boolean(error) && failureOf(error).kind === 'stale' && (
        <Button variant="default" onClick={onReload}>
          Reload
        </Button>
      )}
    </Problem>
  );
}
