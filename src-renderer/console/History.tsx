import { Box, Button, Group, Text } from '@mantine/core';
import { IconHistory } from '@tabler/icons-react';
import type { ReactNode } from 'react';
import { changesOf, describeChanges, type RunSummary } from '../../src-shared/runs.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { Empty } from '../parts/Empty.tsx';
import { formatBrief, formatNumber } from '../parts/format.ts';
import { Grid } from '../parts/Grid.tsx';
import { Problem } from '../parts/Problem.tsx';
import { describeTrigger, runTitle, statusOf } from '../parts/run-labels.ts';
import { Section } from '../parts/Section.tsx';
import { StatusIcon } from '../parts/StatusIcon.tsx';

interface HistoryProps {
  runs: RunSummary[];
  shown?: number;
  error: unknown;
  onPick: (id: number) => void;
  /** Present while there are older runs. */
  onMore?: () => void;
}

function RunRow({ run }: { run: RunSummary }): ReactNode {
  const changes = changesOf(run);
  return (
    <>
      <StatusIcon run={run} size={18} />
      <Box flex={1} miw={0} ml={2}>
        <Clipped fw={550}>{runTitle(run)}</Clipped>
        <Group gap={6} wrap="nowrap" c="dimmed" justify="space-between">
          <Clipped size="xs">{`${statusOf(run).label} · ${describeTrigger(run.trigger)}`}</Clipped>
          <Text size="xs">{formatBrief(run.queuedAt)}</Text>
        </Group>
        {changes && (
          <Clipped size="xs" c="dimmed">
            {describeChanges(changes, formatNumber)}
          </Clipped>
        )}
      </Box>
    </>
  );
}

export function History({ runs, shown, error, onPick, onMore }: HistoryProps): ReactNode {
  return (
    <Section title="History" icon={IconHistory} flush>
      <Problem inset error={error} />
      {runs.length === 0 ? (
        <Empty icon={IconHistory} title="No runs">
          Each run is kept here, with its log and who started it.
        </Empty>
      ) : (
        <Grid
          label="Runs"
          rows={runs}
          rowHeight={62}
          keyOf={({ id }) => String(id)}
          columns={[{ cell: (run) => <RunRow run={run} /> }]}
          selection={{ mode: 'single', keys: [String(shown)], onChange: ([id]) => onPick(Number(id)) }}
        />
      )}
      {onMore && (
        <Button variant="subtle" radius={0} flex="none" onClick={onMore}>
          Show Older Runs
        </Button>
      )}
    </Section>
  );
}
