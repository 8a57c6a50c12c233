import { expect, test } from 'vitest';
import { absentDatabase, createCli, freePort, missing } from '../../../test-support/index.ts';
import { entry, startHub, succeed } from '../../../test-support/portal.ts';
import { startRelay } from '../../../test-support/relay.ts';
import { serve } from '../../../test-support/service.ts';
import { copy, databaseWith, engine, transferOf } from '../../../test-support/transfers.ts';
import { connections, parseEndpoint } from '../../connectors/endpoints.ts';

const SYNC = { load: { mode: 'sync' as const } };

const people = () =>
  databaseWith(
    'postgres',
    `CREATE TABLE people (name text PRIMARY KEY, paid numeric(9, 2), seen timestamptz, active boolean, tags jsonb, secret text);
    INSERT INTO people SELECT md5(n::text), n / 10.0, '2024-01-01'::timestamptz + n * interval '1.5 s', n % 2 = 0, jsonb_build_object('n', n), 's'
    FROM generate_series(1, 5000) n; ANALYZE`,
  );
const CHANGES = `UPDATE people SET paid = 0 WHERE name = md5('1'); DELETE FROM people WHERE name = md5('2');
  INSERT INTO people (name, paid) VALUES ('Zoë', 1)`;

test.skipIf(missing('postgres', 'mysql', 'sqlite'))(
  'through a Portal, unchanged rows stay where they are and hidden ones hidden',
  async () => {
    const [from, port] = [await people(), await freePort()];
    const { cli } = await serve(createCli(), ['--portal-http', String(port)]);
    const query = 'SELECT name, paid, seen, active, tags FROM people WHERE paid < 400';
    await succeed(cli, ['publish', 'People', '--from', from.url, '--query', query, '--public']);
    const portal = await startRelay({ url: `portal://127.0.0.1:${port}/People` });
    let bytes = 0;
    portal.tap = (chunk) => void (bytes += chunk.length);
    const options = { load: { mode: 'sync' as const, key: ['name'] } };
    const copies = [absentDatabase('mysql'), absentDatabase('sqlite')];
    for (const to of copies) await copy(portal, to, options);
    const full = bytes / copies.length;

    await from.exec(`${CHANGES}; UPDATE people SET secret = 't'; UPDATE people SET active = NULL WHERE paid > 400`);
    for (const to of copies) {
      await to.exec('UPDATE People SET paid = 7 WHERE paid = 5');
      const result = await copy(portal, to, options);
      expect(result).toMatchObject({ rows: 3999, inserted: 1, updated: 2, deleted: 1 });
      expect(result.bytes).toBeLessThan(full / 20);
      bytes = 0;
      expect((await engine.verify(transferOf(portal, to, options))).same).toBe(true);
      expect(bytes).toBeLessThan(full / 20);
    }

    const source = await connections.openSource(parseEndpoint(portal.url), new AbortController().signal);
    const { digests } = await source.snapshot({ tables: [{ name: 'People' }] });
    const digest = (column: string, bits: number) =>
      digests?.digest(
        { table: { name: 'People' }, columns: [column] },
        { forms: ['exact'], key: [], bits: 0, seed: 1 },
        { bits, numbers: [0] },
      );
    await expect(digest('secret', 0)).rejects.toThrow(/has no column "secret"/);
    await expect(digest('name', 3)).rejects.toThrow(/do not suit/);
    await source.close();
  },
);

test.skipIf(missing('postgres', 'sqlite'))('an agent makes the digests too', async () => {
  const [from, to, hub] = [await people(), absentDatabase('sqlite'), await startHub(['People'])];
  await hub.startAgent({ DataSources: [entry('People', from.url)] });
  const sync = async () =>
    JSON.parse(
      await succeed(hub.cli, [
        'transfer',
        '--from',
        'agent://Plant/People',
        '--to',
        to.url,
        '--mode',
        'sync',
        '--json',
      ]),
    ) as { bytes: number };
  const first = await sync();
  await from.exec(CHANGES);
  const second = await sync();
  expect(second).toMatchObject({ inserted: 1, updated: 1, deleted: 1 });
  expect(second.bytes).toBeLessThan(first.bytes / 20);
  expect((await engine.verify(transferOf(from, to, SYNC))).same).toBe(true);
});
