import { Table, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Column } from '../../src-shared/schema.ts';
import { Hint } from './Hint.tsx';
import classes from './SampleRows.module.css';

interface SampleRowsProps {
  columns: { name: string; type: string; numeric?: boolean }[];
  rows: (string | null)[][];
}

/** A table's columns, with their types in their own vendor's words. */
export function sampleColumns(columns: Column[]): SampleRowsProps['columns'] {
  return columns.map(({ name, native, type: { kind } }) => ({
    name,
    type: native,
    numeric: kind === 'integer' || kind === 'decimal' || kind === 'float',
  }));
}

/** A value, or a NULL that cannot be taken for one. */
export function Value({ value }: { value: string | null }): ReactNode {
  return (
    value ?? (
      <Text span size="xs" c="dimmed" fs="italic">
        NULL
      </Text>
    )
  );
}

/** Some rows of data under their columns' names and types. It fills a flex column, and scrolls both ways. */
export function SampleRows({ columns, rows }: SampleRowsProps): ReactNode {
  return (
    <div className={classes.rows} tabIndex={0}>
      <Table aria-label="First rows" stickyHeader withColumnBorders verticalSpacing={4}>
        <Table.Thead>
          <Table.Tr>
            {columns.map(({ name, type, numeric }, column) => (
              <Table.Th key={column} data-numeric={numeric}>
                {name}
                <Hint fw={400}>{type}</Hint>
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, index) => (
            <Table.Tr key={index}>
              {row.map((value, column) => (
                <Table.Td key={column} data-numeric={columns[column]?.numeric} title={value ?? undefined}>
                  <Value value={value} />
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
    </div>
  );
}
