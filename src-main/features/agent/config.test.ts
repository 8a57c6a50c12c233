import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../../../test-support/index.ts';
import { readConfig } from './config.ts';

const ID = '6f9619ff-8b86-d011-b42d-00c04fc964ff';
const base = { Url: 'https://hub.example.com/dataloadhub', ClientId: ID, Key: 'k' };

function read(content: string | Buffer | object, environment = {}) {
  const file = join(scratchFolder(), 'appsettings.json');
  const isText = typeof content === 'string' || Buffer.isBuffer(content);
  writeFileSync(file, isText ? content : JSON.stringify({ DataLoadGatewayConfig: { ...base, ...content } }));
  return readConfig(file, environment);
}

const saved = `// The plant's agent
{
  "Logging": { "LogLevel": { "Default": "Information" } },
  "dataLoadGatewayConfig": {
    "url": "https://hub.example.com/zürich/DataLoadHub/", /* behind the proxy */
    "ClientID": "{${ID.toUpperCase()}}",
    "Key": "a//b",
    "HealthInterval": "5",
    "LogFile": "",
    "DataSources": [
      { "DataSourceName": "Erp", "DataSourceType": "PostgreSQL", "StringConnection": "postgres://u:p@db/erp", "Configuration": null, },
    ],
  },
}`.replaceAll('\n', '\r\n');

test.each([
  ['UTF-8', Buffer.from(saved)],
  ['UTF-8 with a byte order mark', Buffer.from(`\uFEFF${saved}`)],
  ['UTF-16, as PowerShell redirects', Buffer.from(`\uFEFF${saved}`, 'utf16le')],
])("an administrator's file is read with its comments, commas and letter case: %s", (_, bytes) => {
  const config = read(bytes);
  expect(config).toMatchObject({ ClientId: ID, Key: 'a//b', HealthInterval: 5, LogFile: undefined, LongPolling: true });
  expect(config.Url.pathname).toBe('/z%C3%BCrich/DataLoadHub/');
  const settings = { host: 'db', user: 'u', password: 'p', database: 'erp' };
  expect(config.sources).toMatchObject([{ name: 'Erp', endpoint: { connector: 'postgres', settings } }]);
});

test('the environment overrides the file, adds to it, or stands in for it', () => {
  const environment = {
    DATALOADGATEWAYCONFIG__KEY: 'other',
    DataLoadGatewayConfig__DataSources__0__StringConnection: 'postgres://db2/erp',
    DataLoadGatewayConfig__DataSources__0__Configuration__Tls: 'verify',
    'DataLoadGatewayConfig:DataSources:10:DataSourceName': 'Book',
    DataLoadGatewayConfig__DataSources__10__DataSourceType: 'odbc',
    DataLoadGatewayConfig__DataSources__10__StringConnection:
      'Driver={Microsoft Excel Driver (*.xls, *.xlsx, *.xlsm, *.xlsb)};dbq=my book.xlsx;ReadOnly=1',
  };
  expect(read(saved, environment)).toMatchObject({
    Key: 'other',
    sources: [
      { endpoint: { settings: { host: 'db2', tls: 'verify' } } },
      { endpoint: { connector: 'excel', settings: { path: resolve('my book.xlsx') } } },
    ],
  });
  const alone = Object.fromEntries(
    Object.entries(base).map(([name, value]) => [`DataLoadGatewayConfig__${name}`, value]),
  );
  expect(readConfig(undefined, alone)).toMatchObject({ HealthInterval: 20, sources: [] });
});

const source = { DataSourceName: 'Erp', DataSourceType: 'MYSQL', StringConnection: 'mysql://db/erp' };

test.each([
  [{ Url: 'http://hub.example.com/dataloadhub' }, '"Url": plain HTTP is refused'],
  [{ Url: 'https://hub.example.com/' }, '"Url" must end in /dataloadhub'],
  [{ Url: 'hub' }, '"Url": write it as'],
  [{ Key: '' }, '"Key" is missing'],
  [{ ClientId: 'secret' }, '"ClientId": a GUID'],
  [{ HealthInterval: 'often' }, '"HealthInterval": give a number'],
  [{ DataSources: [source, { ...source, DataSourceName: 'ERP' }] }, 'Two DataSources are named'],
  [{ DataSources: [{ ...source, DataSourceType: 'Abacus' }] }, /"Erp" cannot be used.*"Abacus"/],
  [{ DataSources: [{ ...source, StringConnection: 'mysql://u:se/cret@db/erp' }] }, '"Erp" cannot be used'],
  ['{\n"DataLoadGatewayConfig": { "Key": "secret" "Url": 1 } }', 'comma expected in line 2'],
  ['', 'is not valid JSON'],
  [Buffer.from('{ "Key": "sécret" }', 'latin1'), 'Save it as UTF-8'],
  ['['.repeat(100_000), 'nested'],
  ['{}', 'has no DataLoadGatewayConfig'],
])('mistake %# is named, and no secret with it', (content, message) => {
  expect(() => read(content)).toThrow(message);
  expect(() => read(content)).not.toThrow(/cret/);
});
