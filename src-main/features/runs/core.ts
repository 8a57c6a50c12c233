import type { Engine } from '../../engine/engine.ts';
import type { Log } from '../../platform/log.ts';
import type { RunStore } from './history.ts';
import type { Runs } from './runs.ts';

/** What every feature builds on. The engine's calls run on worker threads. */
export interface Core<Store extends RunStore = RunStore> {
  store: Store;
  engine: Engine;
  runs: Runs;
  /** Never give it a secret. */
  log: Log;
}
