// `npm run test:all`: sets up what is missing, then runs every test.
import { main, run } from './fresh.js';

await main(() => {
  run(process.execPath, 'scripts/set-up.js');
  run('npm', 'test');
  run('npm', 'run', 'test:e2e');
  run('npm', 'run', 'test:package');
});
