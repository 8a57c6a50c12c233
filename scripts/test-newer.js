// `npm run test:newer`: runs vitest, with any arguments given, on PostgreSQL 18 and MySQL. Debian only.
import { delimiter } from 'node:path';
import { ensureInstalled, main, run } from './fresh.js';
import { unpackNewerServers } from './newer-servers.js';
import { distribution, installPatchelf, installTestPrograms } from './system-packages.js';

await main(() => {
  if (distribution() !== 'debian') throw new Error("This takes Debian's packages, so it runs only on Debian.");
  installTestPrograms();
  installPatchelf();
  ensureInstalled();
  process.env.DATAPORTAL_TEST_PROGRAMS = unpackNewerServers().join(delimiter);
  delete process.env.DATAPORTAL_TEST_POSTGRES;
  delete process.env.DATAPORTAL_TEST_MYSQL;
  run('npm', 'test', '--', ...process.argv.slice(2));
});
