import { Badge, Fieldset, Group, Stack, Text } from '@mantine/core';
import type { ReactNode } from 'react';
import type { AgentInstance } from '../../../src-shared/agents.ts';
import { formatMoment } from '../../parts/format.ts';
import { Hint } from '../../parts/Hint.tsx';

function Instance({ host, version, online, lastSeen, health }: AgentInstance): ReactNode {
  return (
    <div>
      <Group gap="xs">
        <Badge color={online ? 'teal' : 'gray'}>{online ? 'Online' : 'Offline'}</Badge>
        <Text fw={550}>{host}</Text>
        <Hint>
          Version {version}, last seen {formatMoment(lastSeen)}
          {health && `, checked ${formatMoment(health.at)}`}
        </Hint>
      </Group>
      {health?.sources.map(({ name, problem }) => (
        <Text key={name} size="xs" mt={2} c={problem ? 'red' : 'dimmed'}>
          {name}: {problem ?? 'healthy'}
        </Text>
      ))}
    </div>
  );
}

/** The processes that run under one agent's code, each with its last health check. */
export function Instances({ code, instances }: { code: string; instances: AgentInstance[] }): ReactNode {
  return (
    <Fieldset legend="Health">
      <Stack gap="xs" style={{ overflowWrap: 'anywhere' }}>
        {instances.map((instance) => (
          <Instance key={instance.id} {...instance} />
        ))}
        {instances.length === 0 && <Text c="dimmed">No agent with the code {code} has connected yet.</Text>}
      </Stack>
    </Fieldset>
  );
}
