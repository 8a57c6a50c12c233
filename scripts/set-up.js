// Installs and builds whatever the tests and the checks need and this machine lacks.
// With --no-drivers it leaves out the native drivers, which take long to compile and which the checks do not need.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { unpackApplicationSchemas } from './application-schemas.js';
import { installCondaPackages } from './conda-packages.js';
import { ensureBuilt, ensureInstalled, ensurePackages, main, root, run } from './fresh.js';
import { findChromium, hasOdbcDriver } from './programs.js';
import { distribution, installChromium, installTestPrograms } from './system-packages.js';

await main(async () => {
  if (distribution()) installTestPrograms();
  if (distribution()) unpackApplicationSchemas();
  installCondaPackages();
  ensurePackages();
  if (!(await findChromium())) installChromium();
  ensureBuilt();
  if (process.argv.includes('--no-drivers')) return;
  ensureInstalled();
  if (hasOdbcDriver('SQLite3') && !existsSync(join(root, 'node_modules/odbc/lib/bindings'))) {
    console.error('Setting up the ODBC driver, which may have to compile…');
    run('npm', 'rebuild', 'odbc', '--loglevel=error');
  }
});
