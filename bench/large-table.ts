// Times one large table over links that cap each connection's rate. Run "npm run build", then "npx jiti bench/large-table.ts".
import { cliPath } from '../test-support/cli.ts';
import { startServer } from '../test-support/index.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { openRelay } from '../test-support/relay.ts';
import { measure } from './measure.ts';
import { loadShop } from './shop.ts';

const BYTES_PER_SECOND = 3e6;
const TABLE = 'orders';

openRunFolder();
const [postgres, mysql] = await Promise.all([
  startServer('postgres', { durable: true }),
  startServer('mysql', { durable: true }),
]);
try {
  const [shop, twin] = [await mysql.createDatabase(), await postgres.createDatabase()];
  await loadShop(shop, 1);
  const run = (from: string, to: string, more = '') =>
    measure(`node ${cliPath} transfer --from '${from}' --to '${to}' --table ${TABLE} --quiet ${more}`);
  await run(shop.url, twin.url);
  await twin.exec('ANALYZE');

  console.log('| route, both links capped | one stream | four streams | default |\n| --- | --- | --- | --- |');
  for (const [name, source, server] of [
    ['MariaDB → PostgreSQL', shop, postgres],
    ['PostgreSQL → PostgreSQL', twin, postgres],
    ['PostgreSQL → MariaDB', twin, mysql],
  ] as const) {
    const seconds: number[] = [];
    for (const option of ['--streams 1', '--streams 4', '']) {
      const copy = await server.createDatabase();
      const [from, to] = [await openRelay(source, 0, BYTES_PER_SECOND), await openRelay(copy, 0, BYTES_PER_SECOND)];
      seconds.push((await run(from.url, to.url, option)).seconds);
      await measure(`node ${cliPath} verify --from ${source.url} --to ${copy.url} --table ${TABLE} --quiet`);
      for (const relay of [from, to]) relay.close();
      await copy.drop();
    }
    const [one = 0, ...others] = seconds;
    const cells = others.map((several) => `${several.toFixed(1)} s, ${(one / several).toFixed(1)}×`);
    console.log(`| ${name} | ${one.toFixed(1)} s | ${cells.join(' | ')} |`);
  }
} finally {
  await Promise.all([postgres.stop(), mysql.stop()]);
}
