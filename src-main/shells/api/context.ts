import type { Listeners } from '../../features/listeners/server.ts';
import type { Portal } from '../../features/portal/server.ts';
import type { Core } from '../../features/runs/core.ts';
import type { Store } from '../store.ts';

export interface Services extends Core<Store> {
  portal: Portal;
  listeners: Listeners;
}

/** What the window's procedures get as their `ctx`. */
export interface CallContext extends Services {
  /** The same in each repeat of one submission. */
  submission?: string;
}
