/** Several runs that read the log for the same copy at once. */
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import {
  eventually,
  expectEqual,
  follow,
  logVendors,
  loggedDatabase,
  mended,
  syncFromLog,
} from '../../../test-support/logs.ts';
import { Course } from './course.ts';

const TABLE = 'CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1);';
/** A run that needs more looks at the copy than these would never end on a busy source. */
const MOST_LOOKS = 3;

/** Does something each time that a run has looked at the copy, and is about to read the log. Counts those times. */
function beforeReading(action: (times: number) => Promise<unknown>): () => number {
  const open = Course.open.bind(Course);
  let [times, isActing] = [0, false];
  const spy = vi.spyOn(Course, 'open').mockImplementation(async (log, standing) => {
    if (!isActing && !standing.planning.transfer.follow) {
      isActing = true;
      await action(++times).finally(() => (isActing = false));
    }
    return open(log, standing);
  });
  onTestFinished(() => spy.mockRestore());
  return () => times;
}

describe.skipIf(missing('postgres', 'mysql')).each(logVendors)('a run from the log of %s', (vendor) => {
  const ends = async () => [await loggedDatabase(vendor, TABLE), absentDatabase('sqlite')] as const;

  test('ends, and compares nothing, though a follower is always a step ahead of it', async () => {
    const [from, to] = await ends();
    await follow(from, to);
    const looks = beforeReading(async (times) => {
      if (times > MOST_LOOKS) return;
      // The follower has confirmed the first row once the second has arrived.
      for (const id of [2 * times, 2 * times + 1]) {
        await from.exec(`INSERT INTO t VALUES (${id})`);
        await eventually(() => to.query('SELECT max(id) FROM t')).toEqual([String(id)]);
      }
    });
    expect(mended(await syncFromLog(from, to))).toEqual([]);
    expect(looks()).toBeLessThanOrEqual(MOST_LOOKS);
    await expectEqual(from, to);
  });

  test('compares nothing when another has begun and ended meanwhile', async () => {
    const [from, to] = await ends();
    await syncFromLog(from, to);
    beforeReading(async (times) => {
      if (times > 1) return;
      await from.exec('INSERT INTO t VALUES (2)');
      await syncFromLog(from, to);
    });
    expect(mended(await syncFromLog(from, to))).toEqual([]);
    await expectEqual(from, to);
  });

  test('starts over beside a follower, which carries on', async () => {
    const [from, to] = await ends();
    await follow(from, to);
    await to.exec('INSERT INTO t VALUES (9)');
    expect(await syncFromLog(from, to, {}, { resetWatermarks: true })).toMatchObject({ deleted: 1 });
    await from.exec('INSERT INTO t VALUES (2)');
    await eventually(() => to.query('SELECT id FROM t ORDER BY id')).toEqual(['1', '2']);
  });
});
