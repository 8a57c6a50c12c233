// Times incremental loads of the shop's orders. Run "npm run build", then "npx jiti bench/incremental.ts".
import { cliPath } from '../test-support/cli.ts';
import { startServer } from '../test-support/index.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { measure, type Measurement, median } from './measure.ts';
import { loadShop } from './shop.ts';

const ROUNDS = 3;

openRunFolder();
const [postgres, mysql] = await Promise.all([
  startServer('postgres', { durable: true }),
  startServer('mysql', { durable: true }),
]);
try {
  const shop = await mysql.createDatabase();
  await loadShop(shop, 1);
  const newest = '(SELECT max(placed_at) + INTERVAL 1 SECOND FROM (SELECT placed_at FROM orders) o)';
  const steps = [
    { name: 'the first load' },
    { name: 'nothing new' },
    {
      name: 'an old row changed, with its cursor',
      change: `UPDATE orders SET placed_at = ${newest} ORDER BY placed_at LIMIT 1`,
    },
    {
      name: 'the oldest row is missing from the copy',
      loss: 'DELETE FROM orders WHERE placed_at = (SELECT min(placed_at) FROM orders)',
    },
    { name: 'nothing new, with `--trust-cursor`', options: '--trust-cursor' },
  ];
  const taken = steps.map((): Measurement[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    const to = await postgres.createDatabase();
    const ends = `--from ${shop.url} --to ${to.url} --table orders --quiet`;
    for (const [at, { change, loss, options = '' }] of steps.entries()) {
      if (change) await shop.exec(change);
      if (loss) await to.exec(loss);
      taken[at]?.push(
        await measure(`node ${cliPath} transfer ${ends} --mode incremental --cursor placed_at ${options}`),
      );
    }
    await measure(`node ${cliPath} verify ${ends}`);
    await to.drop();
  }

  console.log('| run | time | peak memory |\n| --- | --- | --- |');
  for (const [at, { name }] of steps.entries()) {
    const middle = (field: keyof Measurement) => median(taken[at]?.map((each) => each[field]) ?? []);
    console.log(`| ${name} | ${middle('seconds').toFixed(2)} s | ${middle('megabytes').toFixed(0)} MB |`);
  }
} finally {
  await Promise.all([postgres.stop(), mysql.stop()]);
}
