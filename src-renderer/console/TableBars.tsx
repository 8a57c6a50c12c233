import { Box, Progress, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { TableProgress, TableStage } from '../../src-shared/report.ts';
import { changesOf, isActive, type Run, type RunStatus } from '../../src-shared/runs.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { numberColumn } from '../parts/columns.tsx';
import { Grid } from '../parts/Grid.tsx';
import { changeLabels } from '../parts/run-labels.ts';
import classes from './Console.module.css';
import { expectedRows } from './progress.ts';

interface Look {
  label: string;
  color: string;
}

type Row = Look & { table: TableProgress };

const stages: Record<TableStage, Look> = {
  waiting: { label: 'Waiting', color: 'gray' },
  loading: { label: 'Loading', color: 'indigo' },
  comparing: { label: 'Comparing', color: 'cyan' },
  indexing: { label: 'Building keys', color: 'indigo' },
  verifying: { label: 'Verifying', color: 'indigo' },
  done: { label: 'Done', color: 'teal' },
  failed: { label: 'Stopped', color: 'red' },
};
const UNCHANGED: Look = { label: 'Unchanged', color: 'teal' };

/** A table that was loaded does not look done unless its run went live. After a crash, nobody knows whether it did. */
function lookOf({ stage }: TableProgress, status: RunStatus): Look {
  if (isActive(status) || status === 'succeeded' || stage === 'failed') return stages[stage];
  const label = stage === 'waiting' ? 'Not started' : status === 'interrupted' ? 'Staged' : 'Discarded';
  return { label, color: 'gray' };
}

function Bar({ table, color }: Row): ReactNode {
  const { stage, rows, error } = table;
  if (error) return <Clipped c="red">{error}</Clipped>;
  const expected = expectedRows(table);
  // A table that has outrun its estimate must not look finished.
  const unmeasured =
    stage === 'indexing' ||
    stage === 'verifying' ||
    (['loading', 'comparing'].includes(stage) && rows >= (expected ?? 0));
  const value = unmeasured || stage === 'done' ? 100 : expected ? Math.round((100 * rows) / expected) : 0;
  return (
    <Progress
      flex={1}
      size={6}
      value={value}
      color={`${color}.6`}
      opacity={unmeasured ? 0.5 : 1}
      striped={unmeasured}
      animated={unmeasured}
      aria-label={table.table}
    />
  );
}

export function TableBars({ run: { tables, status, result } }: { run: Run }): ReactNode {
  const kept = new Set(result?.tables.flatMap(({ source, unchanged }) => (unchanged ? source : [])));
  const changes = new Map(result?.tables.map((table) => [table.source, changesOf(table)]));
  const counts = result && changesOf(result) ? changeLabels : [];
  return (
    <Box className={classes.tables} style={{ '--rows': tables.length }}>
      <Grid
        label="Progress by table"
        rows={tables.map((table) => ({ table, ...(kept.has(table.table) ? UNCHANGED : lookOf(table, status)) }))}
        rowHeight={28}
        keyOf={({ table }) => table.table}
        columns={[
          { header: 'Table', cell: ({ table }) => <Clipped>{table.table}</Clipped> },
          { header: 'Stage', width: '6rem', cell: ({ label, color }) => <Text c={color}>{label}</Text> },
          {
            header: 'Progress',
            width: counts.length > 0 ? '4.5rem' : 'minmax(0, 2fr)',
            cell: (row) => <Bar {...row} />,
          },
          numberColumn('Rows', '6rem', ({ table }: Row) => table.rows),
          ...counts.map(([count, header]) =>
            numberColumn<Row>(header, '5rem', ({ table }) => changes.get(table.table)?.[count] ?? 0),
          ),
        ]}
      />
    </Box>
  );
}
