import { existsSync } from 'node:fs';
import type { TestProject } from 'vitest/node';
import { ensureBuilt } from '../scripts/fresh.js';
import { allNeeds, describeMissing, reportSkips } from './needs.ts';
import { setUpRun } from './setup.ts';

export default function setup(project: TestProject): Promise<() => Promise<void>> {
  reportSkips(describeMissing(allNeeds));
  if (existsSync('src-main/shells/cli/main.ts')) ensureBuilt(['main']);
  project.onTestsRerun(() => ensureBuilt(['main']));
  return setUpRun();
}
