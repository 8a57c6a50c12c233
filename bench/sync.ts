// Times sync beside a full copy of the shop, from MariaDB to PostgreSQL.
// Run "npm run build", then "npx jiti bench/sync.ts [SCALE [ROUNDS]]".
import { cliPath } from '../test-support/cli.ts';
import { createCli, freePort, startServer, type TestDatabase } from '../test-support/index.ts';
import { openRelay } from '../test-support/relay.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { words } from '../test-support/shell.ts';
import { differences, fingerprint } from './fingerprint.ts';
import { type Measurement, measure, median, peakMegabytes } from './measure.ts';
import { shopChanges } from './shop-changes.ts';
import { loadShop } from './shop.ts';

const [scale = 1, rounds = 3] = process.argv.slice(2).map(Number);

openRunFolder();
const [postgres, mysql] = await Promise.all([
  startServer('postgres', { durable: true, settings: { timezone: 'UTC' } }),
  startServer('mysql', { durable: true }),
]);
const [cli, host, port] = [createCli(), createCli(), await freePort()];
const shop = await mysql.createDatabase();
await loadShop(shop, scale);
await host.run(['publish', 'Shop', '--from', shop.url, '--public']);
const portal = host.start(['serve', '--portal-http', String(port)]);
const relay = await openRelay({ url: `portal://127.0.0.1:${port}/Shop` });
try {
  await portal.waitFor(new RegExp(`:${port}\\b`));
  let [bytes, made] = [0, 0];
  relay.tap = (chunk) => void (bytes += chunk.length);
  const results = new Map<string, (Measurement & { bytes: number })[]>();

  async function change(count: number) {
    await shop.exec(shopChanges(count, made + 1, scale));
    made += count;
  }
  async function time(name: string, from: string, to: TestDatabase, ...options: string[]) {
    await to.exec('CHECKPOINT');
    bytes = 0;
    const line = words(process.execPath, cliPath, 'transfer', '--from', from, '--to', to.url, ...options);
    results.set(name, [...(results.get(name) ?? []), { ...(await measure(line, cli.env)), bytes }]);
  }
  async function check(to: TestDatabase) {
    const wrong = await differences(to, await fingerprint(shop));
    if (wrong.length > 0) throw new Error(`The copy has wrong ${wrong.join(', ')}.`);
    await to.drop();
  }

  for (let round = 0; round < rounds; round++) {
    const near = await postgres.createDatabase();
    await time('a full copy', shop.url, near);
    await change(1000);
    await time('sync after 1,000 transactions', shop.url, near, '--mode', 'sync');
    await check(near);

    const far = await postgres.createDatabase();
    await time('a full copy through a Portal', relay.url, far);
    await change(100);
    await time('sync through a Portal after 100 transactions', relay.url, far, '--mode', 'sync');
    await check(far);
  }

  const medianOf = (name: string, figure: 'seconds' | 'megabytes' | 'bytes') =>
    median((results.get(name) ?? []).map((each) => each[figure]));
  console.log(
    '| run | time | of a full copy | memory | bytes | of a full copy |\n| --- | --- | --- | --- | --- | --- |',
  );
  for (const name of results.keys()) {
    const [seconds, sent] = [medianOf(name, 'seconds'), medianOf(name, 'bytes')];
    const full = sent > 0 ? 'a full copy through a Portal' : 'a full copy';
    const traffic =
      sent > 0
        ? [`${(sent / 1e6).toFixed(2)} MB`, `${((100 * sent) / medianOf(full, 'bytes')).toFixed(2)}%`]
        : ['', ''];
    const cells = [
      `${seconds.toFixed(2)} s`,
      `${(seconds / medianOf(full, 'seconds')).toFixed(2)}×`,
      `${medianOf(name, 'megabytes').toFixed(0)} MB`,
    ];
    console.log(`| ${[name, ...cells, ...traffic].join(' | ')} |`);
  }
  console.log(`\nThe Portal itself peaked at ${peakMegabytes(portal.child.pid).toFixed(0)} MB.`);
} finally {
  relay.close();
  await portal.stop();
  await Promise.all([postgres.stop(), mysql.stop()]);
}
