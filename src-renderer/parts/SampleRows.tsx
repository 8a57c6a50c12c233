import { Table, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { Preview } from '../../src-shared/report.ts';
import type { Column } from '../../src-shared/schema.ts';
import { Hint } from './Hint.tsx';
import classes from './SampleRows.module.css';

const isNumeric = (column?: Column): boolean => ['integer', 'decimal', 'float'].includes(column?.type.kind ?? '');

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

/** Some rows of data under their columns' names and native types. It fills a flex column, and scrolls both ways. */
export function SampleRows({ columns, rows }: Preview): ReactNode {
  return (
    <div className={classes.rows} tabIndex={0}>
      <Table aria-label="First rows" stickyHeader withColumnBorders verticalSpacing={4}>
        <Table.Thead>
          <Table.Tr>
            {columns.map((column, index) => (
              <Table.Th key={index} data-numeric={isNumeric(column)}>
                {column.name}
                <Hint fw={400}>{column.native}</Hint>
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {rows.map((row, index) => (
            <Table.Tr key={index}>
              {row.map((value, column) => (
                <Table.Td key={column} data-numeric={isNumeric(columns[column])} title={value ?? undefined}>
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
