// Times a paged REST API into PostgreSQL. Run "npm run build", then "npx jiti bench/rest.ts".
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { cliPath } from '../test-support/cli.ts';
import { createCli, startServer } from '../test-support/index.ts';
import { openRunFolder } from '../test-support/scratch.ts';
import { words } from '../test-support/shell.ts';
import { measure } from './measure.ts';

const PAGE = 1000;

function record(id: number): string {
  const address = `{"city":"Zürich","lines":["Bahnhofstrasse ${id}"]}`;
  return `{"id":${id},"serial":9007199254${String(id).padStart(7, '0')},"total":${id}.25,"paid":true,"note":null,"placed":"2024-03-10T02:30:00Z","address":${address}}`;
}

const api = createServer(({ url = '' }, response) => {
  const [count = 0, from = 0] = url.match(/\d+/g)?.map(Number) ?? [];
  const records = Array.from({ length: Math.min(PAGE, count - from) }, (_, at) => record(from + at));
  response.end(`{"data":[${records.join()}],"next":${from + PAGE < count ? `"?from=${from + PAGE}"` : null}}`);
});
await once(api.listen(0, '127.0.0.1'), 'listening');
openRunFolder();
const postgres = await startServer('postgres', { durable: true });
try {
  for (const count of [100, 100_000, 1_000_000]) {
    const [from, to] = [
      `rest+http://127.0.0.1:${(api.address() as AddressInfo).port}/${count}/orders`,
      await postgres.createDatabase(),
    ];
    const command = words(process.execPath, cliPath, 'transfer', '--from', from, '--to', to.url);
    const { seconds, megabytes } = await measure(command, createCli().env);
    const [arrived] = await to.query('SELECT count(DISTINCT serial) FROM orders');
    if (Number(arrived) !== count) throw new Error(`${arrived} of ${count} records arrived.`);
    console.log(`${count} records: ${seconds.toFixed(2)} s, ${megabytes.toFixed(0)} MB`);
  }
} finally {
  api.close();
  await postgres.stop();
}
