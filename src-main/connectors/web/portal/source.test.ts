import { describe, expect, onTestFinished, test } from 'vitest';
import { readBody } from '../../../platform/http/body.ts';
import { startServer } from '../../../platform/http/server.ts';
import { frames, FRAMES_TYPE } from './frames.ts';
import type { Call } from './protocol.ts';
import { openSource } from './source.ts';

const column = { name: 'id', type: { kind: 'integer', bytes: 4 }, native: 'int', nullable: false };
const table = { name: 't', columns: [column], indexes: [], foreignKeys: [], checks: [] };
const described = (tables: unknown[]) => [
  frames.value({ tables, notes: [], streams: 1e6, dialect: 'x' }),
  frames.end(),
];

/** A source on a server that answers each call with the given bytes, as a faulty or hostile Portal might. */
async function sourceOn(answers: Partial<Record<Call['call'], Buffer[]>>) {
  let end = () => {};
  const server = await startServer({ address: '127.0.0.1', port: 0, hostNames: [] }, (request, response) => {
    void readBody(request, 1e6).then((body) => {
      const { call } = JSON.parse(String(body)) as Partial<Call>;
      response.writeHead(200, { 'content-type': FRAMES_TYPE, 'portal-session': 's' });
      if (call === 'close') end();
      if (call) return response.end(Buffer.concat(answers[call] ?? [frames.end()]));
      end = () => void response.end(frames.end());
      return response.write(frames.value({ dialect: 'x', fingerprint: 'f', runsSql: false }));
    });
  });
  onTestFinished(() => server.close());
  const settings = { protocol: 'http', host: new URL(server.url).host, dataSource: 'S' } as const;
  const source = await openSource(settings, new AbortController().signal);
  onTestFinished(() => source.close());
  return source;
}

describe("a Portal's reply is not believed", () => {
  const request = { tables: [{ name: 't' }] };

  test('when it sends code that was not asked for', async () => {
    const view = { kind: 'view', name: 'v', sql: 'CREATE VIEW v AS SELECT 1', usesTables: [], usesObjects: [] };
    const objects = { objects: [view], unreadable: [], hiddenKinds: [], notes: [] };
    const reply = frames.value({ tables: [table], notes: [], streams: 1, dialect: 'x', objects });
    const source = await sourceOn({ snapshot: [reply, frames.end()] });
    expect((await source.snapshot({ ...request, objects: 'all' })).objects).toBeUndefined();
  });

  test('when it describes other tables, or a schema that breaks the rules', async () => {
    const other = await sourceOn({ snapshot: described([{ ...table, name: 'payroll' }]) });
    await expect(other.snapshot(request)).rejects.toThrow('other tables than those asked for');
    const counter = { ...column, counter: { next: '1; DROP TABLE payroll' } };
    const broken = await sourceOn({ snapshot: described([{ ...table, columns: [counter] }]) });
    await expect(broken.snapshot(request)).rejects.toThrow(/cannot be used: "next" of column 1 of table 1/);
  });

  test('when it blames the destination', async () => {
    const failure = Buffer.from(JSON.stringify({ kind: 'not-owner', message: 'm', tables: ['payroll'] }));
    const source = await sourceOn({ list: [Buffer.from([70, 0, 0, 0, failure.length]), failure] });
    await expect(source.list()).rejects.toMatchObject({ kind: 'failed', tables: undefined });
  });

  test('when rows stop without an end, though HTTP ends in good order', async () => {
    const rows = frames.rows({ data: Buffer.from('1\n'), rows: 1 });
    const snapshot = await (await sourceOn({ snapshot: described([table]), read: [rows] })).snapshot(request);
    expect(snapshot.streams).toBe(16);
    const reading = snapshot.read({ table, columns: ['id'] })[Symbol.asyncIterator]();
    expect(await reading.next()).toMatchObject({ value: { rows: 1 } });
    await expect(reading.next()).rejects.toMatchObject({ kind: 'interrupted' });
  });
});

test('a server that is no Portal is named as such, and its redirect is not followed', async () => {
  const paths: unknown[] = [];
  const server = await startServer({ address: '127.0.0.1', port: 0, hostNames: [] }, (request, response) => {
    paths.push(request.url);
    response.writeHead(307, { location: '/elsewhere' }).end();
  });
  onTestFinished(() => server.close());
  const settings = { protocol: 'http', host: new URL(server.url).host, dataSource: 'S' } as const;
  await expect(openSource(settings, new AbortController().signal)).rejects.toThrow('not a Portal (HTTP 307)');
  expect(paths).toEqual(['/portal/v1/sessions']);
});
