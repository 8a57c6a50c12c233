import { Button } from '@mantine/core';
import { IconCalendarTime } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { trpc } from '../api.ts';
import { draft, type PanelProps, type ScheduleEdits } from '../draft/draft.ts';
import { Empty } from '../parts/Empty.tsx';
import { Problem } from '../parts/Problem.tsx';
import { Waiting } from '../parts/Waiting.tsx';
import { ScheduleForm, type ScheduleProps } from './ScheduleForm.tsx';

export function StoredSchedule(props: ScheduleProps): ReactNode {
  const { definition, edits, onEdits } = props;
  const { data, error, isFetchedAfterMount } = useQuery(trpc.schedules.get.queryOptions({ definition }));
  if (error && data === undefined) return <Problem inset error={error} />;
  if (data === undefined || !isFetchedAfterMount) return <Waiting>Reading the schedule…</Waiting>;
  if (data || edits) return <ScheduleForm {...props} stored={data} />;
  const add = (
    <Button variant="light" onClick={() => onEdits({})}>
      Add Schedule
    </Button>
  );
  return (
    <Empty icon={IconCalendarTime} title="No schedule" action={add}>
      A schedule runs this definition by itself, while DataPortal is open, in the tray or installed as a service.
    </Empty>
  );
}

export function SchedulePanel({ definition }: PanelProps): ReactNode {
  // A schedule runs the definition as it is stored, whatever the fields say.
  const parameters = draft.use((fields) => fields.stored?.transfer.parameters);
  const edits = draft.use((fields) => fields.scheduleEdits);
  const onEdits = (scheduleEdits?: ScheduleEdits): void => draft.change({ scheduleEdits });
  if (definition !== undefined)
    return (
      <StoredSchedule
        key={definition}
        definition={definition}
        parameters={parameters}
        edits={edits}
        onEdits={onEdits}
      />
    );
  return (
    <Empty icon={IconCalendarTime} title="Store the transfer first">
      A schedule belongs to a stored definition. Give this one a name, and press Store.
    </Empty>
  );
}
