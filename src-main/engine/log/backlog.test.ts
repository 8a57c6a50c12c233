import pg from 'pg';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { ServerVendor } from '../../../test-support/clients.ts';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { catchUp, expectEqual, logVendors, loggedDatabase, syncFromLog } from '../../../test-support/logs.ts';
import { type End, type TransferOptions, databaseWith, numbers } from '../../../test-support/transfers.ts';

const ROWS = 16_000;
const TABLES = `CREATE TABLE quiet (id INT PRIMARY KEY);
  CREATE TABLE busy (id INT PRIMARY KEY, quiet INT, body TEXT, FOREIGN KEY (quiet) REFERENCES quiet (id));`;

/** A source that is copied, and then changes nearly three batches' worth. */
async function fallenBehind(vendor: ServerVendor, copies: End[], options?: TransferOptions) {
  const from = await loggedDatabase(
    vendor,
    `${TABLES} INSERT INTO quiet VALUES (1), (2); INSERT INTO busy SELECT n, 1, '' FROM ${numbers(vendor, ROWS)}`,
  );
  for (const to of copies) await syncFromLog(from, to, options);
  const update = (part: number) => `BEGIN; UPDATE busy SET body = repeat('x', 1900) WHERE id % 40 = ${part}; COMMIT;`;
  // The rest of MariaDB's backlog lies in other files.
  const between = vendor === 'mysql' ? ' FLUSH BINARY LOGS; ' : ' ';
  await from.exec([...Array(40).keys()].map(update).join(between));
  return from;
}

async function run(from: End, to: End, options?: TransferOptions) {
  const said: string[] = [];
  const { tables } = await syncFromLog(from, to, options, {
    onProgress: (event) => void (event.type === 'status' && said.push(event.message)),
  });
  await expectEqual(from, to);
  return { said: said.join('\n'), busy: tables.find(({ source }) => source === 'busy') };
}

describe.skipIf(missing('postgres', 'mysql'))('a long backlog', () => {
  test.each(logVendors)('of %s gives way to a new snapshot, after which the log carries on', async (vendor) => {
    const to = absentDatabase(vendor);
    const from = await fallenBehind(vendor, [to]);
    const { said, busy } = await run(from, to);
    expect(said).toContain('Copying "busy" anew');
    expect(busy).toMatchObject({ inserted: ROWS, updated: 0 });
    if (vendor === 'postgres') {
      const unread = `SELECT pg_current_wal_lsn() - confirmed_flush_lsn < 5e6 FROM pg_replication_slots WHERE database = '${from.name}'`;
      expect(await from.query(unread)).toEqual(['t']);
    }
    await from.exec('DELETE FROM busy WHERE id = 7');
    expect(await catchUp(from, to)).toEqual([]);
  });

  test("is applied to an application's own tables, and where a reader keeps the old table from going", async () => {
    const [owned, read] = [await databaseWith('postgres', TABLES), absentDatabase('postgres')];
    const options = { replaceExisting: true, lockTimeoutSeconds: 1 };
    const from = await fallenBehind('postgres', [owned, read], options);
    const applied = await run(from, owned, options);
    expect(applied.said).not.toContain('anew');
    expect(applied.busy).toMatchObject({ inserted: 0, updated: ROWS });

    const reader = new pg.Client(read.url);
    await reader.connect();
    onTestFinished(() => reader.end());
    await reader.query('BEGIN; SELECT count(*) FROM busy');
    const { said, busy } = await run(from, read, options);
    expect(said).toMatch(/anew[^]*Carrying on without a new snapshot/);
    expect(busy).toMatchObject({ inserted: 0, updated: ROWS });
  });
});
