import { Badge } from '@mantine/core';
import { IconActivity } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Visit } from '../../src-shared/portal.ts';
import { trpc } from '../api.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { formatClock, formatCount, formatMoment } from '../parts/format.ts';
import type { GridColumn } from '../parts/Grid.tsx';
import { ListSection } from '../parts/ListSection.tsx';

function Outcome({ open, problem }: Visit): ReactNode {
  if (problem !== undefined) return <Badge color="red">Failed</Badge>;
  return open ? <Badge>Reading</Badge> : <Badge color="teal">Ended</Badge>;
}

const columns: GridColumn<Visit>[] = [
  { header: 'Time', width: '4rem', cell: ({ at }) => <span title={formatMoment(at)}>{formatClock(at)}</span> },
  { header: 'DataSource', cell: ({ dataSource }) => <Clipped>{dataSource}</Clipped> },
  { header: 'Client', cell: ({ user, address }) => <Clipped>{[user, address].filter(Boolean).join(', ')}</Clipped> },
  { header: 'State', width: '5rem', cell: (visit) => <Outcome {...visit} /> },
  {
    header: 'Details',
    width: 'minmax(0, 3fr)',
    cell: ({ open, rows, problem }) => <Clipped>{problem ?? (open ? '' : `${formatCount(rows, 'row')} sent`)}</Clipped>,
  },
];

export function Activity(): ReactNode {
  return (
    <ListSection
      title="Recent Activity"
      icon={IconActivity}
      query={useQuery(trpc.portal.activity.queryOptions())}
      empty={{
        title: 'Nothing was read since DataPortal started',
        text: 'Each client appears here, with the full cause of any failure. The client itself is told less.',
      }}
      keyOf={({ id }) => String(id)}
      columns={columns}
    />
  );
}
