import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { openStore } from '../src-main/shells/store.ts';
import { scratchFolder } from './scratch.ts';

/** A store that is closed after the test. Its key is given, so the user's keychain is left alone. */
export async function testStore(home = scratchFolder(), key = 'ab'.repeat(32)) {
  vi.stubEnv('DATAPORTAL_KEY', key);
  const store = await openStore(home);
  onTestFinished(() => store.close());
  return store;
}

/** The bytes of every file in and below a folder, as text in which to look for a secret. */
export function folderContent(folder: string): string {
  return readdirSync(folder, { withFileTypes: true, recursive: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'))
    .join('\n');
}
