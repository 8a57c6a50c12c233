import { availableParallelism } from 'node:os';
import { defineConfig } from '@playwright/test';
import { drivesElectron } from './e2e/real-window.ts';
import { findChromium } from './scripts/programs.js';

const executablePath = await findChromium();

export default defineConfig({
  testDir: 'e2e',
  globalSetup: './test-support/playwright-setup.ts',
  // The set-up says so when this leaves nothing to run.
  testIgnore: executablePath ? [] : '**',
  fullyParallel: true,
  // Real windows share one display's focus and clipboard.
  workers: drivesElectron() ? 1 : Math.min(availableParallelism(), 4),
  forbidOnly: !!process.env.CI,
  // Generous, because these only end a test that is failing anyway.
  timeout: 420_000,
  expect: { timeout: 60_000 },
  reporter: 'list',
  use: {
    viewport: { width: 1024, height: 700 },
    locale: 'en-US',
    actionTimeout: 60_000,
    reducedMotion: 'reduce',
    permissions: ['clipboard-read', 'clipboard-write'],
    screenshot: 'only-on-failure',
    // A page lives for seconds, in which optimising its code costs more than it saves.
    launchOptions: {
      executablePath,
      args: ['--js-flags=--max-optimized-bytecode-size=0 --no-maglev --min-semi-space-size=32'],
    },
  },
});
