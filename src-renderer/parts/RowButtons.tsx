import { Group } from '@mantine/core';
import type { ComponentProps, ReactNode } from 'react';
import { IconButton } from './IconButton.tsx';

interface RowButtonsProps {
  /** False stands for one that this row lacks. */
  buttons: (ComponentProps<typeof IconButton> | false)[];
  /** As the grid gives it to the cell. */
  tabIndex: number;
  /** Goes before the buttons. */
  children?: ReactNode;
}

/** What can be done to a row, at its end. */
export function RowButtons({ buttons, tabIndex, children }: RowButtonsProps): ReactNode {
  return (
    <Group gap={0} wrap="nowrap">
      {children}
      {buttons.map((button) => button && <IconButton key={button.label} tabIndex={tabIndex} {...button} />)}
    </Group>
  );
}
