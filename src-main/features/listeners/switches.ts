import { publicOrigin } from '../../platform/http/origin.ts';
import { ServerSwitch, type SwitchOptions } from '../../platform/http/switch.ts';
import { TRANSFER_PATH } from './protocol.ts';
import { settable } from './stored.ts';
import type { ListenerStore } from './users.ts';

export interface Switches {
  http: ServerSwitch;
  ssl: ServerSwitch;
}

/** Without `listen` they only keep their settings. */
export function listenerSwitches({ settings }: ListenerStore, listen?: SwitchOptions['listen']): Switches {
  return {
    http: new ServerSwitch({ settings, listen, name: 'listeners.http', secure: false, defaultPort: 8281 }),
    ssl: new ServerSwitch({ settings, listen, name: 'listeners.ssl', secure: true, defaultPort: 8481 }),
  };
}

export interface TriggerUrl {
  /** With the declared parameters at their defaults, and without a login. */
  url: string;
  listening: boolean;
  passwordRequired: boolean;
}

/** The URL that runs a definition: on the listener that is on, SSL first, or else where the HTTP one would be. */
export async function triggerUrl(
  { definitions }: ListenerStore,
  { http, ssl }: Switches,
  name: string,
): Promise<TriggerUrl> {
  const { transfer, passwordRequired } = await definitions.get(name);
  const [plain, secure] = [await http.view(), await ssl.view()];
  const view = [secure, plain].find(({ url }) => url) ?? [secure, plain].find(({ on }) => on) ?? plain;
  const values = settable(transfer.parameters).map((each) => [each.name, each.default ?? '']);
  const query = new URLSearchParams([['TransferDef', name], ...values]).toString();
  const url = `${publicOrigin(view)}${TRANSFER_PATH}?${query}`;
  return { url, listening: view.url !== undefined, passwordRequired };
}
