import { useSuspenseQuery } from '@tanstack/react-query';
import type { ConnectorInfo, Endpoint } from '../../src-shared/endpoint.ts';
import { once, trpc } from '../api.ts';

/** The source that has a form of its own in the Transfers tab. */
export const PORTAL = 'portal';

/** What a `ConnectionForm` starts with. */
export const blankDatabase: Endpoint = { connector: 'postgres', settings: {} };

export const connectorsQuery = trpc.connectors.list.queryOptions(undefined, once);

/** Every connector's declaration. The shell loads them before it shows a tab. */
export function useConnectors(): ConnectorInfo[] {
  return useSuspenseQuery(connectorsQuery).data;
}

export function useConnector(id: string): ConnectorInfo | undefined {
  return useConnectors().find((connector) => connector.id === id);
}
