import { Stack } from '@mantine/core';
import type { ReactNode } from 'react';
import { submitting } from './submit.ts';

/** A stack of fields that Enter submits. */
export function Form({ onSubmit, children }: { onSubmit: () => void; children: ReactNode }): ReactNode {
  return (
    <form onSubmit={submitting(onSubmit)}>
      <Stack gap="sm">{children}</Stack>
    </form>
  );
}
