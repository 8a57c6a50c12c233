// The worker thread on which a service runs the engine.
import { connections } from '../../connectors/endpoints.ts';
import { preload } from '../../connectors/preload.ts';
import type { RunOptions } from '../../engine/engine.ts';
import { createEngine } from '../../engine/index.ts';
import type { EngineTasks } from '../../features/runs/worker-engine.ts';
import { serveTasks } from '../../platform/threads.ts';
import { addFeatureSources } from '../sources.ts';

addFeatureSources();
const engine = createEngine(connections);

serveTasks<EngineTasks>({
  call({ method, args, input }, { signal, emit }) {
    const options: RunOptions = { ...input, signal, onProgress: (event) => void emit(event) };
    return (engine[method] as (...all: unknown[]) => Promise<unknown>)(...args, options);
  },
});

await preload(['source', 'destination']);
