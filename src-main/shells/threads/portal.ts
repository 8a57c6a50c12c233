import { connections } from '../../connectors/endpoints.ts';
import { preload } from '../../connectors/preload.ts';
import { hostSources } from '../../features/portal/hosting/host.ts';
import { concealed, publishedPart } from '../../features/portal/hosting/published.ts';
import type { PortalTask } from '../../features/portal/routes.ts';
import { addFeatureSources } from '../sources.ts';

addFeatureSources();
hostSources<PortalTask>(({ dataSource }, { signal }) => ({
  open: async () => publishedPart(await connections.openSource(dataSource.endpoint, signal), dataSource),
  conceal: (error, call) => concealed(error, `the DataSource "${dataSource.name}"`, call),
}));

await preload(['source']);
