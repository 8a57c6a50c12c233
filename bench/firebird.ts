// Times the shop database into Firebird and out of it, beside scripts of psql and isql.
// Usage: npx jiti bench/firebird.ts [scale] [rounds] [--route NAME] [--no-peers]
import { readFileSync, rmSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { type FirebirdDatabase, startFirebird } from '../test-support/firebird.ts';
import { startServer, type TestDatabase } from '../test-support/index.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { words } from '../test-support/shell.ts';
import { differences, fingerprint } from './fingerprint.ts';
import { measure, type Measurement } from './measure.ts';
import { direct, type Entrant, race } from './race.ts';
import { report } from './report.ts';
import { type ColumnKind, loadShop, type ShopTable, shopTables } from './shop.ts';

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { route: { type: 'string' }, 'no-peers': { type: 'boolean' } },
});
const [scale = 1, rounds = 3] = positionals.map(Number);

const [tables = '', keys = ''] = readFileSync(new URL('shop.firebird.sql', import.meta.url), 'utf8').split('-- keys');
const print = (sql: string) => `echo ${words(sql)}`;

/** psql writes an INSERT for each row, and isql runs them in one transaction. */
function scriptInto(from: TestDatabase, to: FirebirdDatabase): string {
  const literal = ([name, kind]: [string, ColumnKind]) =>
    kind === 'bytes' ? `'x' || quote_literal(encode(${name}, 'hex'))` : `replace(quote_nullable(${name}), 'E''', '''')`;
  const inserts = shopTables.map(({ name, columns }) => {
    const row = Object.entries(columns).map(literal).join(` || ',' || `);
    const select = `SELECT replace('INSERT INTO "${name}" VALUES (' || ${row} || ');', '\\\\', '\\') FROM ${name}`;
    return `psql ${words('-XAt', '-v', 'FETCH_COUNT=10000', '-c', select, from.url)}`;
  });
  return `{ ${[print(tables), ...inserts, print(`COMMIT;${keys}`)].join('; ')}; } | isql-fb -b ${words(...to.isql)}`;
}

/** isql prints a line of COPY's text for each row. Bytes, which it prints in hex, are a table's last column. */
function scriptOutOf(from: FirebirdDatabase, to: TestDatabase): string {
  const psql = (sql: string) => `psql ${words('-Xq', '--set=ON_ERROR_STOP=1', '-c', sql, to.url)}`;
  const field = ([name, kind]: [string, ColumnKind]) => {
    if (kind === 'bytes') return `'\\\\x'`;
    const text = `CAST("${name}" AS VARCHAR(200))`;
    const escaped = `REPLACE(REPLACE(REPLACE(${text}, '\\', '\\\\'), ASCII_CHAR(10), '\\n'), ASCII_CHAR(9), '\\t')`;
    return `COALESCE(${name === 'notes' ? escaped : text}, '\\N')`;
  };
  const copy = ({ name, columns }: ShopTable) => {
    const line = `CAST(${Object.entries(columns).map(field).join(' || ASCII_CHAR(9) || ')} AS VARCHAR(300)) AS line`;
    const bytes = 'thumbnail' in columns ? ', CAST("thumbnail" AS VARCHAR(256) CHARACTER SET OCTETS) AS bytes' : '';
    const lines = `awk '/^LINE/ { if (n++) print ""; } NF { printf "%s", substr($0, 33) } END { print "" }'`;
    const select = print(`SET LIST ON; SELECT ${line}${bytes} FROM "${name}";`);
    return `${select} | isql-fb -b ${words(...from.isql)} | ${lines} | ${psql(`COPY ${name} FROM STDIN`)}`;
  };
  const inPostgres = tables
    .replaceAll('BLOB SUB_TYPE TEXT', 'text')
    .replace('BLOB', 'bytea')
    .replace('VARCHAR(40)', 'timestamp');
  const indexes = 'CREATE INDEX ON orders (customer_id); CREATE INDEX ON order_lines (product_id)';
  return [psql(inPostgres), ...shopTables.map(copy), psql(keys + indexes)].join(' && ');
}

openRunFolder();
const [postgres, mysql, firebird] = await Promise.all([
  startServer('postgres', { durable: true }),
  startServer('mysql'),
  startFirebird(),
]);
try {
  const [shop, inPostgres, inFirebird] = [
    await mysql.createDatabase(),
    await postgres.createDatabase(),
    await firebird.createDatabase(),
  ];
  await loadShop(shop, scale);
  const expected = await fingerprint(shop);
  await direct(shop.url).copy(inPostgres);
  await inPostgres.exec('VACUUM ANALYZE');
  await direct(inPostgres.url).copy({ ...inPostgres, url: inFirebird.url });

  /** isql cannot print a double in full, so a copy in Firebird is checked once DataPortal has taken it back out. */
  const into = (entrant: Omit<Entrant, 'copy'>, load: (to: FirebirdDatabase) => Promise<Measurement>): Entrant => ({
    ...entrant,
    async copy(witness) {
      const to = await firebird.createDatabase();
      const measurement = await load(to);
      await direct(to.url).copy(witness);
      rmSync(to.path);
      return measurement;
    },
  });
  const ours = direct(inPostgres.url);
  const races: Record<string, Entrant[]> = {
    'postgres-firebird': [
      into(ours, ({ url }) => ours.copy({ ...inPostgres, url })),
      into({ name: 'psql \\| isql', ours: false }, (to) => measure(scriptInto(inPostgres, to))),
    ],
    'firebird-postgres': [
      direct(inFirebird.url),
      { name: 'isql \\| psql', ours: false, copy: (to) => measure(scriptOutOf(inFirebird, to)) },
    ],
  };
  for (const [name, entrants] of Object.entries(races)) {
    if (name !== (values.route ?? name)) continue;
    const results = await race(
      { entrants: values['no-peers'] ? entrants.slice(0, 1) : entrants, check: (to) => differences(to, expected) },
      { rounds, create: () => postgres.createDatabase() },
    );
    console.log(`\n${name}\n\n${report(results)}`);
    if (results[0]?.faults.size) process.exitCode = 1;
  }
} finally {
  await Promise.all([postgres.stop(), mysql.stop(), firebird.stop()]);
}
