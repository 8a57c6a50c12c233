import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { SNAPSHOT, snapshotPath } from '../../../../src-shared/shares.ts';
import type { WorkspaceProvider, Workspace } from '../../../engine/workspaces.ts';
import { ThreadPool } from '../../../platform/threads.ts';
import type { SqliteTasks } from './worker.ts';

const workingFile = ({ server }: Workspace): string => String(server.settings.path);

/** What readers download. Runs write to another file, which also holds the ledger. */
const publishedFile = (workspace: Workspace): string => join(dirname(workingFile(workspace)), 'published.db');

/** The Portal admits the reader, by a hash in the store. */
export const snapshotWorkspaces: WorkspaceProvider = {
  credential: 'password',
  inHome: (home, name) => ({ connector: SNAPSHOT, settings: { path: join(home, 'shares', name, `${name}.db`) } }),
  publishedFile,
  async create(workspace) {
    await mkdir(dirname(workingFile(workspace)), { recursive: true, mode: 0o700 });
    return {};
  },
  destination: ({ server }) => server,
  async grant(workspace, tables) {
    const to = publishedFile(workspace);
    if (tables.length === 0) return rm(to, { force: true });
    const task = { from: workingFile(workspace), to, tables: tables.map(({ name }) => name) };
    await new ThreadPool<SqliteTasks>('sqlite-worker.js').use((thread) => thread.run('publish', task));
  },
  reset: () => Promise.resolve(),
  remove: (workspace) => rm(dirname(workingFile(workspace)), { recursive: true, force: true }),
  details: ({ name, reader }) => ({ 'Path on the Portal': snapshotPath(name), 'User Name': reader }),
};
