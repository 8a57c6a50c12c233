import { connections, resolveEndpoint } from '../../../connectors/endpoints.ts';
import { agent } from '../../../connectors/web/agent/index.ts';
import type { Connections } from '../../../engine/connector.ts';

/** Every connector's connections, and the sources of this installation's agents, which only its store knows. */
export const hubConnections: Connections = {
  ...connections,
  async openSource(endpoint, signal) {
    const { connector, settings } = resolveEndpoint(endpoint);
    if (connector !== agent) return connections.openSource(endpoint, signal);
    const [{ openStore }, { openAgentSource }] = await Promise.all([
      import('../../../store/index.ts'),
      import('./source.ts'),
    ]);
    const store = await openStore();
    return openAgentSource(store.agents, agent.fields.parse(settings), signal).finally(() => store.close());
  },
};
