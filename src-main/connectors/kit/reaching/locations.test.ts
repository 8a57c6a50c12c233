import { mkdirSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { scratchFolder } from '../../../../test-support/index.ts';
import { passwordOf } from '../../databases/postgres/local-settings.ts';
import { connections, formatEndpoint, parseEndpoint, resolveEndpoint } from '../../endpoints.ts';

let home: string;
beforeEach(() => void vi.stubEnv('HOME', (home = scratchFolder())));
afterEach(() => void vi.unstubAllEnvs());

const write = (name: string, text: string) => writeFileSync(join(home, name), text, { mode: 0o600 });
const resolved = (location: string) => resolveEndpoint(parseEndpoint(location)).settings;
const passwordFor = (location: string, database = 'shop') =>
  passwordOf(resolved(location) as Parameters<typeof passwordOf>[0], database);

const login = { host: 'db:5', database: 'shop', user: 'ann', password: 'p;w' };
test.each([
  [
    'jdbc:postgresql://db:5/shop?user=ann&password=p%3Bw&ApplicationName=x&ssl=true',
    'postgres',
    { ...login, tls: 'verify' },
  ],
  ['postgresql+psycopg2://ann:p;w@db:5/shop?connect_timeout=3', 'postgres', login],
  [
    'postgresql+asyncpg://ann@/shop?host=/run/pg&port=5',
    'postgres',
    { host: 'localhost:5', socket: '/run/pg', user: 'ann', database: 'shop' },
  ],
  ['postgres://%2Frun%2Fpg:5/shop', 'postgres', { host: 'localhost:5', socket: '/run/pg', database: 'shop' }],
  ['jdbc:postgresql:shop', 'postgres', { host: 'localhost', database: 'shop' }],
  ['jdbc:mariadb://db:5/shop?user=ann&password=p;w&useSSL=false&serverTimezone=UTC', 'mysql', { ...login, tls: 'off' }],
  [
    'mysql+pymysql://ann@/shop?unix_socket=/s&charset=utf8mb4',
    'mysql',
    { socket: '/s', user: 'ann', database: 'shop' },
  ],
  [
    'jdbc:sqlserver://db:5;databaseName=shop;user=ann;password={p;w};trustServerCertificate=true',
    'mssql',
    { ...login, tls: 'unverified' },
  ],
  [
    'mssql+pyodbc://ann:p;w@db:5/shop?driver=ODBC+Driver+18&TrustServerCertificate=yes',
    'mssql',
    { ...login, tls: 'unverified' },
  ],
  [
    'jdbc:oracle:thin:ann/p@w@//db:5/PDB',
    'oracle',
    { host: 'db:5', initialDatabase: 'PDB', user: 'ann', password: 'p@w' },
  ],
  ['jdbc:oracle:thin:@db:5:XE', 'oracle', { host: 'db:5', initialDatabase: 'XE', connectBy: 'sid' }],
  ['oracle+oracledb://ann@db:5/?service_name=PDB', 'oracle', { host: 'db:5', initialDatabase: 'PDB', user: 'ann' }],
  ['jdbc:db2://db:5/shop:user=ann;', 'db2', { host: 'db:5', database: 'shop', user: 'ann' }],
  ['jdbc:firebirdsql://db:5/shop', 'firebird', { host: 'db:5', database: 'shop' }],
  ['jdbc:sqlite:data/a.db', 'sqlite', { path: resolve('data/a.db') }],
  ['sqlite+pysqlite:///a.db', 'sqlite', { path: resolve('a.db') }],
  ['sqlite:////data/a.db', 'sqlite', { path: resolve('/data/a.db') }],
])('reads %s', (location, connector, settings) => {
  expect(parseEndpoint(location)).toEqual({ connector, settings });
});

test('an option that may say where the data is stays refused', () => {
  expect(() => parseEndpoint('jdbc:postgresql://db/shop?currentSchema=app')).toThrow('"currentSchema" is unknown');
});

test('a location goes before its service, and that before the variables', () => {
  write(
    '.pg_service.conf',
    '# Ours\n[other]\nhost=no\n[erp]\nhost=erp.example\nport=6\npassword=a#b;c \nsslmode=require\n',
  );
  for (const [name, value] of Object.entries({ PGHOST: 'env', PGPORT: '7', PGDATABASE: 'books', PGUSER: 'bob' }))
    vi.stubEnv(name, value);
  const service = { host: 'erp.example:6', password: 'a#b;c', tls: 'unverified' };
  expect(resolved('postgres://?service=erp')).toMatchObject({ ...service, database: 'books', user: 'bob' });
  expect(resolved('postgres://ann@db/shop')).toMatchObject({ host: 'db:7', database: 'shop', user: 'ann' });
  expect(resolved('postgres://db/shop?localSettings=ignore')).not.toHaveProperty('user');
  expect(() => resolved('postgres://?service=gone')).toThrow('no PostgreSQL service "gone"');
  expect(formatEndpoint(parseEndpoint('postgres://?service=gone'))).toBe('postgres:///?service=gone');
});

test('a CA file that is only at hand does not make TLS a must', () => {
  vi.stubEnv('PGSSLROOTCERT', '/ca.pem');
  expect(resolved('postgres://db/shop')).not.toHaveProperty('caFile');
  expect(resolved('postgres://db/shop?sslmode=verify-full')).toMatchObject({ caFile: '/ca.pem' });
});

test('any password comes back from .pgpass, for its own server alone', () => {
  const escaped = (text: string) => text.replace(/[\\:]/g, '\\$&');
  const property = fc.property(fc.string({ minLength: 1 }), (password) => {
    write('.pgpass', `#db:*:*:*:no\ndb:6:*:*:no\ndb:5432:shop:ann:${escaped(password)}\n*:*:postgres:*:initial\n`);
    expect(passwordFor('postgres://ann@db/shop')).toBe(password);
  });
  fc.assert(property, { seed: 18 });
  expect(passwordFor('postgres://ann@db/shop', 'postgres')).toBe('initial');
  expect(passwordFor('postgres://ann@other/shop')).toBe('');
  expect(passwordFor('postgres://ann@db/shop?localSettings=ignore')).toBe('');
});

test('PGPASSWORD goes to no other server than the one it was set for', () => {
  vi.stubEnv('PGPASSWORD', 'secret');
  expect(passwordFor('postgres://db/shop')).toBe('secret');
  vi.stubEnv('DATAPORTAL_STORE', 'postgres://ann@store/state');
  expect([passwordFor('postgres://db/shop'), passwordFor('postgres://store/shop')]).toEqual(['', 'secret']);
  vi.stubEnv('DATAPORTAL_STORE', '').stubEnv('PGHOST', 'one');
  expect([passwordFor('postgres://db/shop'), passwordFor('postgres:///shop')]).toEqual(['', 'secret']);
});

test('.my.cnf is read as its client reads it, and only for its own server and user', () => {
  mkdirSync(join(home, 'more'));
  write('more/port.cnf', '[mysql]\nloose_port = 7 # Ours\n');
  write(
    '.my.cnf',
    '[mysqld]\nport=1\n[Client]\nhost=db\nuser=ann\npassword="a#b;\\"c\\\\" # Old\n!include more/port.cnf\n',
  );
  expect(resolved('mysql:///shop')).toMatchObject({ host: 'db:7', user: 'ann', password: 'a#b;"c\\' });
  expect(resolved('mysql://bob@db/shop')).not.toHaveProperty('password');
  const other = resolved('mysql://other/shop');
  expect([other.host, other.user, other.password]).toEqual(['other', userInfo().username, undefined]);
});

test('one host name behind two tunnels or sockets is two sources', () => {
  const ways = ['', '?ssh=a@one', '?ssh=a@two', '?socket=/one', '?socket=/two'];
  const addressOf = (way: string) => connections.address(parseEndpoint(`mysql://localhost/shop${way}`));
  expect(new Set(ways.map(addressOf)).size).toBe(ways.length);
  expect(addressOf('?ssh=b@ONE:22')).toBe(addressOf('?ssh=a@one'));
  expect(addressOf('?socket=/run/mysqld/mysqld.sock')).toBe('mysql://localhost:3306/shop');
});

test('no password is shown', () => {
  const location = 'postgres://a:hunter@db/shop?ssh=a@b&sshPassword=hunter&sslpassword=hunter';
  expect(formatEndpoint(parseEndpoint(location))).toBe('postgres://a@db/shop?ssh=a%40b');
  expect(() => resolved('postgres://db/shop?ssh=a:hunter@b')).toThrow(/^(?!.*hunter).*without a password/);
});
