// Installs and builds whatever the tests and the checks need and this machine lacks.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { installCondaPackages } from './conda-packages.js';
import { ensureBuilt, ensureInstalled, main, root, run } from './fresh.js';
import { findChromium, hasOdbcDriver } from './programs.js';
import { distribution, installChromium, installTestPrograms } from './system-packages.js';

await main(async () => {
  if (distribution()) installTestPrograms();
  installCondaPackages();
  ensureInstalled();
  if (hasOdbcDriver('SQLite3') && !existsSync(join(root, 'node_modules/odbc/lib/bindings'))) {
    console.error('Setting up the ODBC driver, which may have to compile…');
    run('npm', 'rebuild', 'odbc', '--loglevel=error');
  }
  if (!(await findChromium())) installChromium();
  ensureBuilt();
});
