import { Badge, Group, SegmentedControl, Text } from '@mantine/core';
import { useState, type ReactNode } from 'react';
import type { TableComparison, VerifyResult } from '../../../src-shared/report.ts';
import { numberColumn } from '../../parts/columns.tsx';
import { formatCount, formatNumber } from '../../parts/format.ts';
import { Frame } from '../../parts/Frame.tsx';
import { Grid } from '../../parts/Grid.tsx';
import { Success } from '../../parts/Success.tsx';
import { Differences } from './Differences.tsx';
import { Route } from './Plan.tsx';
import classes from './Reports.module.css';

const KINDS = [
  ['Missing', 'missing'],
  ['Extra', 'extra'],
  ['Changed', 'changed'],
] as const;

const ALL = 'All';

/** A table's differing rows in a grid, or the reason why none could be compared. */
function TableDifferences({ table }: { table: TableComparison }): ReactNode {
  const { source, rows, unlisted, differences } = table;
  const [only, setOnly] = useState<string>(ALL);
  const kinds = KINDS.filter(([, kind]) => rows.some((row) => row.kind === kind));
  if (rows.length === 0)
    return (
      <Text className={classes.remarks} tabIndex={0}>
        <b>{source}</b>: {differences.join(' ')}
      </Text>
    );
  const count = formatCount(rows.length + unlisted, 'difference');
  return (
    <>
      <Group justify="space-between" wrap="nowrap" mih={30}>
        <Text truncate>
          <b>{source}</b>: {unlisted > 0 ? `${formatNumber(rows.length)} of ${count}` : count}
        </Text>
        {kinds.length > 1 && (
          <SegmentedControl
            size="xs"
            flex="none"
            aria-label="Kind of difference"
            data={[ALL, ...kinds.map(([label, value]) => ({ label, value }))]}
            value={only}
            onChange={setOnly}
          />
        )}
      </Group>
      <Frame h="min(24rem, 36dvh)">
        <Differences rows={rows.filter(({ kind }) => only === ALL || kind === only)} />
      </Frame>
    </>
  );
}

export function Comparison({ result: { same, tables } }: { result: VerifyResult }): ReactNode {
  const different = tables.filter(({ differences }) => differences.length > 0);
  const count = formatCount(tables.length, 'table');
  const [chosen, setChosen] = useState(different[0]?.source ?? '');
  const shown = different.find(({ source }) => source === chosen);
  return (
    <>
      {same ? (
        <Success>No differences in {count}.</Success>
      ) : (
        <Text role="alert" c="red" fw={550}>
          Differences in {different.length} of {count}.
        </Text>
      )}
      <Frame h={`min(${same ? 42 : 24}dvh, ${32 + 32 * tables.length}px)`}>
        <Grid
          label="Compared tables"
          rows={[...different, ...tables.filter(({ differences }) => differences.length === 0)]}
          keyOf={({ source }) => source}
          selection={same ? undefined : { mode: 'single', keys: [chosen], onChange: ([key = '']) => setChosen(key) }}
          columns={[
            { header: 'Table', cell: (row) => <Route {...row} /> },
            numberColumn('Source Rows', '8rem', (row: TableComparison) => row.sourceRows),
            numberColumn('Destination Rows', '8rem', (row: TableComparison) => row.destinationRows),
            ...(same ? [] : KINDS).map(([header, kind]) =>
              numberColumn(header, '5rem', (row: TableComparison) => row[kind]),
            ),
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
      </Frame>
      {shown && <TableDifferences key={shown.source} table={shown} />}
    </>
  );
}
