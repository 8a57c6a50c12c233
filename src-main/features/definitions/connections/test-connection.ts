import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { findConnector } from '../../../connectors/endpoints.ts';
import type { Engine } from '../../../engine/engine.ts';

/** Connects, and answers with a sentence. A connection has no role, so it is tried as a source where it can be one. */
export function testConnection(engine: Engine, endpoint: Endpoint, signal?: AbortSignal): Promise<string> {
  return engine.test(endpoint, findConnector(endpoint.connector).openSource ? 'source' : 'destination', { signal });
}
