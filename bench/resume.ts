// Counts the bytes that a Portal sends for a copy of the shop that was killed at 85%, beside those of a full copy.
// Run "npm run build", then "npx jiti bench/resume.ts [SCALE [OPTION...]]".
import { createCli, freePort, absentDatabase, startServer, type TestDatabase } from '../test-support/index.ts';
import { openRelay } from '../test-support/relay.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { differences, fingerprint } from './fingerprint.ts';
import { shopChanges } from './shop-changes.ts';
import { loadShop } from './shop.ts';

const [scale, options] = [Number(process.argv[2] ?? 1), process.argv.slice(3)];
/** Of each connection. */
const BYTES_PER_SECOND = 4e6 * scale;
const [CUT, TRANSACTIONS] = [0.85, 1000 * scale];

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
const link = await openRelay({ url: `portal://127.0.0.1:${port}/Shop` }, 0, BYTES_PER_SECOND);

/** The bytes in both directions, and the time. The command is killed once it has taken `most`. */
async function transfer(to: TestDatabase, most = Infinity) {
  const { child, done } = cli.start(['transfer', '--from', link.url, '--to', to.url, '--quiet', ...options]);
  const [start, count] = [performance.now(), { bytes: 0 }];
  link.tap = (chunk) => void ((count.bytes += chunk.length) >= most && child.kill('SIGKILL'));
  const { status, stderr } = await done;
  if (status !== (most < Infinity ? null : 0)) throw new Error(`The transfer ended with ${status}. ${stderr}`);
  return { bytes: count.bytes, seconds: (performance.now() - start) / 1000 };
}

try {
  await portal.waitFor(new RegExp(`:${port}\\b`));
  const full = await transfer(await postgres.createDatabase());
  const line = (name: string, { bytes, seconds }: typeof full) =>
    `| ${name} | ${(bytes / 1e6).toFixed(1)} MB | ${((100 * bytes) / full.bytes).toFixed(0)}% | ${seconds.toFixed(0)} s |`;
  console.log(`| run | bytes | of a full copy | time |\n| --- | --- | --- | --- |\n${line('a full copy', full)}`);
  const copies = {
    PostgreSQL: await postgres.createDatabase(),
    MariaDB: await mysql.createDatabase(),
    SQLite: absentDatabase('sqlite'),
  };
  for (const [at, [name, to]] of Object.entries(copies).entries()) {
    await transfer(to, full.bytes * CUT);
    await shop.exec(shopChanges(TRANSACTIONS, at * TRANSACTIONS + 1, scale));
    console.log(line(`resumed into ${name}`, await transfer(to)));
    const wrong = await differences(to, await fingerprint(shop));
    if (wrong.length > 0) throw new Error(`The copy has wrong ${wrong.join(', ')}.`);
  }
} finally {
  link.close();
  await portal.stop();
  await Promise.all([postgres.stop(), mysql.stop()]);
}
