import type { ReactNode } from 'react';
import { type RunState, statusOf } from './run-labels.ts';

/** Goes beside the status in words. */
export function StatusIcon({ run, size }: { run: RunState; size: number }): ReactNode {
  const { icon: Shape, color } = statusOf(run);
  return <Shape size={size} color={`var(--mantine-color-${color}-text)`} aria-hidden />;
}
