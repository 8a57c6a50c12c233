// Times syncs from the log, beside each vendor's own replication. Run "npm run build", then
// "npx jiti bench/log.ts [runs] [backlog] [follow] [--scale 1] [--backlog 100000] [--seconds 20]".
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { cliPath } from '../test-support/cli.ts';
import { clients, loginOf, type ServerVendor } from '../test-support/clients.ts';
import { createCli, startServer, type TestDatabase } from '../test-support/index.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { LOG_SETTINGS } from '../test-support/servers.ts';
import { words } from '../test-support/shell.ts';
import { measure, type Measurement, median, peakMegabytes } from './measure.ts';
import { shopChanges } from './shop-changes.ts';
import { loadShop, shopTables } from './shop.ts';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    scale: { type: 'string', default: '1' },
    backlog: { type: 'string', default: '100000' },
    seconds: { type: 'string', default: '20' },
  },
});
const [scale, backlog, seconds] = [Number(values.scale), Number(values.backlog), Number(values.seconds)];
const wants = (part: string) => positionals.length === 0 || positionals.includes(part);
const [ROUNDS, RATE] = [3, 500];
const FROM_LOG = ['--mode', 'sync', '--from-log'];
const names = { mysql: 'MariaDB', postgres: 'PostgreSQL' };

openRunFolder();
const cli = createCli();
// The sources need not be durable, since writing the changes is not what is timed. The destinations are.
const [mariaSource, postgresSource, mariaCopies, postgresCopies] = await Promise.all([
  startServer('mysql', { settings: LOG_SETTINGS.mysql }),
  startServer('postgres', { settings: { ...LOG_SETTINGS.postgres, synchronous_commit: 'on', autovacuum: 'on' } }),
  startServer('mysql', { durable: true, settings: { server_id: '2' } }),
  startServer('postgres', { durable: true }),
]);
const copies = { mysql: mariaCopies, postgres: postgresCopies };

const run = (command: string, from: TestDatabase, to: { url: string }, ...options: string[]) =>
  measure(
    words(process.execPath, cliPath, command, '--from', from.url, '--to', to.url, '--quiet', ...options),
    cli.env,
  );
const shown = ({ seconds: time, megabytes }: Measurement) => `${time.toFixed(2)} s, ${megabytes.toFixed(0)} MB`;
const route = (from: TestDatabase, to: TestDatabase) =>
  [from, to].map(({ vendor }) => names[vendor as ServerVendor]).join(' → ');

/** The order that a transaction adds. */
const orderOf = (transaction: number) =>
  Math.ceil((shopTables.find(({ name }) => name === 'orders')?.rows ?? 0) * scale) + transaction;

const written = new Map<TestDatabase, number>();
async function write(shop: TestDatabase, count: number): Promise<void> {
  const first = (written.get(shop) ?? 0) + 1;
  written.set(shop, first + count - 1);
  await shop.exec(shopChanges(count, first, scale));
}

/** What a server does by itself soon after a load. */
async function settle(copy: TestDatabase): Promise<void> {
  if (copy.vendor === 'postgres') await copy.exec('VACUUM ANALYZE; CHECKPOINT');
}

/** Does some work on a copy that is synced from the log, and checks that it ends equal. */
async function withCopy(shop: TestDatabase, vendor: ServerVendor, work: (copy: TestDatabase) => Promise<string>) {
  const copy = await copies[vendor].createDatabase();
  await run('transfer', shop, copy, ...FROM_LOG);
  await settle(copy);
  const line = await work(copy);
  await run('verify', shop, copy);
  await cli.run(['slots', 'drop', '--all', '--from', shop.url]);
  await copy.drop();
  console.log(`${route(shop, copy)}: ${line}`);
}

