import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { Endpoint, FieldInfo } from '../../src-shared/endpoint.ts';
import { trpc } from '../api.ts';
import { useConnector } from './connectors.ts';
import { wholeRow } from './FieldGrid.tsx';
import { NameSelect } from './NameSelect.tsx';

interface AgentFieldProps {
  field: FieldInfo;
  endpoint: Endpoint;
  onChange: (endpoint: Endpoint) => void;
}

/** A choice among this hub's agents, or among the chosen agent's sources. Another agent starts the form afresh. */
export function AgentField({ field: { name, label, refersTo }, endpoint, onChange }: AgentFieldProps): ReactNode {
  const { data: agents = [] } = useQuery(trpc.agents.list.queryOptions());
  const { settings } = endpoint;
  const agentField = useConnector(endpoint.connector)?.fields.find((each) => each.refersTo === 'agent');
  const agent = agentField && settings[agentField.name];
  const isAgent = refersTo === 'agent';
  const chosenAgent = agents.find((each) => [each.name, ...(each.formerNames ?? [])].includes(String(agent)));
  const offered = isAgent ? agents : (chosenAgent?.sources ?? []);
  const isRenamed = isAgent && chosenAgent && chosenAgent.name !== agent;
  return (
    <NameSelect
      label={label}
      description={isRenamed ? `Now named “${chosenAgent.name}”` : undefined}
      style={isAgent ? undefined : wholeRow}
      names={offered.map((each) => each.name)}
      prompt={offered.length > 0 || (!isAgent && !agent) ? 'Choose one' : 'See the Portal tab'}
      value={String(settings[name] ?? '')}
      onChange={(chosen) => onChange({ ...endpoint, settings: { ...(!isAgent && settings), [name]: chosen } })}
    />
  );
}
