import { linkSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test-support/index.ts';
import { fileInFolder } from './file-folder.ts';

const outside = realpathSync(scratchFolder());
const folder = join(outside, 'files');
mkdirSync(join(folder, 'sub'), { recursive: true });
writeFileSync(join(outside, 'other.db'), '');
symlinkSync(outside, join(folder, 'up'));
symlinkSync(join(outside, 'absent.db'), join(folder, 'dangling.db'));
linkSync(join(outside, 'other.db'), join(folder, 'hard.db'));

test.each(['a.db', 'sub', 'sub/a.db', '..a.db', join(folder, 'a.db')])('%s is inside', async (name) => {
  expect(await fileInFolder(folder, name)).toBe(name.startsWith(folder) ? name : join(folder, name));
});

test.each([
  ...['../a.db', 'sub/../../a.db', join(outside, 'a.db'), `${folder}2/a.db`, '..\\a.db'],
  ...['up/a.db', 'dangling.db', 'hard.db', 'up', '.', 'absent/a.db', ':memory:', 'file:a.db?mode=ro', 'nul.db'],
])('%s is refused', async (name) => {
  await expect(fileInFolder(folder, name)).rejects.toThrow("inside the listener's folder");
});
