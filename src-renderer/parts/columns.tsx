/** Kinds of column that several grids have. */
import { Group } from '@mantine/core';
import type { ComponentProps } from 'react';
import { CopyButton } from './CopyButton.tsx';
import { formatNumber } from './format.ts';
import type { GridColumn } from './Grid.tsx';
import { IconButton } from './IconButton.tsx';

/** A number that is not known shows as a dash. */
export function numberColumn<Row>(
  header: string,
  width: string,
  of: (row: Row) => number | undefined,
): GridColumn<Row> {
  const format = (value: number | undefined): string => (value === undefined ? '–' : formatNumber(value));
  return { header, width, align: 'end', cell: (row) => format(of(row)) };
}

/** False stands for one that this row lacks. */
type RowButton = ComponentProps<typeof IconButton> | ComponentProps<typeof CopyButton> | false;

/** What can be done to a row, at its end. */
export function buttonsColumn<Row>(width: string, buttonsOf: (row: Row) => RowButton[]): GridColumn<Row> {
  const cell: GridColumn<Row>['cell'] = (row, tabIndex) => (
    <Group gap={0} wrap="nowrap">
      {buttonsOf(row).map(
        (button) =>
          button &&
          ('icon' in button ? (
            <IconButton key={button.label} tabIndex={tabIndex} {...button} />
          ) : (
            <CopyButton key={button.label} tabIndex={tabIndex} {...button} />
          )),
      )}
    </Group>
  );
  return { width, align: 'end', cell };
}
