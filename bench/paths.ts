// Times each kind of transfer through each interface. Run "npm run build", then "npx jiti bench/paths.ts [SCALE]".
// From a scale of 2 on, the interfaces take turns, so that each path runs once.
import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { utils, write } from '@e965/xlsx';
import { withSession } from '../e2e/session.ts';
import { button, field, openPanel, rowsOf } from '../e2e/steps.ts';
import type * as Library from '../src-main/shells/library/index.ts';
import { cliPath } from '../test-support/cli.ts';
import { absentDatabase, freePort, scratchFolder, type TestDatabase, type Vendor } from '../test-support/index.ts';
import { setUp, withQuery } from '../test-support/listener.ts';
import { startAgent } from './agent.ts';
import { loadShop } from './shop.ts';

const scale = Number(process.argv[2] ?? 0.25);
const library = (await import(join(dirname(cliPath), 'library.js'))) as typeof Library;
const [listener, portal] = [await freePort(), await freePort()];

type TransferOptions = Pick<
  Parameters<typeof Library.transfer>[0],
  'tables' | 'mode' | 'cursor' | 'verify' | 'toSchema' | 'names'
>;

/** The same options, as the command line spells them. */
function flagsOf({ tables = [], verify, ...others }: TransferOptions): string[] {
  const named = Object.entries(others).flatMap(([name, value]) => [`--${name.replace('toS', 'to-s')}`, value]);
  return [...tables.flatMap((table) => ['--table', table]), ...(verify ? ['--verify'] : []), ...named];
}

interface Path {
  name: string;
  from: string;
  to: Vendor;
  options?: TransferOptions;
  /** It is timed on a destination that it has filled before. */
  again?: boolean;
}

function workbook(rows: number): string {
  const cells = Array.from({ length: rows }, (_, at) => [at, `lot-${at * 977}`, (at % 9000) / 100, at % 7 === 0]);
  const book = utils.book_new(utils.aoa_to_sheet([['id', 'label', 'price', 'sold'], ...cells], { dense: true }), 't');
  const file = join(scratchFolder(), 'book.xlsx');
  writeFileSync(file, write(book, { type: 'buffer', compression: true }) as Buffer);
  return file;
}

