/**
 * The suite that every database connector passes. A further vendor joins in a test file of its own:
 *
 *     conformance({
 *       label: 'Firebird',
 *       skip: missing('firebird'),
 *       create: () => server.createDatabase(),
 *       holds: (kind) => kind !== 'wideDecimal',
 *     });
 *
 * It is then a destination and a source of PostgreSQL, MySQL, SQLite and itself.
 */
import { beforeAll, describe, expect, test } from 'vitest';
import type { LoadOptions } from '../../../../src-shared/transfer.ts';
import { type Vendor, absentDatabase, createDatabase, missing } from '../../../../test-support/index.ts';
import { type TransferOptions, copy, vendors } from '../../../../test-support/transfers.ts';
import { edgesTable, fixtureSql, namesTable, quotesTable } from './fixture.ts';
import { type Database, differences } from './harness.ts';
import type { Kind, TableSpec } from './kinds.ts';
import { expectedRows, readTable, spellings, standard } from './spellings.ts';

type Feature =
  | 'enforced keys'
  | 'quotes in names'
  | 'defaults'
  | 'counters'
  | 'indexes'
  | 'foreign keys'
  | 'update actions'
  | 'two actions from one table'
  | 'views';

export interface Subject {
  label: string;
  /** True where its server cannot be had, e.g. `!process.env.DATAPORTAL_TEST_ORACLE`. */
  skip: boolean;
  /** An empty database. Its `query` gets one statement of standard SQL at a time, with names in double quotes. */
  create(): Promise<Database>;
  /** Gives a filled database under the login that is to read it, if that is another. */
  asSource?(database: Database): Promise<Database>;
  /** Leaves out the edge values that the vendor cannot hold. */
  holds?(kind: Kind, value: string): boolean;
  /** Leaves out the tests of what the vendor, or its connector, does not carry. */
  lacks?: Feature[];
  /** Set for the three reference vendors. Any other is filled from PostgreSQL, and its values are read back there. */
  vendor?: Vendor;
}

export function reference(vendor: Vendor): Subject {
  const create = async () => standard(vendor, await createDatabase(vendor));
  return { label: vendor, vendor, skip: missing(vendor), create };
}

async function filled(subject: Subject, tables: TableSpec[]): Promise<Database> {
  const database = await subject.create();
  if (subject.vendor) await database.query(fixtureSql(subject.vendor, tables));
  else await copy(await filled(reference('postgres'), tables), database);
  return (await subject.asSource?.(database)) ?? database;
}

/** Where a client that the suite knows can look at a database's values and indexes. */
async function readableCopy({ vendor }: Subject, database: Database): Promise<[Vendor, Database]> {
  if (vendor) return [vendor, database];
  const postgres = absentDatabase('postgres');
  await copy(database, postgres);
  return ['postgres', postgres];
}

