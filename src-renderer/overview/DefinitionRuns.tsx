import { Button } from '@mantine/core';
import { IconChartBar, IconTerminal2 } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { DefinitionOverview } from '../../src-shared/overview.ts';
import { trpc } from '../api.ts';
import { Empty } from '../parts/Empty.tsx';
import { formatCount } from '../parts/format.ts';
import { showRun } from '../parts/navigation.ts';
import { Section } from '../parts/Section.tsx';
import { Warnings } from '../schedules/Warnings.tsx';
import { ProblemOfRun } from '../transfers/run/RemedyButtons.tsx';
import { RunCharts } from './RunCharts.tsx';

const CHARTED_RUNS = 60;

/** What is wrong with one definition, and the charts of its runs. */
export function DefinitionRuns({ definition }: { definition: DefinitionOverview }): ReactNode {
  const { name, lastFailure, schedule } = definition;
  const { data } = useQuery(trpc.overview.list.queryOptions({ name, runs: CHARTED_RUNS }));
  const { runs } = data?.[0] ?? definition;
  const last = runs.at(-1);
  const succeeded = runs.filter(({ status }) => status === 'succeeded').length;
  return (
    <Section
      title={name}
      icon={IconChartBar}
      description={last && `${succeeded} of the last ${formatCount(runs.length, 'run')} succeeded`}
      actions={
        last && (
          <Button variant="default" leftSection={<IconTerminal2 size={16} />} onClick={() => showRun(last.id)}>
            Show Last Run
          </Button>
        )
      }
    >
      {lastFailure && <ProblemOfRun run={lastFailure} />}
      {schedule && <Warnings schedule={{ definition: name, warnings: schedule.warnings }} />}
      {last ? (
        <RunCharts runs={runs} />
      ) : (
        <Empty icon={IconChartBar} title="It has not run yet">
          The rows and the duration of each run are charted here.
        </Empty>
      )}
    </Section>
  );
}
