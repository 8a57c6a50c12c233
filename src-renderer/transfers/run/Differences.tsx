import { Badge, Table, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import { ownValue } from '../../../src-shared/objects.ts';
import type { RowDifference } from '../../../src-shared/report.ts';
import { Value } from '../../parts/SampleRows.tsx';
import sample from '../../parts/SampleRows.module.css';
import classes from './Differences.module.css';

const looks: Record<RowDifference['kind'], { label: string; color: string }> = {
  missing: { label: 'Missing', color: 'red' },
  extra: { label: 'Extra', color: 'orange' },
  changed: { label: 'Changed', color: 'indigo' },
};

/** The key's columns, then the others. Whole rows give their order, since a changed row has only those that differ. */
function columnsOf(rows: RowDifference[]): string[] {
  const wholeFirst = rows.toSorted((a, b) => Number(a.kind === 'changed') - Number(b.kind === 'changed'));
  return [
    ...new Set(
      wholeFirst.flatMap(({ key, source, destination }) => Object.keys({ ...key, ...source, ...destination })),
    ),
  ];
}

/** One end's line of a difference. A changed row has two, in which only the key and what differs are shown. */
function Line({
  row,
  end,
  columns,
}: {
  row: RowDifference;
  end: 'source' | 'destination';
  columns: string[];
}): ReactNode {
  const { kind, key } = row;
  const isFirst = kind !== 'changed' || end === 'source';
  const rowSpan = kind === 'changed' ? 2 : 1;
  return (
    <Table.Tr>
      {isFirst && (
        <Table.Td rowSpan={rowSpan}>
          <Badge color={looks[kind].color} miw="max-content">
            {looks[kind].label}
          </Badge>
        </Table.Td>
      )}
      <Table.Td c="dimmed">{end === 'source' ? 'Source' : 'Destination'}</Table.Td>
      {columns.map((column) => {
        const own = ownValue(row[end], column);
        const value = own === undefined ? ownValue(key, column) : own;
        return (
          <Table.Td key={column} title={value ?? undefined}>
            {value !== undefined && (
              <span className={classes.value} data-differs={(kind === 'changed' && own !== undefined) || undefined}>
                <Value value={value} />
              </span>
            )}
          </Table.Td>
        );
      })}
    </Table.Tr>
  );
}

/** The rows of one table that differ, under the source's column names. It fills a flex column, and scrolls both ways. */
export function Differences({ rows }: { rows: RowDifference[] }): ReactNode {
  const columns = columnsOf(rows);
  const keys = Object.keys(rows[0]?.key ?? {});
  return (
    <div className={sample.rows} tabIndex={0}>
      <Table aria-label="Rows that differ" stickyHeader withColumnBorders withRowBorders={false} verticalSpacing={3}>
        <Table.Thead>
          <Table.Tr>
            <Table.Th w={92}>Row</Table.Th>
            <Table.Th w={92}>In the</Table.Th>
            {columns.map((column) => (
              <Table.Th key={column}>
                {column}
                {keys.includes(column) && (
                  <Text span size="xs" c="dimmed" fw={400} ml={6}>
                    key
                  </Text>
                )}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        {rows.map((row, index) => (
          <Table.Tbody key={index} style={{ borderTop: '1px solid var(--line)' }}>
            {row.source && <Line row={row} end="source" columns={columns} />}
            {row.destination && <Line row={row} end="destination" columns={columns} />}
          </Table.Tbody>
        ))}
      </Table>
    </div>
  );
}
