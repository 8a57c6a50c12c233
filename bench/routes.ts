import { mariadbLogin } from '../test-support/clients.ts';
import { loginOf, type TestDatabase, type Vendor } from '../test-support/index.ts';
import { words } from '../test-support/shell.ts';
import { shopTables } from './shop.ts';

/** Another tool that makes the same copy, keys and indexes included, on its default settings. */
export interface Peer {
  name: string;
  programs: string[];
  /** A bash command line. It runs in an empty folder, and the destination exists. */
  command(from: TestDatabase, to: TestDatabase): string;
}

export interface Route {
  /** `xlsx` is a workbook of a million rows, which is timed beside the same rows as CSV. */
  from: Vendor | 'xlsx';
  to: Vendor;
  /** The route's source is this table alone, as the CSV file that psql writes of it. */
  csvOf?: string;
  /** What the destination has beforehand: the shop's empty tables, or a full copy. A snapshot is then timed too. */
  into?: 'tables' | 'copy';
  /** DataPortal's arguments, where they are more than `transfer` and the two ends. */
  command?: string[];
  peers: Peer[];
}

const pgloader: Peer = {
  name: 'pgloader',
  programs: ['pgloader'],
  command: (from, to) =>
    `pgloader --root-dir "$PWD" ${words(from.vendor === 'sqlite' ? `sqlite://${from.url}` : from.url, to.url)}`,
};

/** It would look for the tables in a schema that is named after the source's database. */
const pgloaderData: Peer = {
  ...pgloader,
  name: 'pgloader, data only',
  command(from, to) {
    const load = `LOAD DATABASE FROM ${from.url} INTO ${to.url} WITH data only ALTER SCHEMA '${from.name}' RENAME TO 'public';`;
    return `printf %s ${words(load)} > data.load && pgloader --root-dir "$PWD" data.load`;
  },
};

const vacuumInto: Peer = {
  name: 'VACUUM INTO',
  programs: [],
  command: (from, to) => `sqlite3 ${words(from.url, `VACUUM INTO '${to.url}'`)}`,
};

function mydumperLogin({ url }: TestDatabase): string {
  const { host, port, user, password, database } = loginOf(url);
  return words('-h', host, '-P', String(port), '-u', user, '-p', password, '-B', database);
}

const mydumper: Peer = {
  name: 'mydumper + myloader',
  programs: ['mydumper', 'myloader'],
  command: (from, to) => `mydumper ${mydumperLogin(from)} -o dump && myloader ${mydumperLogin(to)} -d dump`,
};

const mariadbDump: Peer = {
  name: 'mariadb-dump | mariadb',
  programs: ['mariadb-dump'],
  command: (from, to) =>
    `mariadb-dump ${words(...mariadbLogin(from.url), from.name)} | mariadb ${words(...mariadbLogin(to.url), to.name)}`,
};

const pgDump: Peer = {
  name: 'pg_dump | psql',
  programs: ['pg_dump'],
  command: (from, to) => `pg_dump ${words(from.url)} | psql -Xq --set=ON_ERROR_STOP=1 ${words(to.url)}`,
};

const pgcopydb: Peer = {
  name: 'pgcopydb',
  programs: ['pgcopydb'],
  command: (from, to) => `pgcopydb clone --dir "$PWD/work" --source ${words(from.url)} --target ${words(to.url)}`,
};

const sqliteTables = `
  CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, email TEXT, city TEXT, born TEXT, created_at TEXT, notes TEXT);
  CREATE TABLE products (id INTEGER PRIMARY KEY, sku TEXT, title TEXT, price NUMERIC, weight REAL, thumbnail BLOB);
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers, status TEXT, placed_at TEXT,
    total NUMERIC, address TEXT, comment TEXT);
  CREATE TABLE order_lines (order_id INTEGER REFERENCES orders, line_no INTEGER, product_id INTEGER REFERENCES products,
    quantity INTEGER, unit_price NUMERIC, discount REAL, ships_on TEXT, label TEXT, PRIMARY KEY (order_id, line_no));`;
const sqliteIndexes = `
  CREATE UNIQUE INDEX customers_email ON customers (email);
  CREATE INDEX orders_placed_at ON orders (placed_at);
  CREATE INDEX orders_customer ON orders (customer_id);
  CREATE INDEX lines_product ON order_lines (product_id);`;

/** `.import` knows neither nulls nor bytes, so this copy is expected to differ. */
const sqliteImport: Peer = {
  name: 'psql | sqlite3 .import',
  programs: [],
  command(from, to) {
    const sqlite = (command: string) => `sqlite3 ${words(to.url, command)}`;
    const copies = shopTables.map(
      ({ name }) =>
        `psql ${words('-Xc', `COPY ${name} TO STDOUT CSV`, from.url)} | ${sqlite(`.import --csv /dev/stdin ${name}`)}`,
    );
    return [sqlite(sqliteTables), ...copies, sqlite(sqliteIndexes)].join(' && ');
  },
};

const orderLines = `CREATE TABLE order_lines (order_id bigint, line_no smallint, product_id int, quantity int,
  unit_price numeric(12,2), discount float8, ships_on date, label varchar(60))`;

/** Neither finds types, so both are given the table. */
const pgloaderCsv: Peer = {
  ...pgloader,
  command(from, to) {
    const load = `LOAD CSV FROM '${from.url}' INTO ${to.url}?order_lines WITH skip header = 1, fields terminated by ','
      BEFORE LOAD DO $$ ${orderLines}; $$;`;
    return `printf %s ${words(load)} > csv.load && pgloader --root-dir "$PWD" csv.load`;
  },
};

const psqlCopy: Peer = {
  name: 'psql \\copy',
  programs: [],
  command: (from, to) =>
    `psql ${words('-Xqc', orderLines, '-c', `\\copy order_lines FROM '${from.url}' CSV HEADER`, to.url)}`,
};

const REPLACE_ROWS = ['transfer', '--mode', 'replace-rows'];
const overCopy = (...command: string[]): Route => ({ from: 'mysql', to: 'postgres', into: 'copy', command, peers: [] });

/** The first is the default. */
export const routes: Record<string, Route> = {
  'mariadb-postgres': { from: 'mysql', to: 'postgres', peers: [pgloader] },
  'sqlite-postgres': { from: 'sqlite', to: 'postgres', peers: [pgloader] },
  'csv-postgres': { from: 'postgres', csvOf: 'order_lines', to: 'postgres', peers: [pgloaderCsv, psqlCopy] },
  'mariadb-mariadb': { from: 'mysql', to: 'mysql', peers: [mydumper, mariadbDump] },
  'postgres-postgres': { from: 'postgres', to: 'postgres', peers: [pgDump, pgcopydb] },
  'postgres-sqlite': { from: 'postgres', to: 'sqlite', peers: [sqliteImport] },
  'sqlite-sqlite': { from: 'sqlite', to: 'sqlite', peers: [vacuumInto] },
  'xlsx-postgres': { from: 'xlsx', to: 'postgres', peers: [] },
  'into-schema': { from: 'mysql', to: 'postgres', into: 'tables', command: REPLACE_ROWS, peers: [pgloaderData] },
  'replace-rows': overCopy(...REPLACE_ROWS),
  upsert: overCopy('transfer', '--mode', 'upsert'),
  verify: overCopy('verify'),
};
