import type { Endpoint } from '../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { findConnector, resolveEndpoint } from '../../connectors/endpoints.ts';
import { connectors } from '../../connectors/registry.ts';
import type { Connector } from '../../engine/connector.ts';
import type { WorkspaceProvider } from '../../engine/workspaces.ts';

/** The connectors that can hold a workspace. Those with a server come first. */
export function workspaceConnectors(): Connector[] {
  const hasPath = ({ extensions }: Connector): number => Math.sign(extensions.length);
  return connectors.filter((each) => 'workspaces' in each).sort((a, b) => hasPath(a) - hasPath(b));
}

export function providerFor(id: string): Promise<WorkspaceProvider> {
  const connector = findConnector(id);
  if (connector.workspaces) return connector.workspaces();
  const known = workspaceConnectors()
    .map(({ label }) => label)
    .join(', ');
  return Promise.reject(
    new DataPortalError('usage', `${connector.label} cannot hold a share's workspace. These can: ${known}.`),
  );
}

/** A server's endpoint as providers take it: checked, and with its defaults. */
export function resolved(server: Endpoint): Endpoint {
  const { connector, settings } = resolveEndpoint(server);
  return { connector: connector.id, settings: settings as Endpoint['settings'] };
}
