import type { Listeners } from '../../features/listeners/index.ts';
import type { Portal } from '../../features/portal/index.ts';
import type { Core } from '../../features/runs/core.ts';

export interface Services extends Core {
  portal: Portal;
  listeners: Listeners;
}

/** What the window's procedures get as their `ctx`. */
export interface CallContext extends Services {
  /** The same in each repeat of one submission. */
  submission?: string;
}