export function route(source: Subject, destination: Subject): void {
  const ends = [source, destination];
  const lacks = (...features: Feature[]) => ends.some((end) => features.some((each) => end.lacks?.includes(each)));
  const edges = edgesTable((kind, value) => ends.every((end) => end.holds?.(kind, value) ?? true));
  const tables = [edges, namesTable, ...(lacks('quotes in names') ? [] : [quotesTable])];
  const isSkipped = ends.some(({ skip, vendor }) => skip || (!vendor && missing('postgres')));

  // The tests share one copy, and run in order.
  describe.skipIf(isSkipped)(`${source.label} → ${destination.label}`, () => {
    let from: Database, to: Database, seen: [Vendor, Database];
    const refuses = (sql: string) => expect(to.query(sql)).rejects.toThrow();
    const count = async (rest: string) => Number((await to.query(`SELECT count(*) FROM ${rest}`))[0]);

    beforeAll(async () => {
      [from, to] = [await filled(source, tables), await destination.create()];
      await copy(from, to, { verify: true });
      seen = await readableCopy(destination, to);
    });

    test.each(tables)('the names and values of $name arrive exactly', async (table) => {
      expect(await readTable(...seen, table)).toEqual(expectedRows(table));
    });

    test('verify finds the copy the same, and then a changed value', async () => {
      expect(await differences(from, to)).toEqual([]);
      await to.query(`UPDATE "events" SET "note" = 'B' WHERE "id" = 2`);
      expect(await differences(from, to)).toEqual([
        'events: In the row with id = 2, "note" is "b" in the source and "B" in the destination.',
      ]);
    });

    test('an empty table arrives empty', async () => {
      expect(await count('"nothing"')).toBe(0);
    });

    test('NOT NULL and primary keys hold', async () => {
      await to.query('INSERT INTO "pair" ("a", "b") VALUES (2, 1)');
      if (!lacks('enforced keys')) await refuses('INSERT INTO "pair" ("a", "b") VALUES (1, 2)');
      await refuses('UPDATE "parent" SET "amount" = NULL');
    });

    test.skipIf(lacks('indexes'))('unique and plain indexes arrive', async () => {
      const indexes = await seen[1].query(spellings[seen[0]].indexes);
      expect(indexes).toEqual(expect.arrayContaining(['pair|1|b,a', 'pair|0|d,c', 'parent|1|code']));
      await refuses(`UPDATE "parent" SET "code" = 'c1' WHERE "id" = 2`);
    });

    test.skipIf(lacks('counters', 'defaults'))('a counter goes on where it was', async () => {
      await to.query(`INSERT INTO "parent" ("code") VALUES ('new')`);
      expect(await to.query(`SELECT "id" FROM "parent" WHERE "code" = 'new'`)).toEqual(['10']);
    });

    test.skipIf(lacks('counters', 'defaults'))('defaults apply', async () => {
      expect(await count(`"parent" WHERE "label" = 'it''s now()' AND "amount" = -1.5`)).toBe(1);
      await to.query('INSERT INTO "nothing" ("id") VALUES (1)');
      expect(await count('"nothing" WHERE "made" IS NOT NULL')).toBe(1);
    });

    test.skipIf(lacks('foreign keys'))('foreign keys keep their actions', async () => {
      await to.query('DELETE FROM "parent" WHERE "id" < 3');
      const rows = await to.query('SELECT "id", "friend" FROM "child" ORDER BY 1');
      // A vendor that allows one path of actions between two tables keeps either key, and reports the other.
      const kept = [
        ['2|NULL', '3|NULL'],
        ['2|2', '3|NULL'],
        ['1|NULL', '2|NULL', '3|NULL'],
      ];
      expect(kept.slice(0, lacks('two actions from one table') ? 3 : 1)).toContainEqual(rows);
      await refuses('DELETE FROM "parent" WHERE "id" = 3');
    });

    test.skipIf(lacks('foreign keys', 'update actions'))('an update cascades', async () => {
      await to.query('UPDATE "leader" SET "id" = 8');
      expect(await to.query('SELECT "leader" FROM "follower"')).toEqual(['8']);
    });

    test.skipIf(lacks('foreign keys'))('both keys of a cycle hold', async () => {
      await refuses('UPDATE "hen" SET "egg" = 99');
      await refuses('UPDATE "egg" SET "hen" = 99');
    });

    test('a refresh brings back the source, without the tables that left it', async () => {
      await from.query('DROP TABLE "nothing"');
      expect((await copy(from, to)).dropped).toEqual(['nothing']);
      await refuses('SELECT count(*) FROM "nothing"');
      expect([await count('"parent"'), await count('"child"'), await count('"pair"')]).toEqual([4, 3, 2]);
      expect(await differences(from, to)).toEqual([]);
      if (!lacks('foreign keys')) await refuses('UPDATE "hen" SET "egg" = 99');
    });

    test('a failed run changes nothing', async () => {
      await to.query('INSERT INTO "pair" ("a", "b") VALUES (5, 5)');
      const shapes = { child: { columns: { guard: { nullable: false } } } };
      await expect(copy(from, to, { shapes })).rejects.toThrow(/"child", column "guard", row \d/);
      expect([await count('"pair"'), await count('"child"')]).toEqual([3, 3]);
    });

    test.skipIf(lacks('views'))('a chosen view arrives as a table', async () => {
      await from.query('CREATE VIEW "codes" AS SELECT "id", "code" FROM "parent" WHERE "id" < 3');
      await copy(from, to, { tables: ['codes'] });
      await to.query('DELETE FROM "codes" WHERE "id" = 1');
      expect(await to.query('SELECT "id", "code" FROM "codes"')).toEqual(['2|c2']);
      expect(await count('"parent"')).toBe(4);
    });

    /** Before each load, the destination has row 1, which it changed, and a row 5 of its own with no date. */
    const modes: [LoadOptions, string[], TransferOptions['shapes']?][] = [
      [{ mode: 'replace-rows' }, ['1|a', '2|b']],
      [{ mode: 'sync' }, ['1|a', '2|b']],
      [{ mode: 'upsert' }, ['1|a', '2|b', '5|own']],
      [{ mode: 'append' }, ['1|old', '2|b', '5|own'], { events: { filter: '"id" = 2' } }],
      [{ mode: 'date-range', cursor: 'day', start: '2020-01-15' }, ['1|old', '2|b', '5|own']],
      [{ mode: 'period', cursor: 'day', period: '200 years' }, ['1|a', '2|b', '5|own']],
      [{ mode: 'incremental', cursor: 'day', start: '2020-01-15' }, ['1|old', '2|b', '5|own']],
    ];
    test.each(modes)('loads in mode $mode', async (load, rows, shapes) => {
      await to.query('DELETE FROM "events" WHERE "id" > 1');
      await to.query(`UPDATE "events" SET "note" = 'old'`);
      await to.query(`INSERT INTO "events" ("id", "note") VALUES (5, 'own')`);
      const filter = source.vendor === 'mysql' ? shapes && { events: { filter: 'id = 2' } } : shapes;
      await copy(from, to, { tables: ['events'], load, shapes: filter });
      expect(await to.query('SELECT "id", "note" FROM "events" ORDER BY 1')).toEqual(rows);
    });
  });
}

export function conformance(subject: Subject): void {
  for (const other of vendors.map(reference)) {
    route(other, subject);
    route(subject, other);
  }
  route(subject, subject);
}
