import { Alert, Button, Group, Text } from '@mantine/core';
import { IconAlertTriangle } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RunSummary } from '../../src-shared/runs.ts';
import { describeWarnings, type ScheduleView } from '../../src-shared/schedules.ts';
import { client, refresh, trpc } from '../api.ts';
import { formatMoment } from '../parts/format.ts';
import { notifyProblem } from '../parts/notify.ts';

function Warning({ sentences, children }: { sentences: string[]; children?: ReactNode }): ReactNode {
  if (sentences.length === 0) return null;
  return (
    <Alert color="orange" p="xs" icon={<IconAlertTriangle size={18} />}>
      <Group gap="xs" wrap="nowrap" justify="space-between">
        <div>
          {sentences.map((sentence) => (
            <Text key={sentence}>{sentence}</Text>
          ))}
        </div>
        {children}
      </Group>
    </Alert>
  );
}

/** A schedule's missed time, and its webhook's failure. */
export function Warnings({ schedule }: { schedule: Pick<ScheduleView, 'definition' | 'warnings'> }): ReactNode {
  const { definition, warnings } = schedule;
  const dismiss = (): void =>
    void client.schedules.dismissWarnings.mutate({ definition }).then(() => refresh(trpc.schedules), notifyProblem);
  return (
    <Warning sentences={describeWarnings(warnings, formatMoment)}>
      <Button variant="default" size="xs" flex="none" onClick={dismiss}>
        Dismiss
      </Button>
    </Warning>
  );
}

/** Says so if the webhook was not told that this run failed. */
export function UnreportedRun({ run }: { run: RunSummary }): ReactNode {
  const { data } = useQuery(trpc.schedules.due.queryOptions());
  const webhook = data?.find(({ definition }) => definition === run.definition)?.warnings?.webhook;
  return <Warning sentences={webhook?.run === run.id ? [webhook.message] : []} />;
}
