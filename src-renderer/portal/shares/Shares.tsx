import { Badge } from '@mantine/core';
import { IconChartBar, IconPencil, IconPlayerPlay, IconPlus, IconTrash } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import type { ShareSummary, WorkspaceView } from '../../../src-shared/shares.ts';
import { trpc } from '../../api.ts';
import { Clipped } from '../../parts/Clipped.tsx';
import { buttonsColumn } from '../../parts/columns.tsx';
import { formatBrief, formatCount } from '../../parts/format.ts';
import type { GridColumn } from '../../parts/Grid.tsx';
import { ListSection } from '../../parts/ListSection.tsx';
import { statusOf } from '../../parts/run-labels.ts';
import { runShare } from './changes.ts';
import { NewShare } from './NewShare.tsx';
import { Delete } from './questions.tsx';
import { ShareDialog } from './ShareDialog.tsx';

/** A configuration, or a workspace that has none left. */
interface Row {
  workspace: WorkspaceView;
  share?: ShareSummary;
}

function lastRunOf({ share }: Row): string {
  if (!share?.lastRun) return share ? 'Never run' : '';
  const { endedAt, queuedAt } = share.lastRun;
  return `${statusOf(share.lastRun).label}, ${formatBrief(endedAt ?? queuedAt)}`;
}

function Name({ share }: Row): ReactNode {
  if (!share) return <Clipped c="dimmed">No configuration</Clipped>;
  const count = Object.values(share.newColumns).flat().length;
  return (
    <>
      <Clipped fw={550}>{share.name}</Clipped>
      {count > 0 && (
        <Badge color="yellow" flex="none">
          {formatCount(count, 'new column')}
        </Badge>
      )}
    </>
  );
}

export function Shares(): ReactNode {
  const { data, error } = useQuery(trpc.shares.list.queryOptions());
  const rows = data?.flatMap((workspace): Row[] =>
    workspace.shares.length > 0 ? workspace.shares.map((share) => ({ workspace, share })) : [{ workspace }],
  );
  const [opened, setOpened] = useState<string>();
  const [asked, setAsked] = useState<ReactNode>();
  const onClose = (): void => setAsked(undefined);
  const onCreated = (name: string): void => {
    onClose();
    setOpened(name);
  };
  const create = (workspace?: string): void =>
    setAsked(<NewShare workspace={workspace} onCreated={onCreated} onClose={onClose} />);
  const open = ({ workspace, share }: Row): void => (share ? setOpened(share.name) : create(workspace.name));
  const remove = ({ workspace, share }: Row): void =>
    setAsked(<Delete name={share?.name} workspace={workspace} onClose={onClose} />);
  const current = rows?.find(({ share }) => share && share.name === opened);

  const columns: GridColumn<Row>[] = [
    { header: 'Name', width: 'minmax(0, 1.5fr)', cell: (row) => <Name {...row} /> },
    { header: 'From', width: 'minmax(0, 2fr)', cell: ({ share }) => <Clipped c="dimmed">{share?.from ?? ''}</Clipped> },
    { header: 'Workspace', cell: ({ workspace }) => <Clipped>{workspace.name}</Clipped> },
    { header: 'Last Run', cell: (row) => <Clipped>{lastRunOf(row)}</Clipped> },
    buttonsColumn('5.5rem', (row) => {
      const { name } = row.share ?? row.workspace;
      return [
        row.share !== undefined && { icon: IconPlayerPlay, label: `Run ${name}`, onClick: () => runShare(name) },
        row.share
          ? { icon: IconPencil, label: `Open ${name}`, onClick: () => open(row) }
          : { icon: IconPlus, label: `Add a configuration to ${name}`, onClick: () => open(row) },
        { icon: IconTrash, label: `Delete ${name}`, onClick: () => remove(row) },
      ];
    }),
  ];
  return (
    <>
      <ListSection
        title="Shares"
        icon={IconChartBar}
        add={{ label: 'New Share', onClick: () => create() }}
        query={{ data: rows, error }}
        empty={{
          title: 'Nothing is shared',
          text: 'Give a BI tool read-only access to chosen tables, in a workspace apart from your database.',
        }}
        keyOf={({ workspace, share }) => `${workspace.name}/${share?.name ?? ''}`}
        columns={columns}
        onOpen={open}
        shortcuts={{ Delete: remove }}
      />
      {current?.share && (
        <ShareDialog key={opened} name={current.share.name} workspace={current.workspace} onOpen={setOpened} />
      )}
      {asked}
    </>
  );
}
