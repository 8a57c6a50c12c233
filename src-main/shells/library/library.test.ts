import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { describe, expect, test } from 'vitest';
import { absentDatabase, createCli, missing } from '../../../test-support/index.ts';
import { databaseWith, failureOf, tablesOf } from '../../../test-support/transfers.ts';
import { plan, type ProgressEvent, transfer, type TransferOptions, verify } from './index.ts';

const shop = 'CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int); INSERT INTO a VALUES (1), (2), (3)';

describe.skipIf(missing('postgres', 'sqlite'))('the library', () => {
  test('gives what the command line prints with --json', async () => {
    const from = (await databaseWith('postgres', shop)).url;
    const [ours, theirs, cli] = [absentDatabase('sqlite').url, absentDatabase('sqlite').url, createCli()];
    const printed = async (...args: string[]): Promise<object> =>
      JSON.parse((await cli.run([...args, '--json', '--from', from, '--to', theirs, '--table', 'a'])).stdout) as object;
    const options = { from, to: pathToFileURL(ours), tables: ['a'] };
    expect(await plan(options)).toEqual(await printed('transfer', '--dry-run'));
    for (const mode of ['snapshot', 'upsert'] as const) {
      const expected = { ...(await printed('transfer', '--mode', mode)), seconds: expect.any(Number) as number };
      expect(await transfer({ ...options, mode })).toEqual(expected);
    }
    expect(await verify(options)).toEqual(await printed('verify'));
  });

  test("runs what a plan's list confirms, with parameters and progress", async () => {
    const [from, to] = [
      await databaseWith('sqlite', shop),
      await databaseWith('postgres', 'CREATE TABLE a AS SELECT 9 AS x'),
    ];
    const options = {
      from: from.url,
      to: to.url,
      tables: ['a'],
      shapes: { a: { filter: 'id > :Least' } },
      values: { Least: '1' },
    };
    const { kind, effects, remedies } = await failureOf(transfer(options));
    expect(remedies).toEqual([{ action: 'allow replacing existing tables', option: 'replaceExisting', value: true }]);
    expect([kind, effects]).toEqual(['not-owner', (await plan(options)).effects]);
    const events: ProgressEvent[] = [];
    await transfer({ ...options, confirmed: effects, onProgress: (event) => events.push(event) });
    expect(events).toContainEqual(expect.objectContaining({ type: 'table', table: 'a', stage: 'done', rows: 2 }));
    await to.exec('DELETE FROM a WHERE id = 2');
    expect(await verify(options)).toMatchObject({ success: false, tables: [{ sourceRows: 2, destinationRows: 1 }] });
  });

  test('is cancelled by its signal, and not failed by a listener that throws', async () => {
    const [from, to] = [
      await databaseWith('sqlite', shop),
      await databaseWith('postgres', 'CREATE TABLE mine (n int)'),
    ];
    const [ends, controller] = [{ from: from.url, to: to.url }, new AbortController()];
    const error = await failureOf(
      transfer({ ...ends, signal: controller.signal, onProgress: () => controller.abort() }),
    );
    expect([error.kind, await tablesOf(to)]).toEqual(['cancelled', ['mine']]);

    const warning = once(process, 'warning');
    const onProgress = (event: ProgressEvent) => {
      if (event.type === 'status' && event.message.includes('populated')) throw new Error('Full log');
    };
    expect((await transfer({ ...ends, onProgress })).rows).toBe(3);
    expect(String(await warning)).toContain('Full log');
  });

  test.each([
    [{ from: 'a.db' }, '"to" is missing'],
    [{ from: 'a.db', to: 'b.db', table: 'a' }, '"table"'],
    [{ from: 'a.db', to: 'b.db', mode: 'fast' }, 'mode'],
    [{ from: 'a.db', to: 'nosuch://ann:secret@host/db' }, 'no connector for nosuch://'],
    [undefined, '"from" is missing'],
  ])('refuses %j', async (options, cause) => {
    const { kind, message } = await failureOf(transfer(options as TransferOptions));
    expect([kind, message.includes(cause), message.includes('secret')]).toEqual(['usage', true, false]);
  });
});
