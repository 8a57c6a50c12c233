import { Badge } from '@mantine/core';
import { IconDatabaseShare, IconPencil, IconTrash } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { DataSourceView } from '../../src-shared/data-sources.ts';
import { client, refresh, trpc } from '../api.ts';
import { Clipped } from '../parts/Clipped.tsx';
import { buttonsColumn } from '../parts/columns.tsx';
import type { GridColumn } from '../parts/Grid.tsx';
import { ListSection } from '../parts/ListSection.tsx';
import { usePortalUrl } from '../parts/portal-url.ts';
import { confirm } from '../parts/questions.ts';
import { DataSourceDialog } from './DataSourceDialog.tsx';

function Readers({ public: open, users }: DataSourceView): ReactNode {
  if (open) return <Badge color="orange">Public</Badge>;
  return users.length > 0 ? <Clipped>{users.join(', ')}</Clipped> : <Badge color="gray">Nobody yet</Badge>;
}

const contentOf = ({ query, tables }: DataSourceView): string =>
  query === undefined ? tables?.join(', ') || 'All tables' : 'A query';

function askWithdraw({ name }: DataSourceView): void {
  confirm({
    title: `Withdraw “${name}”?`,
    action: 'Withdraw',
    loss: 'Clients can no longer read it, and its users are removed. The database itself stays as it is.',
    onConfirm: () => client.portal.withdraw.mutate({ name }).then(() => refresh(trpc.portal.dataSources)),
  });
}

export function DataSources(): ReactNode {
  const [editing, setEditing] = useState<{ stored?: DataSourceView }>();
  const origin = usePortalUrl()?.replace(/^http/, 'portal');
  const edit = (stored: DataSourceView): void => setEditing({ stored });
  const reload = async (): Promise<void> => {
    const stored = (await client.portal.dataSources.query()).find(({ name }) => name === editing?.stored?.name);
    setEditing(stored && { stored });
  };
  const columns: GridColumn<DataSourceView>[] = [
    { header: 'Name', cell: ({ name }) => <Clipped fw={550}>{name}</Clipped> },
    { header: 'From', width: 'minmax(0, 2fr)', cell: ({ location }) => <Clipped c="dimmed">{location}</Clipped> },
    { header: 'Content', cell: (row) => <Clipped>{contentOf(row)}</Clipped> },
    { header: 'Readers', cell: (row) => <Readers {...row} /> },
    buttonsColumn('5.5rem', (row) => [
      origin !== undefined && {
        value: `${origin}/${encodeURIComponent(row.name)}`,
        label: `Copy the URL of ${row.name}`,
      },
      { icon: IconPencil, label: `Edit ${row.name}`, onClick: () => edit(row) },
      { icon: IconTrash, label: `Withdraw ${row.name}`, onClick: () => askWithdraw(row) },
    ]),
  ];
  return (
    <>
      <ListSection
        title="DataSources"
        icon={IconDatabaseShare}
        add={{ label: 'Publish', onClick: () => setEditing({}) }}
        query={useQuery(trpc.portal.dataSources.queryOptions())}
        empty={{
          title: 'Nothing is published',
          text: 'Publish a database, some of its tables or a query. Clients copy it without learning its login.',
        }}
        keyOf={({ name }) => name}
        columns={columns}
        onOpen={edit}
        shortcuts={{ Delete: askWithdraw }}
      />
      {editing && (
        <DataSourceDialog
          key={editing.stored?.revision}
          {...editing}
          onReload={reload}
          onClose={() => setEditing(undefined)}
        />
      )}
    </>
  );
}
