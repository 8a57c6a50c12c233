// Times each file format, and DuckDB, from PostgreSQL and back: a large table and one of 100 rows.
// Run "npm run build", then "npx jiti bench/formats.ts [ROWS] [ROUNDS] [ENDING…]".
import { rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cliPath } from '../test-support/cli.ts';
import { createCli, scratchFolder, startServer, type TestDatabase } from '../test-support/index.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { words } from '../test-support/shell.ts';
import { measure, median } from './measure.ts';

openRunFolder();
const [large = '1000000', rounds = '3', ...chosen] = process.argv.slice(2);
/** CSV comes first, since the others are compared with it. */
const endings = ['csv', ...(chosen.length > 0 ? chosen : ['csv.gz', 'parquet', 'jsonl', 'json', 'xlsx', 'duckdb'])];

const tableSql = (
  rows: number,
) => `CREATE TABLE t AS SELECT n::bigint AS id, (n::bigint * 104729 % 10000)::int AS product,
  (n::bigint * 37 % 100000 / 100.0)::numeric(12,2) AS price, (n % 40) / 8.0::float8 AS discount, date '2022-01-01' + n % 1000 AS day,
  timestamp '2022-01-01' + n * interval '61 seconds' AS placed, n % 3 = 0 AS paid, 'lot-' || n::bigint * 977 AS label,
  CASE WHEN n % 4 = 0 THEN 'Leave it at the door, ' || md5(n::text) END AS note FROM generate_series(1, ${rows}) n`;
const CHECKSUM = `SELECT count(*), sum(hashtext((id, product, price::numeric(12,2), discount::float8, day, placed, paid, label, note)::text)) FROM t`;

type Run = Awaited<ReturnType<typeof measure>>;
const { env } = createCli();
const transfer = (from: string, to: string) =>
  measure(words(process.execPath, cliPath, 'transfer', '--from', from, '--to', to), env);
const server = await startServer('postgres', { durable: true });

async function thereAndBack(from: TestDatabase, ending: string, expected: string) {
  const [file, back] = [join(scratchFolder(), `t.${ending}`), await server.createDatabase()];
  const written = await transfer(from.url, file);
  const read = await transfer(file, back.url);
  if (String(await back.query(CHECKSUM)) !== expected) throw new Error(`The rows came back changed from ${ending}.`);
  const megabytes = statSync(file).size / 2 ** 20;
  await back.drop();
  rmSync(dirname(file), { recursive: true });
  return { written, read, megabytes };
}

function cell(runs: Run[], csv: Run[]): string {
  const of = (some: Run[], what: keyof Run) => median(some.map((run) => run[what]));
  const times = (what: keyof Run) => `${of(runs, what).toFixed(2)} s (${(of(runs, what) / of(csv, what)).toFixed(2)}×)`;
  return `${times('seconds')} | ${times('cpuSeconds')} | ${of(runs, 'megabytes').toFixed(0)} MB`;
}

try {
  console.log('| rows | format | size | write | its CPU | its memory | read | its CPU | its memory |');
  console.log(`|${' --- |'.repeat(9)}`);
  for (const rows of [Number(large), 100]) {
    const from = await server.createDatabase();
    await from.exec(`${tableSql(rows)}; VACUUM (FREEZE, ANALYZE) t`);
    const expected = String(await from.query(CHECKSUM));
    const results = endings.map(() => [] as Awaited<ReturnType<typeof thereAndBack>>[]);
    // The formats take turns, so that a drift in the machine's speed falls on all of them.
    for (let round = 0; round < Number(rounds); round++)
      for (const [at, ending] of endings.entries()) results[at]!.push(await thereAndBack(from, ending, expected));
    for (const [at, runs] of results.entries()) {
      const cells = (['written', 'read'] as const).map((way) =>
        cell(
          runs.map((run) => run[way]),
          results[0]!.map((run) => run[way]),
        ),
      );
      console.log(
        `| ${rows.toLocaleString('en')} | ${endings[at]} | ${runs[0]!.megabytes.toFixed(1)} MB | ${cells.join(' | ')} |`,
      );
    }
  }
} finally {
  await server.stop();
}
