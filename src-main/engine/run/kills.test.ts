import { existsSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import { transferUntil } from '../../../test-support/killed.ts';
import { startRelay } from '../../../test-support/relay.ts';
import { copy, tablesOf, vendors } from '../../../test-support/transfers.ts';
import { CLEAN, stateOf, versioned, whole } from '../../../test-support/versioned.ts';

const LEDGER_WRITE = /INSERT INTO \S*_dataportal\w*\W VALUES \(0/;

/** Each is an event of the run, or a statement on its way to the server. `live` says which copy must then be live. */
const points: { name: string; event?: RegExp; statement?: RegExp; live?: 'old' | 'new' }[] = [
  { name: 'in staging', event: /20,000 rows (read|added)/, live: 'old' },
  { name: 'while keys are built', event: /"stage":"indexing"/, live: 'old' },
  { name: 'before the commit', event: /"stage":"done"/, live: 'old' },
  { name: 'in the commit', statement: LEDGER_WRITE },
  { name: 'as the commit is decided', statement: /(?<!\w)(COMMIT|RENAME TABLE)(?!\w)/ },
  { name: 'after the commit', event: /populated/, live: 'new' },
];

describe.skipIf(missing(...vendors)).each(vendors)('a %s destination', (vendor) => {
  test.each([{}, { mode: 'replace-rows' }, { shapes: { child: { load: { mode: 'upsert' } } } }])(
    'is whole after kill -9 at each point of a run with %j',
    async (options) => {
      const [from, to] = [await versioned('sqlite'), absentDatabase(vendor)];
      const relay = vendor === 'sqlite' ? undefined : await startRelay(to);
      const start = (event?: RegExp) => transferUntil({ ...options, from: from.url, to: (relay ?? to).url }, event);
      await copy(from, to);

      let live = 1;
      for (const point of points) {
        const version = await from.advance();
        const { child, done } = start(point.event);
        let wroteLedger = false;
        if (relay) {
          relay.tap = (chunk, direction) => {
            if (direction === 'down' || !point.statement) return undefined;
            wroteLedger ||= LEDGER_WRITE.test(chunk.toString());
            if (wroteLedger && point.statement.test(chunk.toString())) child.kill('SIGKILL');
            return undefined;
          };
        }
        // SQLite starts its journal with the commit's first change to the file.
        const watcher = watch(relay ? dirname(from.url) : dirname(to.url), () => {
          if (point.statement && existsSync(`${to.url}-journal`)) child.kill('SIGKILL');
        });
        const { status, stderr } = await done.finally(() => watcher.close());
        if (relay || point.event) expect([status, stderr], point.name).toEqual([null, '']);

        // A commit that was on its way may still land, so the state is read once another run has had the lock.
        await copy(from, to, { query: 'SELECT 1 AS n' });
        const state = await stateOf(to);
        const allowed = { old: [whole(live)], new: [whole(version)], either: [whole(live), whole(version)] };
        expect(allowed[point.live ?? 'either'], point.name).toContain(state);
        if (state === whole(version)) live = version;
      }

      if (relay) relay.tap = undefined;
      const version = await from.advance();
      expect((await start().done).status).toBe(0);
      expect([await stateOf(to), await tablesOf(to)]).toEqual([whole(version), [...CLEAN, 'query']]);
      await expect(
        to.exec(`${vendor === 'sqlite' ? 'PRAGMA foreign_keys = ON;' : ''} DELETE FROM parent WHERE id = 1`),
      ).rejects.toThrow(/of_parent|FOREIGN KEY constraint failed/);
    },
  );
});
