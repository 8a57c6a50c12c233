import type { Engine } from '../engine/engine.ts';
import type { Listeners } from '../listeners/index.ts';
import type { Log } from '../monitor/log.ts';
import type { Portal } from '../portal/index.ts';
import type { Runs } from '../runs/index.ts';
import type { Store } from '../store/index.ts';

/** What every service builds on. The engine's calls run on worker threads. */
export interface Core {
  store: Store;
  engine: Engine;
  runs: Runs;
  /** Never give it a secret. */
  log: Log;
}

export interface Services extends Core {
  portal: Portal;
  listeners: Listeners;
}

/** What the window's procedures get as their `ctx`. */
export interface CallContext extends Services {
  /** The same in each repeat of one submission. */
  submission?: string;
}
