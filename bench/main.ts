import { availableParallelism } from 'node:os';
import { Argument, Command, InvalidArgumentError } from 'commander';
import { findProgram } from '../scripts/programs.js';
import { clients } from '../test-support/clients.ts';
import { absentDatabase, createDatabase, startServer, type TestDatabase, type Vendor } from '../test-support/index.ts';
import { describeMissing } from '../test-support/needs.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { courseOf } from './courses.ts';
import { differences, fingerprint } from './fingerprint.ts';
import { direct, race } from './race.ts';
import { report } from './report.ts';
import { routes } from './routes.ts';
import { loadShop, shopTables } from './shop.ts';

function positive(text: string): number {
  if (Number.isFinite(Number(text)) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above zero.');
}

const command = new Command('npm run bench --')
  .description('Times routes on the shop database beside other tools, and checks every copy.')
  .addArgument(
    new Argument('[routes...]').choices([...Object.keys(routes), 'all']).default(Object.keys(routes).slice(0, 1)),
  )
  .option('--scale <factor>', 'multiplies the rows', positive, 1)
  .option('--rounds <count>', 'runs of each tool', (text) => Math.ceil(positive(text)), 3)
  .option('--no-peers', 'leaves the other tools out')
  .option('--no-portal', 'leaves the copies through a Portal and an agent out')
  .parse();
const [chosen] = command.processedArgs as [string[]];
const options = command.opts<{ scale: number; rounds: number; peers: boolean; portal: boolean }>();

const lacking = [...describeMissing(['postgres', 'mysql', 'sqlite']), ...(findProgram('time') ? [] : ['GNU time'])];
if (lacking.length > 0) throw new Error(`The benchmark needs ${lacking.join(', ')}.`);

openRunFolder();
// Exiting, unlike dying of the signal, removes the run's folder.
process.once('SIGINT', () => process.exit(130));
const [postgres, mysql] = await Promise.all([
  // pgloader reads wall-clock times as instants in the server's zone, and the check reads them in UTC.
  startServer('postgres', { durable: true, settings: { timezone: 'UTC' } }),
  startServer('mysql', { durable: true }),
]);
const create = (vendor: Vendor) =>
  vendor === 'sqlite' ? createDatabase(vendor) : { postgres, mysql }[vendor].createDatabase();

try {
  console.error('Loading the shop database…');
  const shop = await create('mysql');
  await loadShop(shop, options.scale);
  const expected = await fingerprint(shop);

  /** The shop in another vendor is DataPortal's own copy, used only once it has been found exact. */
  const copyShop = async (vendor: Vendor): Promise<TestDatabase> => {
    const copy = await create(vendor);
    await direct(shop.url).copy(copy);
    const wrong = await differences(copy, expected);
    if (wrong.length > 0) throw new Error(`The ${vendor} source has wrong ${wrong.join(', ')}.`);
    if (vendor === 'postgres') await copy.exec('VACUUM ANALYZE');
    return copy;
  };
  const sources: Partial<Record<Vendor, TestDatabase>> = { mysql: shop };
  const shopIn = async (vendor: Vendor) => (sources[vendor] ??= await copyShop(vendor));

  const rows = shopTables.reduce((sum, { name }) => sum + Number(expected[`${name} count`]), 0);
  const versions = [await clients.postgres(postgres.url, 'SHOW server_version'), await shop.query('SELECT version()')];
  console.log(
    `${rows.toLocaleString('en')} rows; ${availableParallelism()} ${process.arch} cores; Node ${process.versions.node}; PostgreSQL ${versions.join('; ')}`,
  );

  for (const [name, route] of Object.entries(routes)) {
    if (!chosen.includes(name) && !chosen.includes('all')) continue;
    console.error(`Running ${name}…`);
    const results = await race(await courseOf(route, { ...options, expected, shopIn }), {
      rounds: options.rounds,
      // Each tool makes its SQLite file, as it would for a user.
      create: async () => (route.to === 'sqlite' ? absentDatabase('sqlite') : await create(route.to)),
      settle: () => clients.postgres(postgres.url, 'CHECKPOINT'),
    });
    console.log(`\n${name}\n\n${report(results)}`);
    if (results.some(({ entrant, faults }) => entrant.ours && faults.size > 0)) process.exitCode = 1;
  }
} finally {
  await Promise.all([postgres.stop(), mysql.stop()]);
}
