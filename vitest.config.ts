import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{src-*,test-support,scripts,bench}/**/*.test.{ts,tsx}'],
    globalSetup: 'test-support/vitest-setup.ts',
    // Tests wait for servers and child processes much of the time, so the cores take more workers than their number.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    // These only end a hang: tests share real servers, and none of them measures speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
