import { Paper, type PaperProps } from '@mantine/core';
import type { ReactNode } from 'react';

const column = { display: 'flex', flexDirection: 'column', minHeight: 0, overflow: 'hidden' } as const;

/** A border around a `Grid`, or around anything else that fills a flex column. */
export function Frame(props: PaperProps & { children: ReactNode }): ReactNode {
  return <Paper bd="1px solid var(--line)" style={column} {...props} />;
}
