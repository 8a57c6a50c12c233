import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fileWith } from '../../test-support/files.ts';
import { createCli } from '../../test-support/index.ts';

test.each([[['transfer', '--from', fileWith('n\n1\n'), '--to', 'copy.db']], [['definitions', 'list']]])(
  'a system whose glibc is too old for the driver gets advice (%j)',
  async (args) => {
    const cli = createCli();
    const oldSystem = join(cli.home, 'old-system.cjs');
    const error = "/lib64/libc.so.6: version `GLIBC_2.33' not found (required by better_sqlite3.node)";
    writeFileSync(oldSystem, `process.dlopen = () => { throw new Error(${JSON.stringify(error)}); };`);
    const { status, stderr } = await cli.run(args, { env: { NODE_OPTIONS: `--require ${oldSystem}` } });
    expect([status, stderr]).toEqual([
      1,
      expect.stringMatching(/lacks GLIBC_2\.33\. Use one with glibc 2\.34.*npm run build-release/),
    ]);
  },
);
