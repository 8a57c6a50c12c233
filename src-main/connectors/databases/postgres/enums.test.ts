import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createDatabase, missing, type TestDatabase } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { otherUser } from '../../../../test-support/other-user.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';
import { mergeLabels } from './enums.ts';

test("merged labels keep the destination's order, and hold each label once", () => {
  const labels = fc.shuffledSubarray(['', 'a', 'b', 'c', 'd', 'e']);
  fc.assert(
    fc.property(labels, labels, (wanted, present) => {
      const merged = mergeLabels(wanted, present);
      expect(merged.filter((label) => present.includes(label))).toEqual(present);
      expect(merged.toSorted()).toEqual([...new Set([...wanted, ...present])].sort());
    }),
    { seed: 1 },
  );
});

const enumsOf = (to: TestDatabase) =>
  to.query(
    "SELECT typname, string_agg(enumlabel, ',' ORDER BY enumsortorder) FROM pg_enum JOIN pg_type t ON t.oid = enumtypid GROUP BY 1",
  );

/** A copy by a login that is no superuser, and a source whose enum has gained a label since. */
async function grown() {
  const from = await databaseWith(
    'postgres',
    `CREATE TYPE "State" AS ENUM ('new', 'done');
     CREATE TABLE t (id int PRIMARY KEY, s "State" DEFAULT 'new' CHECK (s <> 'done' OR id > 0), past "State"[]);
     CREATE INDEX open ON t (id) WHERE s <> 'done'; INSERT INTO t VALUES (1, 'done', '{new}')`,
  );
  const to = await withLogin(await createDatabase('postgres'), 'GRANT CREATE ON SCHEMA public TO {login}');
  await copy(from, to);
  await from.exec(`ALTER TYPE "State" ADD VALUE 'paid' BEFORE 'done'`);
  await from.exec("INSERT INTO t VALUES (2, 'paid', '{new,paid}')");
  const asLogin = (sql: string) => to.exec(`SET ROLE ${new URL(to.url).username}; ${sql}`);
  return { from, to, asLogin };
}

describe.skipIf(missing('postgres'))('a new enum label', () => {
  test.each(['snapshot', 'upsert'] as const)('goes live with the rows or not at all, in %s mode', async (mode) => {
    const { from, to, asLogin } = await grown();
    await asLogin(`COMMENT ON TYPE "State" IS 'mine'; CREATE VIEW v AS SELECT id, s FROM t WHERE s <> 'new';
      CREATE TABLE own (s "State" DEFAULT 'done' CHECK (s <> 'new')); INSERT INTO own DEFAULT VALUES`);
    const options = { load: { mode }, restructure: true };
    const holder = otherUser(to);
    await holder.query("BEGIN; UPDATE t SET s = 'new'");
    expect((await failureOf(copy(from, to, { ...options, lockTimeoutSeconds: 0.1 }))).kind).toBe('locked');
    await holder.end();
    expect(await enumsOf(to)).toEqual(['State|new,done']);

    await copy(from, to, { ...options, verify: true });
    expect(await enumsOf(to)).toEqual(['State|new,paid,done']);
    expect(await to.query('INSERT INTO t (id) VALUES (3); SELECT * FROM t ORDER BY s')).toEqual([
      '3|new|NULL',
      '2|paid|{new,paid}',
      '1|done|{new}',
    ]);
    await to.exec('INSERT INTO own SELECT s FROM v WHERE id = 2; INSERT INTO own DEFAULT VALUES; DROP INDEX open');
    expect(await to.query(`SELECT s FROM own ORDER BY 1; SELECT obj_description('"State"'::regtype)`)).toEqual([
      'paid',
      'done',
      'done',
      'mine',
    ]);
    await expect(to.exec("INSERT INTO own VALUES ('new')")).rejects.toThrow('own_s_check');
  });

  test('stops the run, with the statement that adds it, where a routine uses the type', async () => {
    const { from, to, asLogin } = await grown();
    await asLogin(`CREATE FUNCTION f("State") RETURNS int AS 'SELECT 1' LANGUAGE sql`);
    const { message } = await failureOf(copy(from, to));
    expect([message, await enumsOf(to)]).toEqual([expect.stringContaining('function public.f'), ['State|new,done']]);
    await asLogin(message.split('Add them first: ')[1] ?? '');
    await copy(from, to);
    expect(await enumsOf(to)).toEqual(['State|new,paid,done']);
  });
});
