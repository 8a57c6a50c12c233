import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { SNAPSHOT, snapshotPath } from '../../../../src-shared/shares.ts';
import { builtFile } from '../../../platform/built.ts';
import type { WorkspaceProvider } from '../provider.ts';
import type { Workspace } from '../shares.ts';
import type { SnapshotTask } from './snapshot-worker.ts';

const workingFile = ({ server }: Workspace): string => String(server.settings.path);

/** What readers download. Runs write to another file, which also holds the ledger. */
export const publishedFile = (workspace: Workspace): string => join(dirname(workingFile(workspace)), 'published.db');

/** The Portal admits the reader, by a hash in the store. */
export const snapshotWorkspaces: WorkspaceProvider = {
  connector: SNAPSHOT,
  credential: 'password',
  inHome: (home, name) => ({ connector: SNAPSHOT, settings: { path: join(home, 'shares', name, `${name}.db`) } }),
  async create(workspace) {
    await mkdir(dirname(workingFile(workspace)), { recursive: true, mode: 0o700 });
    return {};
  },
  destination: ({ server }) => server,
  async grant(workspace, tables) {
    const to = publishedFile(workspace);
    if (tables.length === 0) return rm(to, { force: true });
    const workerData: SnapshotTask = { from: workingFile(workspace), to, tables: tables.map(({ name }) => name) };
    await once(new Worker(builtFile('snapshot-worker.js'), { workerData }), 'exit');
  },
  reset: () => Promise.resolve(),
  remove: (workspace) => rm(dirname(workingFile(workspace)), { recursive: true, force: true }),
  details: ({ name, reader }) => ({ 'Path on the Portal': snapshotPath(name), 'User Name': reader }),
};
