import { Anchor, Badge } from '@mantine/core';
import { IconInbox, IconListDetails } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { RecentRequest } from '../../src-shared/listeners.ts';
import { trpc } from '../api.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { Empty } from '../parts/Empty.tsx';
import { formatClock, formatMoment } from '../parts/format.ts';
import { Grid, type GridColumn } from '../parts/Grid.tsx';
import { showRun } from '../parts/navigation.ts';
import { Problem } from '../parts/Problem.tsx';
import { statusOf } from '../parts/run-labels.ts';
import { Section } from '../parts/Section.tsx';

function Result({ status, refusedFiles }: RecentRequest): ReactNode {
  const { label, color } =
    status === 'refused' ? { label: 'Refused', color: 'orange' } : statusOf({ status, refusedFiles });
  return <Badge color={color}>{label}</Badge>;
}

const columns: GridColumn<RecentRequest>[] = [
  { header: 'Time', width: '4rem', cell: ({ at }) => <span title={formatMoment(at)}>{formatClock(at)}</span> },
  { header: 'Listener', width: '3.25rem', cell: ({ secure }) => (secure ? 'SSL' : 'HTTP') },
  { header: 'From', cell: ({ user, address }) => <Clipped>{user ? `${user}, ${address}` : address}</Clipped> },
  { header: 'Transfer', cell: ({ subject }) => <Clipped>{subject}</Clipped> },
  { header: 'Result', width: '7rem', cell: (request) => <Result {...request} /> },
  { header: 'Message', width: 'minmax(0, 2.5fr)', cell: ({ message }) => <Clipped>{message}</Clipped> },
  {
    header: 'Run',
    width: '3.25rem',
    align: 'end',
    cell: ({ runId }, tabIndex) =>
      runId !== undefined && (
        <Anchor
          component="button"
          size="sm"
          tabIndex={tabIndex}
          aria-label={`Show run ${runId}`}
          onClick={() => showRun(runId)}
        >
          {runId}
        </Anchor>
      ),
  },
];

export function RecentRequests(): ReactNode {
  const { data = [], error } = useQuery(trpc.listeners.recent.queryOptions());
  return (
    <Section title="Recent Requests" icon={IconListDetails} flush style={{ height: 240 }}>
      <Problem inset error={error} />
      {data.length > 0 ? (
        <Grid
          label="Recent requests"
          rows={data}
          keyOf={({ id }) => String(id)}
          columns={columns}
          onOpen={({ runId }) => runId !== undefined && showRun(runId)}
        />
      ) : (
        <Empty icon={IconInbox} title="No requests since DataPortal started">
          Turn a listener on, and open its address in a browser for a form that explains the URL.
        </Empty>
      )}
    </Section>
  );
}
