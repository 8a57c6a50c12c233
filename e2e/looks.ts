import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, type Page } from '@playwright/test';
import type axe from 'axe-core';

const AXE_SCRIPT = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** The themes differ in colours alone, so the other rules run on one of them. */
const COLOUR_RULES = ['color-contrast', 'link-in-text-block'];

export async function violationsOn(page: Page, runOnly?: string[]) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(AXE_SCRIPT);
  // Describing every element that passes would take longer than the check.
  const options: axe.RunOptions = { resultTypes: ['violations'], ...(runOnly && { runOnly }) };
  return page.evaluate(
    async (options) => (await (window as unknown as { axe: typeof axe }).axe.run(options)).violations,
    options,
  );
}

/** Ends the fades from one theme's colours to the other's. Each that ends may start others in the elements within. */
function endFades() {
  const fades = document.getAnimations().filter((each) => each instanceof CSSTransition);
  for (const fade of fades) fade.finish();
  return fades.length === 0;
}

async function expectWholeButtons(page: Page, name: string) {
  const clipped = await page.evaluate(() =>
    [...document.querySelectorAll('.mantine-Button-label')]
      .filter(({ scrollWidth, clientWidth }) => scrollWidth > clientWidth)
      .map(({ textContent }) => textContent),
  );
  expect.soft(clipped, `${name} cuts off no button's label`).toEqual([]);
}

/**
 * Checks the screen as it stands, in both themes: axe finds no violation, nothing reaches past the window's edge, and
 * no button's label is cut off.
 * With DATAPORTAL_TEST_SCREENSHOTS naming a folder, it also leaves pictures there, in two sizes.
 */
export async function checkLooks(page: Page, name: string) {
  const folder = process.env.DATAPORTAL_TEST_SCREENSHOTS;
  await page.mouse.move(0, 0);
  // A change of theme takes long, so the page stays in whichever comes second.
  const isDark = await page.evaluate(() => matchMedia('(prefers-color-scheme: dark)').matches);
  for (const colorScheme of isDark ? (['dark', 'light'] as const) : (['light', 'dark'] as const)) {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    await expect(page.locator('html')).toHaveAttribute('data-mantine-color-scheme', colorScheme);
    await page.waitForFunction(endFades);
    if (folder) {
      for (const size of [
        { width: 1440, height: 900 },
        { width: 1024, height: 700 },
      ]) {
        await page.setViewportSize(size);
        await page.screenshot({ path: join(folder, `${name}-${colorScheme}-${size.width}.png`) });
      }
    }
    const violations = await violationsOn(page, colorScheme === 'dark' ? COLOUR_RULES : undefined);
    const found = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`),
    );
    expect.soft(found, `${name}, ${colorScheme}`).toEqual([]);
  }
  const overflow = await page.evaluate(() => {
    const { scrollWidth, scrollHeight } = document.documentElement;
    return [scrollWidth > innerWidth, scrollHeight > innerHeight];
  });
  expect.soft(overflow, `${name} fits the window`).toEqual([false, false]);
  await expectWholeButtons(page, name);
}
