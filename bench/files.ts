// Times the other ways in which files move. Run "npm run build", then "npx jiti bench/files.ts [ROWS]".
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { cliPath } from '../test-support/cli.ts';
import { createCli, scratchFolder, startServer } from '../test-support/index.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { words } from '../test-support/shell.ts';
import { lotRows, lotsAsCsv } from './lots.ts';
import { measure } from './measure.ts';

openRunFolder();
const count = Number(process.argv[2] ?? 1_000_000);
const folder = scratchFolder();
const text = lotsAsCsv(lotRows(count));
const file = (name: string, content: string | Buffer) => (
  writeFileSync(join(folder, name), content),
  join(folder, name)
);
const plain = file('t.csv', text);
const german = file(
  't.txt',
  text
    .replaceAll(',', ';')
    .replaceAll('.', ',')
    .replace(/(\d{4})-(\d\d)-(\d\d)/g, '$3.$2.$1'),
);

const cli = createCli();
const server = await startServer('postgres', { durable: true });
async function time(name: string, moved: number, ...args: string[]) {
  const { seconds, megabytes } = await measure(words(process.execPath, cliPath, ...args), cli.env);
  console.log(`| ${name} | ${moved.toLocaleString('en')} | ${seconds.toFixed(2)} s | ${megabytes.toFixed(0)} MB |`);
}
async function load(name: string, expected: number, command: (to: string) => Promise<string[]> | string[]) {
  const to = await server.createDatabase();
  await time(name, expected, ...(await command(to.url)));
  if (Number(await to.query('SELECT count(*) FROM t')) !== expected) throw new Error(`${name} lost rows.`);
  return to;
}
const transfer = (from: string) => (to: string) => ['transfer', '--from', from, '--to', to];
const feed = (settings: string) => async (to: string) => {
  const drop = join(scratchFolder(), 't');
  mkdirSync(drop);
  copyFileSync(plain, join(drop, 't.csv'));
  await cli.run([
    'definitions',
    'add',
    'feed',
    '--replace',
    '--from',
    `feed://${drop}?quietSeconds=0${settings}`,
    '--to',
    to,
  ]);
  await cli.run(['feeds', 'verify', 'feed']);
  return ['run', 'feed'];
};

try {
  console.log('| job | rows | time | peak memory |\n| --- | --- | --- | --- |');
  await load('a small CSV file', 1, transfer(file('t.tsv', 'a\n1\n')));
  const copy = await load('CSV', count, transfer(plain));
  await load('CSV, gzip', count, transfer(file('t.csv.gz', gzipSync(text, { level: 1 }))));
  await load('CSV with decimal commas and dotted dates', count, transfer(german));
  await load('a feed, with generated key and date', count, feed(''));
  await load('a feed, with its own key and date', count, feed('&primaryKey=id&dateController=day'));
  await time('PostgreSQL → CSV', count, ...transfer(copy.url)(`${join(folder, 'out')}/`));
} finally {
  await server.stop();
}
