import { ServerSwitch, type SwitchOptions } from '../../platform/http/switch.ts';
import type { PortalStore } from './data-sources.ts';

export type Protocol = 'http' | 'https';

/** The Portal's two servers, as their saved settings have them. Without `listen` they only keep those settings. */
export function portalSwitches(
  { settings }: PortalStore,
  listen?: SwitchOptions['listen'],
): Record<Protocol, ServerSwitch> {
  return {
    http: new ServerSwitch({ settings, listen, name: 'portal.http', secure: false, defaultPort: 8280 }),
    https: new ServerSwitch({ settings, listen, name: 'portal.https', secure: true, defaultPort: 8480 }),
  };
}
