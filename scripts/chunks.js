// Decides which modules share a file in dist/. Node takes about a millisecond over each file, however small.
import { join } from 'node:path';
import { root } from './fresh.js';

/** The files from which the usual transfers start. The bundler splits the rest as it likes. */
const STARTS = [
  'shells/library/index.ts',
  'shells/library/calls.ts',
  'shells/cli/main.ts',
  'shells/cli/perform.ts',
  'shells/threads/engine.ts',
  'connectors/databases/sqlite/worker.ts',
  ...['postgres', 'mysql', 'sqlite'].flatMap((vendor) =>
    ['source', 'destination'].map((role) => `connectors/databases/${vendor}/${role}.ts`),
  ),
].map((path) => join(root, 'src-main', path));

/** @typedef {{ getModuleInfo(id: string): { importedIds: string[], isEntry: boolean } | null }} Graph */

/**
 * A module and all that it imports at once, at any depth.
 * @param {string} start
 * @param {Graph} graph
 */
function loadedWith(start, graph) {
  if (!graph.getModuleInfo(start)) throw new Error(`${start} is not part of the build.`);
  const loaded = new Set([start]);
  for (const id of loaded) graph.getModuleInfo(id)?.importedIds.forEach((each) => loaded.add(each));
  return loaded;
}

/** Names a module's file after the usual jobs that load it, so that each loads few files and nothing it does not need. */
export function chunkByJobs() {
  /** @type {Set<string>[] | undefined} */
  let jobs;
  return (/** @type {string} */ id, /** @type {Graph} */ graph) => {
    jobs ??= STARTS.map((start) => loadedWith(start, graph));
    const users = jobs.reduce((bits, loaded, index) => bits | (Number(loaded.has(id)) << index), 0);
    return users === 0 || graph.getModuleInfo(id)?.isEntry ? null : `shared-${users.toString(16)}`;
  };
}
