import type { DataSource } from '../../../src-shared/data-sources.ts';
import { preload } from '../../connectors/preload.ts';
import { hubConnections } from '../agent/hub/connections.ts';
import { hostSources } from '../hosting/host.ts';
import { concealed, publishedPart } from '../hosting/published.ts';

export interface PortalTask {
  dataSource: DataSource;
  compress: boolean;
}

hostSources<PortalTask>(({ dataSource }, { signal }) => ({
  open: async () => publishedPart(await hubConnections.openSource(dataSource.endpoint, signal), dataSource),
  conceal: (error, call) => concealed(error, `the DataSource "${dataSource.name}"`, call),
}));

await preload();
