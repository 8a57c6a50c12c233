/** Times the command line on tables unlike the shop's, and over a slow link. Every copy is compared with its source. */
import { cliPath } from '../test-support/cli.ts';
import { absentDatabase, createCli, startServer, type TestDatabase, type Vendor } from '../test-support/index.ts';
import { openRelay } from '../test-support/relay.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { words } from '../test-support/shell.ts';
import { measure } from './measure.ts';

const times = (count: number, each: (at: number) => string, separator = '\n') =>
  Array.from({ length: count }, (_, at) => each(at)).join(separator);

const smallTables = (count: number) =>
  times(
    count,
    (at) =>
      `CREATE TABLE t${at} (id serial PRIMARY KEY, s varchar(20) UNIQUE); INSERT INTO t${at} (s) SELECT n FROM generate_series(1, 20) n;`,
  );

const oneTable = (columns: string, values: string, rows: number) =>
  `CREATE TABLE t (${columns}); INSERT INTO t SELECT ${values} FROM generate_series(1, ${rows}) n; ANALYZE t;`;

/** Each starts in PostgreSQL. */
const shapes: Record<string, { sql: string; roundTripMs?: number }> = {
  'one small table': { sql: smallTables(1) },
  '1,000 small tables': { sql: smallTables(1000) },
  '300 columns, 20,000 rows': {
    sql: oneTable(
      `id int PRIMARY KEY, ${times(100, (at) => `a${at} int, b${at} varchar(9), c${at} date`, ', ')}`,
      `n, ${times(100, () => "n, n, date '2020-01-01' + n", ', ')}`,
      20_000,
    ),
  },
  '200 blobs of 1 MB': {
    sql: oneTable('id int PRIMARY KEY, b bytea', "n, decode(repeat(md5(n::text), 65536), 'hex')", 200),
  },
  'one blob of 100 MB': {
    sql: oneTable('id int PRIMARY KEY, b bytea', "n, decode(repeat(md5(n::text), 6553600), 'hex')", 1),
  },
  '100 MB of non-ASCII text': {
    sql: oneTable('id int PRIMARY KEY, s text', "n, n || repeat('Zoë 伟大 😀 δ ', 100)", 50_000),
  },
  '1,000,000 rows, no key': {
    sql: oneTable(
      'a int, s varchar(32), at timestamptz',
      "n % 1000, md5(n::text), timestamptz '2020-01-01' + n * interval '1s'",
      1_000_000,
    ),
  },
  '500,000 UUID keys': { sql: oneTable('id uuid PRIMARY KEY, n int', 'md5(n::text)::uuid, n', 500_000) },
  '20,000,000 rows': {
    sql: oneTable(
      'id bigint PRIMARY KEY, n int, s varchar(12), day date',
      "n, n % 1000, 'row ' || n, date '2020-01-01' + n % 2000",
      20_000_000,
    ),
  },
  '100 small tables, 30 ms away': { sql: smallTables(100), roundTripMs: 30 },
};

const routes: [Vendor, Vendor][] = [
  ['postgres', 'postgres'],
  ['postgres', 'mysql'],
  ['mysql', 'sqlite'],
  ['sqlite', 'postgres'],
];

openRunFolder();
process.once('SIGINT', () => process.exit(130));
const cli = createCli();
const [postgres, mysql] = await Promise.all([
  startServer('postgres', { durable: true }),
  startServer('mysql', { durable: true }),
]);

async function timed(from: TestDatabase, to: TestDatabase, roundTripMs?: number): Promise<string> {
  const relays = await Promise.all(
    [from, to].map(async (end) => (roundTripMs && end.vendor !== 'sqlite' ? openRelay(end, roundTripMs) : undefined)),
  );
  const ends = ['--from', relays[0]?.url ?? from.url, '--to', relays[1]?.url ?? to.url];
  const { seconds, megabytes } = await measure(words(process.execPath, cliPath, 'transfer', ...ends), cli.env);
  for (const relay of relays) relay?.close();
  return `${seconds.toFixed(1)} s, ${megabytes.toFixed(0)} MB`;
}

try {
  console.log(
    `| shape | ${routes.map((route) => route.join(' → ')).join(' | ')} |\n|${' --- |'.repeat(routes.length + 1)}`,
  );
  for (const [name, { sql, roundTripMs }] of Object.entries(shapes)) {
    if (!name.match(process.argv[2] ?? '')) continue;
    const original = await postgres.createDatabase();
    await original.exec(sql);
    // Each copy is the source of the next route from its vendor, so the last one has passed through all of them.
    const sources: Partial<Record<Vendor, TestDatabase>> = { postgres: original };
    const [cells, copies] = [[] as string[], [] as TestDatabase[]];
    for (const [source, vendor] of routes) {
      const to = absentDatabase(vendor, vendor === 'sqlite' ? undefined : { postgres, mysql }[vendor].url);
      cells.push(await timed(sources[source] ?? original, to, roundTripMs));
      sources[vendor] ??= to;
      copies.push(to);
    }
    for (const to of copies.filter(({ vendor }) => vendor === 'postgres')) {
      const { status, stdout, stderr } = await cli.run(['verify', '--from', original.url, '--to', to.url]);
      if (status !== 0) throw new Error(`The copy of "${name}" differs: ${stdout}${stderr}`);
    }
    for (const database of [original, ...copies]) await database.drop();
    console.log(`| ${name} | ${cells.join(' | ')} |`);
  }
} finally {
  await Promise.all([postgres.stop(), mysql.stop()]);
}
