import { Badge } from '@mantine/core';
import { IconBan, IconKey, IconPencil, IconRouter, IconTrash, type Icon } from '@tabler/icons-react';
import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { type AgentKey, agentState, type AgentView } from '../../../src-shared/agents.ts';
import { client, refresh, trpc } from '../../api.ts';
import { Clipped } from '../../parts/Clipped.tsx';
import { buttonsColumn } from '../../parts/columns.tsx';
import type { GridColumn } from '../../parts/Grid.tsx';
import { ListSection } from '../../parts/ListSection.tsx';
import { confirm } from '../../parts/questions.ts';
import { submitOnce } from '../../parts/submit.ts';
import { AgentDialog } from './AgentDialog.tsx';
import { KeyDialog } from './KeyDialog.tsx';
import { PortalNeeded } from './PortalNeeded.tsx';

const states: Record<ReturnType<typeof agentState>, { label: string; color: string }> = {
  online: { label: 'Online', color: 'teal' },
  unhealthy: { label: 'Unhealthy', color: 'orange' },
  offline: { label: 'Offline', color: 'gray' },
  revoked: { label: 'Revoked', color: 'red' },
};

/** What can be done to an agent after a question. */
const actions = {
  newKey: {
    icon: IconKey,
    verb: 'New Key',
    label: 'New key for',
    loss: (
      <>
        The present key stops working at once.
        <PortalNeeded mt="sm" />
      </>
    ),
  },
  revoke: {
    icon: IconBan,
    verb: 'Revoke',
    label: 'Revoke',
    loss: 'Its jobs stop, and it is locked out until it gets a new key.',
  },
  remove: {
    icon: IconTrash,
    verb: 'Delete',
    label: 'Delete',
    loss: 'Its key, its sources and their logins are removed.',
  },
} satisfies Record<string, { icon: Icon; verb: string; label: string; loss: ReactNode }>;

const running = ({ instances }: AgentView): string =>
  instances.flatMap(({ online, host, version }) => (online ? [`${host} (${version})`] : [])).join(', ');

export function Agents(): ReactNode {
  const query = useQuery(trpc.agents.list.queryOptions());
  const [editing, setEditing] = useState<{ name?: string }>();
  const [issued, setIssued] = useState<AgentKey>();
  const ask = (action: keyof typeof actions, name: string): void => {
    const { verb, label, loss } = actions[action];
    const onConfirm = async (): Promise<void> => {
      const key = await submitOnce(`${action} ${name}`, (once) => client.agents[action].mutate({ name }, once));
      await refresh(trpc.agents);
      setIssued(key ?? undefined);
    };
    confirm({ title: `${label} “${name}”?`, action: verb, loss, onConfirm });
  };
  const current = query.data?.find(({ name }) => name === editing?.name);
  const columns: GridColumn<AgentView>[] = [
    { header: 'Name', cell: ({ name }) => <Clipped fw={550}>{name}</Clipped> },
    {
      header: 'State',
      width: '6rem',
      cell: (agent) => <Badge color={states[agentState(agent)].color}>{states[agentState(agent)].label}</Badge>,
    },
    { header: 'Running on', cell: (agent) => <Clipped>{running(agent)}</Clipped> },
    { header: 'Mode', width: '6.5rem', cell: ({ url }) => (url ? 'Synchronous' : 'Asynchronous') },
    { header: 'Sources', cell: ({ sources }) => <Clipped>{sources.map(({ name }) => name).join(', ')}</Clipped> },
    buttonsColumn('7rem', ({ name, revoked }) => [
      { icon: IconPencil, label: `Edit ${name}`, onClick: () => setEditing({ name }) },
      ...(['newKey', 'revoke', 'remove'] as const).map((action) => ({
        icon: actions[action].icon,
        label: `${actions[action].label} ${name}`,
        disabled: revoked && action === 'revoke',
        onClick: () => ask(action, name),
      })),
    ]),
  ];
  return (
    <>
      <ListSection
        title="Agents"
        icon={IconRouter}
        add={{ label: 'New Agent', onClick: () => setEditing({}) }}
        query={query}
        empty={{
          title: 'No agents',
          text: 'An agent runs beside a database behind a firewall and dials out to this Portal, so that transfers here can read it.',
        }}
        keyOf={({ code }) => code}
        columns={columns}
        onOpen={({ name }) => setEditing({ name })}
        shortcuts={{ Delete: ({ name }) => ask('remove', name) }}
      />
      {editing && <AgentDialog current={current} onIssued={setIssued} onClose={() => setEditing(undefined)} />}
      {issued && <KeyDialog issued={issued} onClose={() => setIssued(undefined)} />}
    </>
  );
}
