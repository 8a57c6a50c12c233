// Test files share a process, so each leaves it as it was.
import { afterAll, vi } from 'vitest';
import { dropNamedDatabases } from './databases.ts';

afterAll(async () => {
  vi.useRealTimers().unstubAllEnvs().restoreAllMocks();
  await dropNamedDatabases();
});