async function timeRuns(shop: TestDatabase, copy: TestDatabase): Promise<string> {
  const [full, runs]: [Measurement[], Measurement[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    await write(shop, 1000);
    runs.push(await run('transfer', shop, copy, ...FROM_LOG));
  }
  for (let round = 0; round < ROUNDS; round++) {
    const whole = await postgresCopies.createDatabase();
    full.push(await run('transfer', shop, whole));
    await whole.drop();
  }
  const [time, whole] = [runs, full].map((all) => median(all.map((each) => each.seconds))) as [number, number];
  const megabytes = Math.max(...runs.map((each) => each.megabytes));
  return `after 1,000 transactions ${shown({ seconds: time, megabytes })}; a full copy ${whole.toFixed(2)} s; ${(time / whole).toFixed(2)} of that`;
}

/** Each gets ready to replicate from the shop's present state, and gives what starts it and what ends it. */
const peers = {
  async mysql(shop: TestDatabase, replica: TestDatabase) {
    const { host, port, user, password } = loginOf(shop.url);
    const [file, offset] = (await shop.query('SHOW MASTER STATUS')).join().split('|');
    await replica.exec(`CHANGE MASTER TO master_host = '${host}', master_port = ${port}, master_user = '${user}',
      master_password = '${password}', master_log_file = '${file}', master_log_pos = ${offset}`);
    return { name: "MariaDB's own replica", start: 'START SLAVE', end: 'STOP SLAVE; RESET SLAVE ALL' };
  },
  async postgres(shop: TestDatabase, replica: TestDatabase) {
    await shop.exec('CREATE PUBLICATION peer FOR ALL TABLES');
    await replica.exec(
      `CREATE SUBSCRIPTION peer CONNECTION '${shop.url}' PUBLICATION peer WITH (copy_data = false, enabled = false)`,
    );
    return { name: 'a subscription', start: 'ALTER SUBSCRIPTION peer ENABLE', end: 'DROP SUBSCRIPTION peer' };
  },
};

async function connect({ vendor, url }: TestDatabase) {
  if (vendor === 'mysql') {
    const connection = await mysql.createConnection({ uri: url, multipleStatements: true });
    return { query: async (sql: string) => (await connection.query(sql))[0], end: () => connection.end() };
  }
  const client = new pg.Client(url);
  await client.connect();
  return { query: async (sql: string) => (await client.query<object>(sql)).rows, end: () => client.end() };
}

/** Calls `see` with the newest order of a copy, again and again, until that is `last`. */
async function watch(copy: TestDatabase, last: number, see: (order: number) => void = () => undefined) {
  const reader = await connect(copy);
  for (let newest = 0; newest < last; await setTimeout(10)) {
    const [row] = (await reader.query('SELECT max(id) AS id FROM orders')) as { id: string }[];
    see((newest = Number(row?.id)));
  }
  await reader.end();
}

async function timeBacklog(shop: TestDatabase, copy: TestDatabase): Promise<string> {
  const vendor = shop.vendor as ServerVendor;
  // MariaDB's replica needs a database of the source's name.
  const url = Object.assign(new URL(copy.url), { pathname: shop.name }).href;
  const replica = { ...copy, url, exec: async (sql: string | Buffer) => void (await clients[vendor](url, sql)) };
  await run('transfer', shop, replica);
  await settle(replica);
  const peer = await peers[vendor](shop, replica);
  await write(shop, backlog);

  const ours = await run('transfer', shop, copy, ...FROM_LOG);
  await settle(copy);
  const start = performance.now();
  await replica.exec(peer.start);
  await watch(replica, orderOf(written.get(shop) ?? 0));
  const theirs = (performance.now() - start) / 1000;
  await replica.exec(peer.end);
  const count = backlog.toLocaleString('en-US');
  return `a backlog of ${count} ${shown(ours)}; ${peer.name} ${theirs.toFixed(2)} s; ${(theirs / ours.seconds).toFixed(2)}× as fast`;
}

async function timeFollowing(shop: TestDatabase, copy: TestDatabase): Promise<string> {
  const follower = cli.start(['transfer', '--from', shop.url, '--to', copy.url, ...FROM_LOG, '--follow']);
  await follower.waitFor(/Following/);
  const [writer, first, count] = [await connect(shop), (written.get(shop) ?? 0) + 1, RATE * seconds];
  written.set(shop, first + count - 1);
  const [committed, lags]: [number[], number[]] = [[], []];
  const watching = watch(copy, orderOf(first + count - 1), (newest) => {
    while (orderOf(first + lags.length) <= newest)
      lags.push(performance.now() - (committed[lags.length] ?? performance.now()));
  });
  const start = performance.now();
  for (let at = 0; at < count; at++) {
    const early = start + (at * 1000) / RATE - performance.now();
    if (early > 1) await setTimeout(early);
    await writer.query(shopChanges(1, first + at, scale));
    committed.push(performance.now());
  }
  const rate = (count * 1000) / (performance.now() - start);
  await Promise.all([watching, writer.end()]);
  const megabytes = peakMegabytes(follower.child.pid);
  await follower.stop();
  const percentile = (share: number) => lags.toSorted((a, b) => a - b)[Math.floor(share * count)]?.toFixed(0);
  return `following ${rate.toFixed(0)} transactions a second, lag ${percentile(0.5)} ms at the median and ${percentile(0.99)} ms at the 99th percentile, ${megabytes.toFixed(0)} MB`;
}

try {
  const [maria, postgres] = [await mariaSource.createDatabase(), await postgresSource.createDatabase()];
  await loadShop(maria, scale);
  await run('transfer', maria, postgres);
  await settle(postgres);
  for (const shop of [maria, postgres]) {
    const vendor = shop.vendor as ServerVendor;
    if (wants('runs')) await withCopy(shop, 'postgres', (copy) => timeRuns(shop, copy));
    if (wants('backlog')) await withCopy(shop, vendor, (copy) => timeBacklog(shop, copy));
    for (const to of wants('follow') ? new Set([vendor, 'postgres' as const]) : [])
      await withCopy(shop, to, (copy) => timeFollowing(shop, copy));
  }
} finally {
  await Promise.all([mariaSource, postgresSource, mariaCopies, postgresCopies].map((server) => server.stop()));
}
