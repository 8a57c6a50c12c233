import { Badge, Stack, Text } from '@mantine/core';
import { IconFilter } from '@tabler/icons-react';
import { useState, type ReactNode } from 'react';
import type { PlannedTableReport, PlanReport } from '../../../src-shared/report.ts';
import { Clipped } from '../../parts/Clipped.tsx';
import { numberColumn } from '../../parts/columns.tsx';
import { EffectsAndNotes } from '../../parts/Effects.tsx';
import { formatCount } from '../../parts/format.ts';
import { Frame } from '../../parts/Frame.tsx';
import { Grid } from '../../parts/Grid.tsx';
import { modes } from '../../parts/modes.ts';
import { Objects } from '../../parts/Objects.tsx';
import { Panes } from '../../parts/Panes.tsx';
import classes from './Reports.module.css';
import { Suggestions } from './Suggestions.tsx';

const actions: Record<PlannedTableReport['action'], string> = {
  compare: 'cyan',
  create: 'teal',
  replace: 'orange',
  load: 'blue',
  keep: 'gray',
};

const TYPE_WIDTH = 'minmax(0, 1.4fr)';

export function Route({ source, destination }: { source: string; destination: string }): ReactNode {
  return <Clipped>{source === destination ? source : `${source} → ${destination}`}</Clipped>;
}

function TypeName({ children }: { children: string }): ReactNode {
  return (
    <Text lineClamp={2} lh={1.15} title={children} style={{ whiteSpace: 'normal', overflowWrap: 'anywhere' }}>
      {children}
    </Text>
  );
}

function PlannedTable(table: PlannedTableReport): ReactNode {
  return (
    <>
      <Route {...table} />
      {(table.filter ?? table.range) && <IconFilter size={14} role="img" title="Only some of its rows" />}
    </>
  );
}

/** Which of a table's rows are read, unless all are. */
function RowChoice({ filter, range }: PlannedTableReport): ReactNode {
  return Object.entries({ Filter: filter, Range: range }).map(
    ([label, condition]) =>
      condition && (
        <Text key={label} className={classes.condition} tabIndex={0}>
          {label}: <code>{condition}</code>
        </Text>
      ),
  );
}

/** A dry run: the tables, each one's types side by side, what will be replaced and what will not be carried. */
export function Plan({ plan, onEdited }: { plan: PlanReport; onEdited: () => void }): ReactNode {
  const { createsDatabase, tables, objects, effects, notes, suggestions = [] } = plan;
  const [picked, setPicked] = useState(tables.slice(0, 1).map(({ source }) => source));
  const table = tables.find(({ source }) => source === picked[0]);
  return (
    <>
      <Text>
        A run would {createsDatabase && 'create the destination database and '}load{' '}
        {formatCount(tables.length, 'table')}. Nothing has been changed.
      </Text>
      <Panes h="min(22rem, 42dvh)">
        <Frame>
          <Grid
            label="Planned tables"
            rows={tables}
            keyOf={({ source }) => source}
            selection={{ mode: 'single', keys: picked, onChange: setPicked }}
            columns={[
              { header: 'Table', cell: (row) => <PlannedTable {...row} /> },
              { header: 'Load Mode', width: '6.5rem', cell: ({ mode }) => <Clipped>{modes[mode].label}</Clipped> },
              {
                header: 'Action',
                width: '4.25rem',
                cell: ({ action }) => (
                  <Badge color={actions[action]} px={6}>
                    {action}
                  </Badge>
                ),
              },
              numberColumn('Rows (est.)', '4.5rem', (row: PlannedTableReport) => row.estimatedRows),
            ]}
          />
        </Frame>
        <Frame>
          {table && <RowChoice {...table} />}
          <Grid
            key={table?.source}
            rowHeight={36}
            label="Types side by side"
            rows={table?.columns ?? []}
            keyOf={({ source }) => source}
            columns={[
              { header: 'Column', cell: (row) => <Route {...row} /> },
              { header: 'Source Type', width: TYPE_WIDTH, cell: ({ sourceType }) => <TypeName>{sourceType}</TypeName> },
              {
                header: 'Destination Type',
                width: TYPE_WIDTH,
                cell: ({ destinationType }) => <TypeName>{destinationType}</TypeName>,
              },
            ]}
          />
        </Frame>
      </Panes>
      {(effects.length + notes.length > 0 || objects) && (
        <Stack gap={6} className={classes.remarks} tabIndex={0}>
          {effects.some(({ needs }) => needs) && <Text fw={550}>What is marked red needs your permission.</Text>}
          <Objects report={{ objects, leftOut: plan.leftOut }} isPlan />
          <EffectsAndNotes effects={effects} notes={notes} />
        </Stack>
      )}
      {suggestions.length > 0 && (
        <div className={classes.remarks} tabIndex={0}>
          <Suggestions suggestions={suggestions} onApplied={onEdited} />
        </div>
      )}
    </>
  );
}
