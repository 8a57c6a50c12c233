import { describe, expect, onTestFinished, test } from 'vitest';
import type { Endpoint } from '../../../../src-shared/endpoint.ts';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { databaseWith, failureOf, transferOf } from '../../../../test-support/transfers.ts';
import { createEngine } from '../../../engine/index.ts';
import { connections } from '../../endpoints.ts';
import { withoutLocks } from './second-read.ts';

/** MyISAM, read as it comes, is a real source without a snapshot. `meanwhile` runs between the two rounds of reads. */
async function copyWhile(meanwhile: string) {
  const from = await databaseWith(
    'mysql',
    'CREATE TABLE a (n int) ENGINE MyISAM; CREATE TABLE b LIKE a; INSERT INTO a VALUES (1), (1), (2), (2); INSERT INTO b VALUES (1)',
  );
  async function openSource(endpoint: Endpoint, signal: AbortSignal) {
    const source = await connections.openSource(endpoint, signal);
    const take = source.snapshot.bind(source);
    source.snapshot = async (request) => {
      const snapshot = withoutLocks(await take(request), undefined, 'there is no snapshot');
      return { ...snapshot, confirm: () => from.exec(meanwhile).then(() => snapshot.confirm?.()) };
    };
    return source;
  }
  const to = absentDatabase('sqlite');
  onTestFinished(() => to.drop());
  const engine = createEngine({ ...connections, openSource });
  return { to, run: engine.transfer(transferOf({ url: `${from.url}?withoutSnapshot=read` }, to)) };
}

describe.skipIf(missing('mysql', 'sqlite'))('a second read', () => {
  test('passes the same rows in another order', async () => {
    const { run } = await copyWhile('UPDATE a SET n = 3 - n');
    expect((await run).rows).toBe(5);
  });

  test.each(['UPDATE a SET n = 3 WHERE n = 1', 'DELETE FROM a LIMIT 1', 'INSERT INTO a VALUES (NULL)'])(
    'stops the run before any change after %s',
    async (change) => {
      const { to, run } = await copyWhile(change);
      expect((await failureOf(run)).message).toMatch(/^"a" changed during the read, and there is no snapshot/);
      expect(await to.exists()).toBe(false);
    },
  );
});
