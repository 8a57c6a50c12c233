import { readdirSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { optimisingLate } from './test-support/programs.ts';

/** `.ci/run` leaves these to `.ci/long`. */
const LONG = /(soak|snowflake.statements|cosmosdb|(oracle|mssql|snowflake).conformance)\.test\.ts$/;

const files = ['src-main', 'src-renderer', 'src-shared', 'test-support', 'scripts', 'bench']
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((path) => `${folder}/${path}`))
  .filter((path) => /\.test\.tsx?$/.test(path) && !(process.env.DATAPORTAL_TEST_LONG === 'no' && LONG.test(path)));

/** A file that replaces modules needs a process of its own. The others share what is loaded. */
const replacesModules = (path: string) =>
  /vi\.(mock|doMock|stubGlobal)\(|test-support\/(oracle|electron-stand-in)\.ts/.test(readFileSync(path, 'utf8'));

/** Files start in the order of their size, so that the run ends on short ones. These are small, but take long. */
const SLOW = /(conformance|logins|kills|sizes|random|random-runs|cases|backlog|following)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  override async sort(specifications: TestSpecification[]) {
    const rank = ({ moduleId, project }: TestSpecification) =>
      project.name === 'isolated' ? 0 : SLOW.test(moduleId) ? 1 : 2;
    return (await super.sort(specifications)).toSorted((a, b) => rank(a) - rank(b));
  }
}

const common = {
  // A worker's heap would otherwise grow in many small steps, with a full collection at each, and V8 would optimise
  // much code that only one file uses.
  execArgv: ['--initial-old-space-size=512', '--min-semi-space-size=16', ...optimisingLate(500_000)],
  // Keeps compiled modules from one run to the next.
  experimental: { fsModuleCache: true },
  setupFiles: 'test-support/between-files.ts',
  // These only end a hang: tests share real servers, and none of them measures speed.
  testTimeout: 120_000,
  hookTimeout: 120_000,
};

export default defineConfig({
  test: {
    globalSetup: 'test-support/vitest-setup.ts',
    // Tests wait for servers and child processes much of the time, so the cores take more workers than their number.
    maxWorkers: Math.min(availableParallelism() + 2, 8),
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: { ...common, name: 'shared', isolate: false, include: files.filter((path) => !replacesModules(path)) } },
      { test: { ...common, name: 'isolated', include: files.filter(replacesModules) } },
    ],
  },
});
