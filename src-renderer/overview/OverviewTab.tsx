import { Badge, Flex, Text } from '@mantine/core';
import { IconLayoutDashboard } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useState, type CSSProperties, type ReactNode } from 'react';
import { concernOf, type DefinitionOverview, isOverdue, stateOf } from '../../src-shared/overview.ts';
import { capitalised } from '../../src-shared/wording.ts';
import { trpc } from '../api.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { Empty } from '../parts/Empty.tsx';
import { formatCount, formatMoment, formatNumber, formatRelative, formatSeconds } from '../parts/format.ts';
import { Grid } from '../parts/Grid.tsx';
import { place, showRun } from '../parts/navigation.ts';
import { Problem } from '../parts/Problem.tsx';
import { Search, searched } from '../parts/Search.tsx';
import { Section } from '../parts/Section.tsx';
import { DefinitionRuns } from './DefinitionRuns.tsx';
import classes from './Overview.module.css';
import { RunStrip } from './RunCharts.tsx';

const RUNS_IN_A_ROW = 20;

/** Any other state is a concern. */
const colors: Record<string, string> = {
  ok: 'teal',
  following: 'teal',
  running: 'indigo',
  queued: 'gray',
  cancelled: 'gray',
  'never run': 'gray',
  failed: 'red',
};

function State({ state }: { state: string }): ReactNode {
  return <Badge color={colors[state] ?? 'orange'}>{state === 'ok' ? 'OK' : capitalised(state)}</Badge>;
}

function When({ time, now, color }: { time: string; now: number; color?: string }): ReactNode {
  return (
    <Text component="time" dateTime={time} title={formatMoment(time)} c={color} truncate>
      {formatRelative(time, now)}
    </Text>
  );
}

function Next({ definition, now }: { definition: DefinitionOverview; now: number }): ReactNode {
  const { lag, schedule } = definition;
  if (lag) return `${formatSeconds(lag.seconds)} behind`;
  if (!schedule?.nextRun) return <Text c="dimmed">{schedule?.paused ? 'Paused' : 'Not scheduled'}</Text>;
  return <When time={schedule.nextRun} now={now} color={isOverdue(definition, now) ? 'orange' : undefined} />;
}

function Overview(): ReactNode {
  const { data, error, dataUpdatedAt: now } = useQuery(trpc.overview.list.queryOptions({ runs: RUNS_IN_A_ROW }));
  const [search, setSearch] = useState('');
  const [chosen, setChosen] = useState<string>();
  if (!data) return <Problem inset error={error} />;
  if (data.length === 0)
    return (
      <Flex h="100%">
        <Empty icon={IconLayoutDashboard} title="No definitions to watch">
          Store a transfer under a name. Its last success, its next run and a chart of its runs appear here.
        </Empty>
      </Flex>
    );

  const concerned = new Set(data.filter((definition) => concernOf(definition, now) !== undefined));
  const rows = searched([...new Set([...concerned, ...data])], search, ({ name }) => name);
  const shown = rows.find(({ name }) => name === chosen) ?? rows[0];
  const verdict = concerned.size === 0 ? 'None needs' : `${concerned.size} ${concerned.size === 1 ? 'needs' : 'need'}`;
  return (
    <div className={classes.overview} style={{ '--rows': data.length } as CSSProperties}>
      <Section
        title="All Definitions"
        icon={IconLayoutDashboard}
        description={`${formatCount(data.length, 'definition')}. ${verdict} attention.`}
        flush
        actions={<Search label="Search the overview" value={search} onChange={setSearch} />}
      >
        <Grid
          label="Definitions at a glance"
          rows={rows}
          rowHeight={36}
          keyOf={({ name }) => name}
          selection={{ mode: 'single', keys: shown ? [shown.name] : [], onChange: ([name]) => setChosen(name) }}
          onOpen={({ runs }) => runs.slice(-1).forEach(({ id }) => showRun(id))}
          columns={[
            { header: 'Definition', cell: ({ name }) => <Clipped fw={550}>{name}</Clipped> },
            { header: 'State', width: '7rem', cell: (row) => <State state={stateOf(row, now)} /> },
            {
              header: 'Last Success',
              width: '7.5rem',
              cell: ({ lastSuccess, lag }) =>
                lag ? (
                  'Ongoing'
                ) : lastSuccess?.endedAt ? (
                  <When time={lastSuccess.endedAt} now={now} />
                ) : (
                  <Text c="dimmed">Never</Text>
                ),
            },
            {
              header: 'Rows',
              width: '6rem',
              align: 'end',
              cell: ({ lastSuccess }) => lastSuccess && formatNumber(lastSuccess.rows),
            },
            {
              header: 'Took',
              width: '5.5rem',
              align: 'end',
              cell: ({ lastSuccess }) => lastSuccess?.seconds !== undefined && formatSeconds(lastSuccess.seconds),
            },
            {
              header: 'Next Run or Lag',
              width: '9rem',
              align: 'end',
              cell: (row) => <Next definition={row} now={now} />,
            },
            {
              header: 'Latest Runs',
              width: '10.5rem',
              align: 'end',
              cell: ({ runs }) => runs.length > 0 && <RunStrip runs={runs} />,
            },
          ]}
        />
      </Section>
      {shown && <DefinitionRuns key={shown.name} definition={shown} />}
    </div>
  );
}

/** It reads every definition's runs each second, so it does so only while it is in sight. */
export function OverviewTab(): ReactNode {
  return place.use(({ tab }) => tab === 'Overview') && <Overview />;
}
