import { SimpleGrid, type SimpleGridProps } from '@mantine/core';
import type { ReactNode } from 'react';

/** Children side by side, each as high as the whole. `widths` are CSS grid tracks. Default: two equal halves. */
export function Panes({ widths, ...rest }: SimpleGridProps & { widths?: string }): ReactNode {
  const style = { gridTemplateRows: 'minmax(0, 1fr)', gridTemplateColumns: widths };
  return <SimpleGrid cols={2} spacing="xs" style={style} {...rest} />;
}
