import { addConnector } from '../connectors/registry.ts';
import { agentConnector } from '../features/agent/connector.ts';

/** Adds the sources that features bring. Every process and thread of an installation calls this at its start. */
export function addFeatureSources(): void {
  addConnector(agentConnector(async () => (await import('./store.ts')).openStore()));
}
