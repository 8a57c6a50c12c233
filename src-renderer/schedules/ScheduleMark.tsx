import { IconAlertTriangle, IconCalendarPause, IconCalendarTime } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { describeWarnings } from '../../src-shared/schedules.ts';
import { trpc } from '../api.ts';
import { formatMoment } from '../parts/format.ts';

/** Marks a scheduled definition in the list, and one whose schedule has warnings. All marks share one request. */
export function ScheduleMark({ definition }: { definition: string }): ReactNode {
  const { data } = useQuery(trpc.schedules.due.queryOptions(undefined, { refetchOnMount: false }));
  const schedule = data?.find((each) => each.definition === definition);
  if (!schedule) return null;
  const warnings = describeWarnings(schedule.warnings, formatMoment).join(' ');
  const [Icon, title] =
    schedule.due === null
      ? [IconCalendarPause, 'Its schedule is paused']
      : [IconCalendarTime, `Runs next on ${formatMoment(schedule.due)}`];
  return (
    <>
      {warnings && <IconAlertTriangle size={14} color="var(--mantine-color-orange-text)" role="img" title={warnings} />}
      <Icon size={14} color="var(--mantine-color-dimmed)" role="img" title={title} />
    </>
  );
}
