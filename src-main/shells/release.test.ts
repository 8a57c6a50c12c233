/** The fixtures are dumps of what release 0.1.0 wrote: its state folder, its export, and a destination of each vendor. */
import { hash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { DefinitionFile } from '../../src-shared/exchange.ts';
import type { TransferResult } from '../../src-shared/report.ts';
import { clients } from '../../test-support/clients.ts';
import { createCli, createDatabase, missing } from '../../test-support/index.ts';
import { succeed } from '../../test-support/portal.ts';
import { isMySqlItself, tablesOf, vendors } from '../../test-support/transfers.ts';
import { parseEndpoint } from '../connectors/endpoints.ts';

/** A watermark holds a hash of its source's path, so it must follow the fixture into its folder. */
function fixture(name: string, folder: string) {
  const basis = (table: string) =>
    hash('sha256', JSON.stringify([join(folder, 'shop.db'), table, '', []]), 'base64url');
  return readFileSync(new URL(`fixtures/release-0.1.0/${name}`, import.meta.url), 'utf8')
    .replaceAll('{folder}', folder)
    .replaceAll('CvqdDyAVMFFDvrzjWOFbB5KPlN8cT3UBaAa_zc5erok', basis('log'))
    .replaceAll('bpHT95RirHwcJdsxS04rk8N-I7pfWYaTWCcZmqQmZNo', basis('orders'));
}

test.skipIf(missing(...vendors)).each(vendors)('a definition of 0.1.0 goes on with its copy in %s', async (vendor) => {
  const cli = createCli();
  const inFolder = (file: string, sql: string) => clients.sqlite(join(cli.home, file), sql);
  let to = await createDatabase(vendor);
  if (vendor === 'sqlite') {
    const query = (sql: string | Buffer) => inFolder('copy.db', String(sql));
    to = { ...to, query, exec: async (sql) => void (await query(sql)) };
    await inFolder('dataportal.db', fixture('state.sql', cli.home));
    expect(await succeed(cli, ['history'])).toMatch(/mysql[^]*postgres[^]*sqlite/);
  } else {
    const file = JSON.parse(fixture('exported.json', cli.home)) as DefinitionFile;
    for (const { transfer } of file.definitions) transfer.to = parseEndpoint(to.url);
    writeFileSync(join(cli.home, 'exported.json'), JSON.stringify(file));
    await succeed(cli, ['definitions', 'import', 'exported.json']);
  }
  // The dump is MariaDB's, and MySQL has another name for its collation.
  const collation = (await isMySqlItself()) ? 'utf8mb4_0900_bin' : '$&';
  await to.exec(
    `${fixture(`${vendor}.sql`, cli.home).replaceAll('utf8mb4_nopad_bin', collation)} CREATE TABLE payroll (pay int)`,
  );
  // 0.1.0 wrote to public whatever the login's search path.
  if (vendor === 'postgres')
    await to.exec(`CREATE SCHEMA app; ALTER DATABASE ${to.name} SET search_path = app, public`);
  await inFolder(
    'shop.db',
    `${fixture('source.sql', cli.home)} DROP TABLE gone; UPDATE customers SET name = 'uno';
     INSERT INTO orders VALUES (3, '2024-04-01 10:00:00'); DELETE FROM log; INSERT INTO log VALUES ('2024-03-01', 'c')`,
  );

  const { tables, effects } = JSON.parse(await succeed(cli, ['run', vendor, '--json'])) as TransferResult;
  expect(effects.filter(({ needs }) => needs)).toEqual([]);
  expect(tables.find(({ source }) => source === 'orders')).toMatchObject({ rows: 2, inserted: 1, updated: 0 });
  // Its stored permission to replace existing tables removes no others.
  expect(await tablesOf(to)).toEqual(['_dataportal', 'customers', 'log', 'orders', 'payroll']);
  expect(await to.query('SELECT name FROM customers; SELECT line FROM log ORDER BY 1')).toEqual(['uno', 'a', 'b', 'c']);
});
