import { Button } from '@mantine/core';
import { IconCalendarTime } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import type { Parameter } from '../../src-shared/transfer.ts';
import { trpc } from '../api.ts';
import { draft, type PanelProps } from '../draft/draft.ts';
import { Empty } from '../parts/Empty.tsx';
import { Problem } from '../parts/Problem.tsx';
import { Waiting } from '../parts/Waiting.tsx';
import { ScheduleForm } from './ScheduleForm.tsx';

export function StoredSchedule({
  definition,
  parameters,
}: {
  definition: string;
  parameters?: Parameter[];
}): ReactNode {
  const { data, error, isFetchedAfterMount } = useQuery(trpc.schedules.get.queryOptions({ definition }));
  const [adding, setAdding] = useState(false);
  if (error && data === undefined) return <Problem inset error={error} />;
  if (data === undefined || !isFetchedAfterMount) return <Waiting>Reading the schedule…</Waiting>;
  if (data || adding)
    return (
      <ScheduleForm
        definition={definition}
        parameters={parameters ?? []}
        stored={data}
        onRemoved={() => setAdding(false)}
      />
    );
  const add = (
    <Button variant="light" onClick={() => setAdding(true)}>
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
  if (definition !== undefined)
    return <StoredSchedule key={definition} definition={definition} parameters={parameters} />;
  return (
    <Empty icon={IconCalendarTime} title="Store the transfer first">
      A schedule belongs to a stored definition. Give this one a name, and press Store.
    </Empty>
  );
}
