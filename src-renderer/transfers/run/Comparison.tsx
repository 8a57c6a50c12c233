import { Badge, List, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { TableComparison, VerifyResult } from '../../../src-shared/report.ts';
import { formatCount, formatNumber } from '../../parts/format.ts';
import { Grid } from '../../parts/Grid.tsx';
import { Success } from '../../parts/Success.tsx';
import { Route } from './Plan.tsx';
import classes from './Reports.module.css';

const KINDS = [
  ['Missing', 'missing'],
  ['Extra', 'extra'],
  ['Changed', 'changed'],
] as const;

export function Comparison({ result: { same, tables } }: { result: VerifyResult }): ReactNode {
  const different = tables.filter(({ differences }) => differences.length > 0);
  const count = formatCount(tables.length, 'table');
  return (
    <>
      {same ? (
        <Success>No differences in {count}.</Success>
      ) : (
        <Text role="alert" c="red" fw={550}>
          Differences in {different.length} of {count}.
        </Text>
      )}
      <div className={classes.frame} style={{ height: `min(42dvh, ${32 + 32 * tables.length}px)` }}>
        <Grid
          label="Compared tables"
          rows={[...different, ...tables.filter(({ differences }) => differences.length === 0)]}
          keyOf={({ source }) => source}
          columns={[
            { header: 'Table', cell: (row) => <Route {...row} /> },
            { header: 'Source Rows', width: '8rem', align: 'end', cell: (row) => formatNumber(row.sourceRows) },
            {
              header: 'Destination Rows',
              width: '8rem',
              align: 'end',
              cell: (row) => formatNumber(row.destinationRows),
            },
            ...(same ? [] : KINDS).map(([header, kind]) => ({
              header,
              width: '5rem',
              align: 'end' as const,
              cell: (row: TableComparison) => formatNumber(row[kind]),
            })),
            {
              header: 'Content',
              width: '6rem',
              align: 'end',
              cell: ({ differences: [first] }) => (
                <Badge color={first ? 'red' : 'teal'}>{first ? 'differs' : 'same'}</Badge>
              ),
            },
          ]}
        />
      </div>
      {!same && (
        <List size="sm" spacing={2} className={classes.remarks} tabIndex={0}>
          {different.flatMap(({ source, differences }) =>
            differences.map((difference, index) => (
              <List.Item key={`${index} ${source}`}>
                <b>{source}</b>: {difference}
              </List.Item>
            )),
          )}
        </List>
      )}
    </>
  );
}
