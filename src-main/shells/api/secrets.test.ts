import { expect, test } from 'vitest';
import { absentDatabase, createDatabase, freePort, missing } from '../../../test-support/index.ts';
import { serve } from '../../../test-support/service.ts';
import { folderContent } from '../../../test-support/store.ts';

const SECRET = 'hunter2-hunter2';

test.skipIf(missing('postgres'))('a password works, and shows in no reply, output or file', async () => {
  const source = await createDatabase('postgres');
  await source.exec(`CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1);
    CREATE ROLE ${source.name} LOGIN PASSWORD '${SECRET}'; GRANT SELECT ON t TO ${source.name}`);
  const url = Object.assign(new URL(source.url), { username: source.name, password: SECRET });
  const { api, cli, ended, stop } = await serve();
  const from = await api.connectors.parse.mutate({ location: url.href });
  const to = await api.connectors.parse.mutate({ location: absentDatabase('sqlite').url });
  const seen: unknown[] = [await api.definitions.store.mutate({ name: 'copy', transfer: { from, to } })];
  await api.users.replaceAll.mutate({ users: [{ name: 'reports', password: SECRET }], revisions: [] });

  const { transfer } = await api.definitions.get.query({ name: 'copy' });
  const run = await ended((await api.transfer.start.mutate({ transfer, loadedFrom: 'copy' })).id);
  expect(run).toMatchObject({ status: 'succeeded', rows: 1 });
  expect(await ended((await api.runs.again.mutate({ id: run.id })).id)).toMatchObject({ status: 'succeeded' });

  // The same server under another name is another host, and gets no stored password.
  const elsewhere = { ...transfer.from, settings: { ...transfer.from.settings, host: `localhost:${url.port}` } };
  const refused = api.transfer.test.mutate({ endpoint: elsewhere, role: 'source', loadedFrom: 'copy' });
  await expect(refused).rejects.toMatchObject({ data: { failure: { kind: 'login' } } });

  const unreachable = Object.assign(new URL(url), { port: await freePort() }).href;
  for (const args of [
    ['transfer', '--from', url.href, '--to', 'other.db'],
    ['transfer', '--from', `${url.href}_absent`, '--to', 'other.db'],
    ['transfer', '--from', unreachable, '--to', 'other.db', '--dry-run'],
    ['transfer', '--from', url.href.replace('postgres', 'postgrass'), '--to', 'other.db'],
    ['transfer', '--from', url.href.replace(SECRET, `${SECRET}/#`), '--to', 'other.db'],
    ['transfer', url.href, 'other.db'],
    ['transfer', `--form=${url.href}`],
    ['transfer', '--file', url.href],
    ['run', url.href],
    [url.href],
    ['definitions', 'show', 'copy'],
    ['definitions', 'export'],
    ['history'],
  ])
    seen.push(await cli.run([...args, '--json']));
  seen.push(transfer, run, await api.definitions.list.query(), await api.definitions.export.mutate({}));
  seen.push(await api.users.list.query(), await api.runs.history.query({}), await stop(), folderContent(cli.home));
  expect(seen.filter((each) => JSON.stringify(each).includes(SECRET))).toEqual([]);
});

test.skipIf(missing('postgres'))(
  "a copy of a deleted definition's fields is not repeated with its password",
  async () => {
    const source = await createDatabase('postgres');
    await source.exec('CREATE TABLE t (id int)');
    const { api, cli, ended } = await serve();
    await cli.run(['definitions', 'add', 'copy', '--from', source.url, '--to', 'copy.db']);
    const { transfer } = await api.definitions.get.query({ name: 'copy' });
    const { id, status } = await ended((await api.transfer.start.mutate({ transfer, loadedFrom: 'copy' })).id);
    await api.definitions.delete.mutate({ names: ['copy'] });
    const repeated = await ended((await api.runs.again.mutate({ id })).id);
    expect([status, repeated.failure?.kind]).toEqual(['succeeded', 'login']);
  },
);
