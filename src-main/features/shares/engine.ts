import type { Engine } from '../../engine/engine.ts';
import type { ShareStore } from './shares.ts';

/** The engine for the queue of runs. Whatever triggered a share's run, its reader can read the tables when it ends. */
export function withShares(store: ShareStore, engine: Engine): Pick<Engine, 'transfer'> {
  return {
    async transfer(transfer, options) {
      const name = options?.definition;
      if (name === undefined || !(await store.shares.find(name))) return engine.transfer(transfer, options);
      return (await import('./fill.ts')).fill({ store, engine }, name, transfer, options);
    },
  };
}
