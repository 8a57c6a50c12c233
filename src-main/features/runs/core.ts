import type { Engine } from '../../engine/engine.ts';
import type { Log } from '../../platform/log.ts';
import type { Store } from '../../store/index.ts';
import type { Runs } from './index.ts';

/** What every feature builds on. The engine's calls run on worker threads. */
export interface Core {
  store: Store;
  engine: Engine;
  runs: Runs;
  /** Never give it a secret. */
  log: Log;
}
