import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { connections, parseEndpoint } from '../src-main/connectors/endpoints.ts';
import { decodeRows } from '../src-main/engine/rows/codec.ts';
import { discoverSchema } from '../src-main/features/feeds/open.ts';
import type { Endpoint } from '../src-shared/endpoint.ts';
import { type FeedColumn, withSchema } from '../src-shared/feeds.ts';
import type { RunInput } from '../src-shared/transfer.ts';
import { absentDatabase, type TestDatabase } from './databases.ts';
import { scratchFolder } from './scratch.ts';
import { engine, type TransferOptions } from './transfers.ts';

/** A new file in a folder of its own. */
export function fileWith(content: string | Uint8Array, name = 't.csv', folder = scratchFolder()): string {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

/** A file's tables as the engine gets them: `name type` for each column, and `a|NULL` for each row. */
export async function readTables(location: string) {
  const source = await connections.openSource(parseEndpoint(location), new AbortController().signal);
  const snapshot = await source.snapshot({ tables: (await source.list()).tables });
  const tables = [];
  for (const table of snapshot.tables) {
    const values = [];
    for await (const batch of snapshot.read({ table, columns: table.columns.map(({ name }) => name) })) {
      for (const row of decodeRows(batch)) values.push(row);
    }
    tables.push({
      name: table.name,
      columns: table.columns.map(({ name, native }) => `${name} ${native}`),
      values,
      rows: values.map((row) => row.map((value) => value ?? 'NULL').join('|')),
      notes: snapshot.notes.flatMap((note) => (note.table === table.name ? note.message : [])).join('\n'),
    });
  }
  return tables;
}

/** `settings` are as after the "?" of a path. */
export async function readCsv(content: string | Uint8Array, settings = '') {
  return (await readTables(fileWith(content) + (settings && `?${settings}`)))[0]!;
}

/** A feed into the table `t`, run in this process. Its logs and host keys need `DATAPORTAL_HOME` to be a scratch folder. */
export function createFeed(
  settings: Endpoint['settings'] = {},
  to: TestDatabase = absentDatabase('sqlite'),
  connector = 'feed',
) {
  const folder = scratchFolder();
  let clock = Date.now() - 3_600_000;
  const feed = {
    folder,
    to,
    from: { connector, settings: { folder, table: 't', quietSeconds: '0', ...settings } } as Endpoint,
    /** Each file is newer than the one before. */
    drop(name: string, content: string | Uint8Array) {
      const time = new Date((clock += 1000));
      utimesSync(fileWith(content, name, folder), time, time);
    },
    files: (within = '.') => readdirSync(join(folder, within)).sort(),
    set: (changes: Endpoint['settings']) => void Object.assign(feed.from.settings, changes),
    discover: () => discoverSchema(feed.from, new AbortController().signal),
    async verify(columns?: FeedColumn[]) {
      feed.from = withSchema(feed.from, { verified: true, columns: columns ?? (await feed.discover()).columns });
    },
    async run(options: TransferOptions = {}, input: RunInput = {}) {
      const result = await engine.transfer(
        { from: feed.from, to: parseEndpoint(to.url), ...options },
        { definition: 'feed', ...input },
      );
      return { ...result, said: result.notes.map(({ message }) => message).join('\n') };
    },
  };
  return feed;
}