await withSession(
  { viewport: { width: 1440, height: 900 } },
  async ({ page, cli, postgres, mysql }) => {
    const absent = (vendor: Vendor) => absentDatabase(vendor, { postgres, mysql, sqlite: undefined }[vendor]?.url);
    const [shop, inPostgres, inSqlite] = [await mysql.createDatabase(), absent('postgres'), absent('sqlite')];
    await loadShop(shop, scale);
    for (const { url } of [inPostgres, inSqlite]) await setUp(cli, 'transfer', '--from', shop.url, '--to', url);
    await setUp(cli, 'publish', 'Shop', '--from', shop.url, '--public');
    // The agent's config file names the stored port.
    await setUp(cli, 'portal', 'http', '--on', '--port', String(portal));
    const agent = await startAgent(await setUp(cli, 'agents', 'add', 'Plant', '--source', 'Shop'), shop);

    const fileOf = async (extension: string) => {
      const file = join(scratchFolder(), `orders.${extension}`);
      await setUp(cli, 'transfer', '--from', shop.url, '--to', file, '--table', 'orders');
      return file;
    };
    const tables = ['orders'];
    const paths: Path[] = [
      { name: 'MariaDB → PostgreSQL', from: shop.url, to: 'postgres' },
      { name: 'MariaDB → SQLite', from: shop.url, to: 'sqlite' },
      { name: 'PostgreSQL → MariaDB', from: inPostgres.url, to: 'mysql' },
      { name: 'SQLite → MariaDB', from: inSqlite.url, to: 'mysql' },
      { name: 'SQLite → SQLite', from: inSqlite.url, to: 'sqlite' },
      { name: 'through a Portal', from: `portal://127.0.0.1:${portal}/Shop`, to: 'postgres' },
      { name: 'through an agent', from: 'agent://Plant/Shop', to: 'postgres' },
      { name: 'with `--verify`', from: shop.url, to: 'postgres', options: { verify: true } },
      { name: 'with rules', from: shop.url, to: 'postgres', options: { toSchema: 'shop', names: 'snake' } },
      { name: 'sync', from: shop.url, to: 'postgres', options: { mode: 'sync' }, again: true },
      { name: '`replace-rows`', from: shop.url, to: 'postgres', options: { mode: 'replace-rows' }, again: true },
      { name: 'upsert of `orders`', from: shop.url, to: 'postgres', options: { tables, mode: 'upsert' }, again: true },
      {
        ...{ name: 'incremental `orders`', from: shop.url, to: 'postgres', again: true },
        options: { tables, mode: 'incremental', cursor: 'placed_at' },
      },
      { name: 'Excel', from: workbook(Math.min(Math.ceil(400_000 * scale), 1_000_000)), to: 'postgres' },
      { name: '`orders` in Parquet', from: await fileOf('parquet'), to: 'postgres' },
      { name: '`orders` in JSON Lines', from: await fileOf('jsonl'), to: 'postgres' },
    ];

    /** Each gets ready to run the definition, and gives the step that is timed. */
    const interfaces: Record<string, (name: string) => Promise<() => Promise<unknown>>> = {
      'command line': (name) => Promise.resolve(() => setUp(cli, 'run', name)),
      URL: (TransferDef) =>
        Promise.resolve(async () => {
          const reply = await fetch(withQuery(`http://127.0.0.1:${listener}/DataPortal/Transfer`, { TransferDef }));
          if (!reply.ok) throw new Error(await reply.text());
        }),
      async window(name) {
        await page.reload();
        await openPanel(page, 'Transfers');
        await field(page, 'Search definitions').fill(name);
        await rowsOf(page, 'Stored definitions', name).dblclick();
        await page.waitForLoadState('networkidle', { timeout: 1000 }).catch(() => undefined);
        const history = await setUp(cli, 'history', 'list', '--json', '--limit', '1');
        const [last] = (JSON.parse(history) as { runs: { id: number }[] }).runs;
        return async () => {
          await button(page, 'TRANSFER NOW').click();
          await page.locator(`text=Run ${(last?.id ?? 0) + 1} ·`).waitFor();
          // Playwright's own waiting would look only twice a second.
          while (!(await page.locator('[data-ending]').count())) await setTimeout(20);
          await page.locator('[data-ending=succeeded]').waitFor({ timeout: 1000 });
        };
      },
    };

    const names = [...Object.keys(interfaces), 'library'];
    console.log(`| path | ${names.join(' | ')} |\n|${' --- |'.repeat(names.length + 1)}`);
    for (const [number, { name, from, to: vendor, options = {}, again }] of paths.entries()) {
      const cells = [];
      // An agent's source needs its hub, which the library lacks.
      const ways = from.startsWith('agent:') ? names.slice(0, -1) : names;
      for (const way of ways) {
        if (scale >= 2 && way !== ways[number % ways.length]) {
          cells.push('');
          continue;
        }
        const [definition, to]: [string, TestDatabase] = [`Path ${number} ${way}`, absent(vendor)];
        const [ends, prepare] = [['--from', from, '--to', to.url], interfaces[way]];
        const call = () => library.transfer({ from, to: to.url, ...options });
        await setUp(cli, 'definitions', 'add', definition, ...ends, ...flagsOf(options), '--no-password');
        if (again) await (prepare ? setUp(cli, 'run', definition) : call());
        const run = (await prepare?.(definition)) ?? call;
        const start = performance.now();
        await run();
        cells.push(`${((performance.now() - start) / 1000).toFixed(2)} s`);
        await setUp(cli, 'verify', ...ends, ...flagsOf(options));
        await to.drop();
      }
      console.log(`| ${name} | ${cells.join(' | ')} |`);
    }
    await agent.stop();
  },
  ['--listen-http', String(listener), '--portal-http', String(portal)],
);
