import type { ReactNode } from 'react';
import { Panes } from './Panes.tsx';

/** A tab's body that fills the window: a list at the side, and then what it is for. */
export function Workspace({ children }: { children: ReactNode }): ReactNode {
  return (
    <Panes widths="clamp(16.5rem, 21vw, 21rem) minmax(0, 1fr)" maw="120rem" h="100%" mx="auto" p="xs">
      {children}
    </Panes>
  );
}
