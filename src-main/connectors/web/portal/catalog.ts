import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { portal, portalAddressSchema } from './index.ts';
import { type Catalog, catalogSchema, PORTAL_PATH } from './protocol.ts';
import { reach } from './source.ts';

/** What the Portal at an endpoint publishes. The endpoint need not name a DataSource. */
export async function listDataSources(endpoint: Endpoint, signal?: AbortSignal): Promise<Catalog['dataSources']> {
  const address = portalAddressSchema.safeParse(endpoint.settings);
  if (endpoint.connector !== portal.id || !address.success)
    throw new DataPortalError('usage', "Give the Portal's Source Host as host or host:port.");
  const { link } = await reach(address.data);
  try {
    return (await link.json({ path: `${PORTAL_PATH}/datasources`, signal }, catalogSchema)).dataSources;
  } finally {
    await link.close();
  }
}
