import { test as base, expect, type Page } from '@playwright/test';
import { createCli } from '../test-support/index.ts';
import { drivesElectron, launchElectron } from './real-window.ts';

export { expect };

export interface App {
  /** The window. A restart may replace it. */
  page: Page;
  /** The command line, on the same home as the window. */
  cli: ReturnType<typeof createCli>;
  /** Stops the product with the signal, does what is to happen `meanwhile`, and starts it again on the same home. */
  restart(signal?: NodeJS.Signals, meanwhile?: () => Promise<void>): Promise<void>;
  openTab(name: 'Transfers' | 'Console' | 'Listeners' | 'Portal' | 'Overview'): Promise<void>;
}

/** Serves the built product and opens its link. */
async function launch(cli: App['cli'], page: Page) {
  const service = cli.start(['serve']);
  const [link] = await service.waitFor(/http:\S+#token=\S+/);
  await page.goto('about:blank');
  await page.goto(link);
  return { page, stop: (signal?: NodeJS.Signals) => service.stop(signal) };
}

/** Each test has the product to itself, at its first start. An uncaught error in the page fails the test. */
export const test = base.extend<{ app: App }>({
  app: async ({ page }, use) => {
    const errors: Error[] = [];
    const cli = createCli();
    const start = async () => {
      const started = await (drivesElectron() ? launchElectron(cli) : launch(cli, page));
      started.page.on('pageerror', (error) => errors.push(error));
      await expect(started.page.getByRole('tab', { name: 'Transfers' })).toBeVisible();
      return started;
    };
    let running = await start();
    // The form shows once the sample is published, which turns the HTTP Portal on.
    await expect(running.page.getByRole('button', { name: 'TRANSFER NOW' })).toBeVisible();
    await use({
      cli,
      get page() {
        return running.page;
      },
      async restart(signal, meanwhile) {
        await running.stop(signal);
        await meanwhile?.();
        running = await start();
      },
      openTab: (name) => running.page.getByRole('tablist', { name: 'Main' }).getByRole('tab', { name }).click(),
    });
    await running.stop();
    expect(errors).toEqual([]);
  },
});
