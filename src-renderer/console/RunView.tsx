import { Badge, Box, Button, Group, Stack, Text, Title, Tooltip } from '@mantine/core';
import { IconPlayerStop, IconRefresh } from '@tabler/icons-react';
import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { isActive, type Run } from '../../src-shared/runs.ts';
import { client, trpc } from '../api.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { EffectsAndNotes } from '../parts/Effects.tsx';
import { formatMoment } from '../parts/format.ts';
import { Hint } from '../parts/Hint.tsx';
import { showRun } from '../parts/navigation.ts';
import { notifyProblem } from '../parts/notify.ts';
import { Objects } from '../parts/Objects.tsx';
import { Problem } from '../parts/Problem.tsx';
import { describeTrigger, runTitle, statusOf } from '../parts/run-labels.ts';
import { onSingleClick, submitOnce } from '../parts/submit.ts';
import { UnreportedRun } from '../schedules/Warnings.tsx';
import { ProblemOfRun } from '../transfers/run/RemedyButtons.tsx';
import classes from './Console.module.css';
import { Figures } from './Figures.tsx';
import { useRun } from './live.ts';
import { Log } from './Log.tsx';
import { RunInspection } from './RunInspection.tsx';
import { TableBars } from './TableBars.tsx';

function RunButton({ run: { id, status, repeatable, definition, lag } }: { run: Run }): ReactNode {
  const cancel = useMutation(trpc.runs.cancel.mutationOptions({ onError: notifyProblem }));
  const again = useMutation({
    mutationFn: () => submitOnce(`repeat ${id}`, (submission) => client.runs.again.mutate({ id }, submission)),
    onSuccess: (next) => showRun(next.id),
    onError: notifyProblem,
  });
  if (isActive(status)) {
    return (
      <Button
        variant="light"
        color="red"
        flex="none"
        leftSection={<IconPlayerStop size={16} />}
        disabled={cancel.isSuccess}
        onClick={onSingleClick(() => cancel.mutate({ id }))}
      >
        {cancel.isSuccess ? 'Cancelling…' : lag ? 'Stop' : 'Cancel'}
      </Button>
    );
  }
  return (
    <Tooltip
      label={
        repeatable
          ? `Runs “${definition}” as it is stored now.`
          : 'The passwords that came with this run were not kept.'
      }
      disabled={repeatable && definition === undefined}
    >
      <Button
        variant="default"
        flex="none"
        leftSection={<IconRefresh size={16} />}
        disabled={!repeatable}
        loading={again.isPending}
        onClick={onSingleClick(() => again.mutate())}
      >
        Run Again
      </Button>
    </Tooltip>
  );
}

function Heading({ run }: { run: Run }): ReactNode {
  const { label, color } = statusOf(run);
  return (
    <Group wrap="nowrap" align="flex-start" gap="sm">
      <Box flex={1} miw={0}>
        <Group gap="xs" wrap="nowrap" mb={2}>
          <Title order={2} fz="lg" lineClamp={1} style={{ overflowWrap: 'anywhere' }}>
            {runTitle(run)}
          </Title>
          <Badge role="status" color={color} flex="none">
            {run.lag ? 'Following' : label}
          </Badge>
        </Group>
        <Clipped size="xs" c="dimmed">
          {[run.from, run.to].map((end) => end.replace(/\?.*/, '')).join(' → ')}
        </Clipped>
        <Hint>
          Run {run.id} · {formatMoment(run.queuedAt)} · Started by: {describeTrigger(run.trigger)}
        </Hint>
      </Box>
      <Group gap={6} wrap="nowrap" flex="none">
        <RunInspection run={run} />
        <RunButton run={run} />
      </Group>
    </Group>
  );
}

/** One run, live or from the history, with its log from `firstLine` on. */
export function RunView({ id, firstLine = 0 }: { id: number; firstLine?: number }): ReactNode {
  const { run, error } = useRun(id);
  if (!run) return <Problem inset error={error} />;
  const notes = run.result?.notes ?? [];
  const effects = run.result?.effects ?? run.failure?.effects ?? [];
  return (
    <>
      <Stack gap="xs" p="sm" flex="none">
        <Heading run={run} />
        <Figures run={run} />
        <ProblemOfRun run={run} />
        {run.failure && run.trigger.kind === 'schedule' && <UnreportedRun run={run} />}
      </Stack>
      {run.tables.length > 0 && <TableBars run={run} />}
      {(effects.length + notes.length > 0 || run.result?.objects || run.result?.translated) && (
        <Stack component="section" gap={6} className={classes.notes} aria-label="Notes" tabIndex={0}>
          {run.failure && <Text fw={550}>The run would have done this:</Text>}
          <Objects report={run.result} />
          <EffectsAndNotes effects={effects} notes={notes} />
        </Stack>
      )}
      <Log lines={run.log.filter(({ index }) => index >= firstLine)} status={run.status} />
    </>
  );
}
