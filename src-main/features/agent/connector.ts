import { z } from 'zod';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { field } from '../../connectors/kit/server-fields.ts';
import type { Connector } from '../../engine/connector.ts';
import type { BaseStore } from '../../platform/store/index.ts';
import type { Agents } from './hub/agents.ts';

const fields = z.object({
  agent: field(z.string(), { label: 'Agent', help: 'Its name in the Portal tab.', refersTo: 'agent' }),
  source: field(z.string(), {
    label: 'DataSource',
    help: "One of the agent's sources, as the Portal tab lists them.",
    refersTo: 'agent-source',
  }),
});
export type Settings = z.output<typeof fields>;

function parse(location: string): Settings {
  try {
    const [agent, source, ...more] = location.replace(/^agent:\/\/|\/$/gi, '').split('/');
    if (!agent || !source || more.length > 0) throw new URIError();
    return { agent: decodeURIComponent(agent), source: decodeURIComponent(source) };
  } catch {
    throw new DataPortalError('usage', 'Write agent://Agent/DataSource, and percent-encode any "/" or "%" in a name.');
  }
}

/** The sources of this installation's agents. Reading one queues a job in the store, which `openStore` gives. */
export const agentConnector = (openStore: () => Promise<BaseStore & { agents: Agents }>): Connector<typeof fields> => ({
  id: 'agent',
  label: 'Agent',
  aliases: [],
  schemes: ['agent'],
  extensions: [],
  fields,
  notes: [
    'An agent runs beside a database in a private network, and dials out to this installation, its hub.',
    'Set it up in the Portal tab. The Portal must be on, and the agent online.',
    'Tables, filters and read-only queries work as with the database itself.',
  ],
  testedAgainst: 'Real agent and hub processes, over HTTPS',
  parse,
  format: ({ agent, source }) => `agent://${encodeURIComponent(agent)}/${encodeURIComponent(source)}`,
  address: ({ agent, source }) => `agent://${agent}/${source.toLowerCase()}`,
  async openSource(settings, signal) {
    const { openAgentSource } = await import('./hub/source.ts');
    const store = await openStore();
    return openAgentSource(store.agents, settings, signal).finally(() => store.close());
  },
});
