import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseEndpoint } from '../endpoints.ts';

test.each([
  [
    'postgres:Host=db;Port=5433;Database=erp;Username=ann;Password=pw;SSL Mode=VerifyFull;Pooling=true;',
    { host: 'db:5433', database: 'erp', user: 'ann', password: 'pw', tls: 'verify' },
  ],
  [
    'postgres:Server=::1;Port=5433;Database=erp;SslMode=Require;Trust Server Certificate=true',
    { host: '[::1]:5433', database: 'erp', tls: 'unverified' },
  ],
  [
    'mariadb:server = db ; UID=ann;Pwd="a;""b";database=erp;SslMode=None;Convert Zero Datetime=True',
    { host: 'db', user: 'ann', password: 'a;"b', database: 'erp', tls: 'off' },
  ],
  ['sqlite:Data Source=/data/shop.db;Version=3', { path: '/data/shop.db' }],
  ['mssql:Server=db;Encrypt=Strict;Trust Server Certificate=True', { host: 'db', tls: 'strict' }],
  [
    'mssql:Provider=MSOLEDBSQL;Data Source=db;Password=pw;Use Encryption for Data=False;Auto Translate=True',
    { host: 'db', password: 'pw', tls: 'off' },
  ],
  ['access:Provider=Microsoft.Jet.OLEDB.4.0;Data Source=/data/a.mdb;User Id=admin;Password=;', { path: '/data/a.mdb' }],
  ['access:Data Source=/data/a.mdb;Jet OLEDB:Database Password=pw', { path: '/data/a.mdb', password: 'pw' }],
])('%s', (location, settings) => {
  expect(parseEndpoint(location).settings).toEqual(settings);
});

test("a string is read for the form's vendor, unless it names another", () => {
  expect(parseEndpoint('Server=db;Database=erp', 'mysql').connector).toBe('mysql');
  expect(parseEndpoint('postgres:Server=db;Database=erp', 'mysql').connector).toBe('postgres');
  expect(parseEndpoint('year=2024.csv', 'mysql').connector).toBe('csv');
});

test.each([
  ['Server=db;Password=hunter', 'does not say which system'],
  ['mysql:Server=db;Search Path=x;Password=hunter', 'key "search path" is unknown'],
  ['mysql:Server=db;Password=a;hunter;Pooling=true', 'What follows the password'],
  ['mysql:Server=db;Password=a;hunter=2', 'What follows the password'],
  ['mysql:Server=db;Password=a;hunter', 'What follows the password'],
  ['mysql:Server=db;Password="hunter', 'malformed'],
  ['mysql:Server=db;Authentication=Active Directory Default', 'by user name and password'],
  ['sqlite:Server=db;Password=hunter', 'check that the right system is chosen'],
])('%s is refused without its password', (location, message) => {
  expect(() => parseEndpoint(location)).toThrow(message);
  expect(() => parseEndpoint(location)).not.toThrow('hunter');
});

test('any quoted password comes back as it was', () => {
  const property = fc.property(fc.string({ minLength: 1, unit: 'binary' }), (password) => {
    const { settings } = parseEndpoint(`mysql:Server=db;Pwd="${password.replaceAll('"', '""')}";Database=erp`);
    expect(settings).toEqual({ host: 'db', password, database: 'erp' });
  });
  fc.assert(property, { seed: 1 });
});
