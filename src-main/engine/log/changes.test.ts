import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../test-support/index.ts';
import {
  FROM_LOG,
  catchUp,
  logServer,
  logVendors,
  loggedDatabase,
  mended,
  syncFromLog,
} from '../../../test-support/logs.ts';
import {
  copy,
  engine,
  failureOf,
  isMySqlItself,
  numbers,
  transferOf,
  vendors,
} from '../../../test-support/transfers.ts';
import { Spool } from '../compare/spool.ts';
import { NetChanges } from './net-changes.ts';

const skip = missing('postgres', 'mysql');

test('net changes take the first rows to the last, whenever they are spilled', async () => {
  const key = fc.constantFrom<string>('a', 'b', 'c', 'é\\t', '');
  const step = fc.record({ from: key, to: key, deletes: fc.boolean(), spills: fc.boolean() });
  await fc.assert(
    fc.asyncProperty(fc.uniqueArray(key), fc.array(step, { maxLength: 12 }), async (keys, steps) => {
      const copied = new Map(keys.map((each) => [each, 'old']));
      const [rows, changes, spool] = [new Map(copied), new NetChanges(false), new Spool(50)];
      for (const [at, { from, to, deletes, spills }] of steps.entries()) {
        const before = rows.delete(from) ? from : undefined;
        const after = (deletes && before !== undefined) || rows.has(to) ? undefined : to;
        if (after !== undefined) rows.set(after, `${after}\t${at}`);
        changes.add({ kind: 'row', table: 0, before, after, row: rows.get(after ?? '?') });
        if (spills) await changes.spill(spool);
      }
      for await (const nets of changes.parts(spool))
        for (const [each, { existed, row }] of nets) {
          expect(copied.delete(each)).toBe(existed);
          if (row) copied.set(each, row);
        }
      await spool.close();
      expect(copied).toEqual(rows);
    }),
    { seed: 19, numRuns: 40 },
  );
});

const FAMILY = `CREATE TABLE p (id INT PRIMARY KEY, email VARCHAR(20) UNIQUE);
  CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
  CREATE TABLE g (c INT, n INT, PRIMARY KEY (c, n), FOREIGN KEY (c) REFERENCES c (id) ON DELETE CASCADE);
  CREATE TABLE s (id INT PRIMARY KEY, c INT, FOREIGN KEY (c) REFERENCES c (id) ON DELETE SET NULL);
  INSERT INTO p VALUES (1,'a'),(2,'b'),(3,'c'),(5,'e'); INSERT INTO c VALUES (1,1),(2,2),(5,5);
  INSERT INTO g VALUES (1,1),(1,2),(2,1),(5,1); INSERT INTO s VALUES (1,1),(2,2);`;

describe.skipIf(skip).each(logVendors)('from the log of %s', (vendor) => {
  test('inserts, updates, deletes, changed keys, traded values and cascades reach every destination', async () => {
    const from = await loggedDatabase(vendor, FAMILY);
    const copies = vendors.map((each) => absentDatabase(each));
    await Promise.all(copies.map((to) => syncFromLog(from, to)));
    await from.exec(`DELETE FROM p WHERE id = 1; INSERT INTO p VALUES (4,'a');
      UPDATE p SET email = 'x' WHERE id = 2; UPDATE p SET email = 'b' WHERE id = 3; UPDATE p SET email = 'c' WHERE id = 2;
      UPDATE p SET id = 30 WHERE id = 3; BEGIN; DELETE FROM g; ROLLBACK;
      INSERT INTO p VALUES (6,'f'); INSERT INTO c VALUES (6,6); INSERT INTO g VALUES (6,1); DELETE FROM p WHERE id = 6; INSERT INTO c VALUES (6,2);
      DELETE FROM p WHERE id = 5; INSERT INTO p VALUES (5,'e');`);
    for (const to of copies) {
      expect(await catchUp(from, to)).toEqual([]);
      expect(await to.query('SELECT p.id, email, c.id FROM p LEFT JOIN c ON c.p = p.id ORDER BY 1, 3')).toEqual([
        ...['2|c|2', '2|c|6', '4|a|NULL', '5|e|NULL', '30|b|NULL'],
      ]);
    }
    expect(await syncFromLog(from, copies[0]!)).toMatchObject({ rows: 0, inserted: 0, updated: 0, deleted: 0 });
  });

  test('filters, renamed and ignored columns and casts hold', async () => {
    const from = await loggedDatabase(
      vendor,
      `CREATE TABLE t (id INT PRIMARY KEY, region VARCHAR(9), secret VARCHAR(9), n INT); CREATE TABLE u (id INT PRIMARY KEY, t INT);
       INSERT INTO t VALUES (1,'north','x',1),(2,'south','x',2),(3,'north','x',3); INSERT INTO u VALUES (1,1),(2,2)`,
    );
    const to = absentDatabase('postgres');
    const columns = { id: { as: 'key', type: 'text' }, secret: { ignore: true }, n: { type: 'numeric(5,1)' } };
    const shapes = {
      t: { as: 'north', filter: "region = 'north'", columns },
      u: { filter: "t IN (SELECT id FROM t WHERE region = 'north')" },
    };
    await syncFromLog(from, to, { shapes });
    await from.exec(`UPDATE t SET region = 'south' WHERE id = 1; UPDATE t SET region = 'north' WHERE id = 2;
      DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (4,'north','x',4),(5,'south','x',5)`);
    expect(await catchUp(from, to, { shapes })).toEqual([]);
    expect(await to.query('SELECT * FROM north ORDER BY 1')).toEqual(['2|north|2.0', '4|north|4.0']);
    expect(await to.query('SELECT * FROM u')).toEqual(['2|2']);
    const wider = { ...shapes, t: { ...shapes.t, filter: 'id > 1' } };
    expect(await catchUp(from, to, { shapes: wider })).toEqual(['its structure or its settings changed: "t"']);
  });

  test('only the tables that the log cannot account for are mended, and the run says why', async () => {
    const tables = ['emptied', 'altered', 'edited', 'plain', 'gone'];
    const create = (name: string) =>
      `CREATE TABLE ${name} (id INT PRIMARY KEY, n INT); INSERT INTO ${name} VALUES (1,1),(2,2);`;
    const from = await loggedDatabase(
      vendor,
      `${tables.map(create).join('')} CREATE TABLE bag (v INT); INSERT INTO bag VALUES (1),(1)`,
    );
    const to = absentDatabase('sqlite');
    await syncFromLog(from, to);
    // No comparison of this table would leave the edit in place.
    await to.exec('UPDATE plain SET n = 99 WHERE id = 1');
    await from.exec(`TRUNCATE emptied; INSERT INTO emptied VALUES (3,3); UPDATE altered SET n = 5; ALTER TABLE altered ADD more INT DEFAULT 7;
      UPDATE plain SET n = 20 WHERE id = 2; UPDATE bag SET v = 2; DROP TABLE gone; ${create('fresh')}`);
    expect(mended(await syncFromLog(from, to)).sort()).toEqual([
      'it was truncated: "emptied"',
      'its structure or its settings changed: "altered"',
    ]);
    expect(await to.query('SELECT n FROM plain ORDER BY id')).toEqual(['99', '20']);

    await to.exec('UPDATE plain SET n = 1 WHERE id = 1; DELETE FROM edited');
    await from.exec('UPDATE edited SET n = 10 WHERE id = 1; DELETE FROM fresh WHERE id = 1');
    expect(await catchUp(from, to)).toEqual(['a change found no row, or did not fit the copy: "edited"']);
    expect(await to.query("SELECT count(*) FROM sqlite_master WHERE name = 'gone'")).toEqual(['0']);
  });

  test('a transaction that is larger than a batch may be in memory is applied from the log', async () => {
    const from = await loggedDatabase(vendor, 'CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(1500))');
    const to = absentDatabase('postgres');
    await syncFromLog(from, to);
    await from.exec(`BEGIN; INSERT INTO t SELECT n, repeat('é', 700) FROM ${numbers(vendor, 22_000)};
      DELETE FROM t WHERE id % 1000 = 0; UPDATE t SET id = -id WHERE id < 5; COMMIT`);
    const result = await syncFromLog(from, to);
    expect([mended(result), result.inserted, result.deleted]).toEqual([[], 21_978, 0]);
    expect(await to.query('SELECT count(*), min(id), min(length(s)) FROM t')).toEqual(['21978|-4|700']);
  });

  test('when the log has gone, or another run has written the copy, every table is compared', async () => {
    const from = await loggedDatabase(vendor, 'CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)');
    const to = absentDatabase('sqlite');
    await syncFromLog(from, to);
    const reset = (await isMySqlItself()) ? 'RESET BINARY LOGS AND GTIDS' : 'RESET MASTER';
    const drop =
      'SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()';
    await from.exec(`INSERT INTO t VALUES (2); ${vendor === 'mysql' ? reset : drop}; INSERT INTO t VALUES (3)`);
    expect(await catchUp(from, to)).toEqual([expect.stringMatching(/binary log|its log|slot has been dropped/)]);
    await from.exec('INSERT INTO t VALUES (4)');
    expect(await catchUp(from, to)).toEqual([]);

    await from.exec('INSERT INTO t VALUES (5)');
    await copy(from, to);
    expect(await engine.logReaders(transferOf(from, to).from)).toEqual([]);
    await from.exec('DELETE FROM t WHERE id = 5');
    await catchUp(from, to);
  });

  test('the cut-over catches up, moves the counters and verifies', async () => {
    const id = vendor === 'mysql' ? 'INT AUTO_INCREMENT' : 'serial';
    const from = await loggedDatabase(
      vendor,
      `CREATE TABLE t (id ${id} PRIMARY KEY, n INT); INSERT INTO t (n) VALUES (1)`,
    );
    const to = absentDatabase('postgres');
    await syncFromLog(from, to);
    await from.exec('INSERT INTO t (n) VALUES (2); INSERT INTO t (n) VALUES (3); DELETE FROM t WHERE n = 3');
    expect(await engine.cutOver(transferOf(from, to, FROM_LOG))).toMatchObject({ same: true, inserted: 1 });
    expect(await to.query('INSERT INTO t (n) VALUES (4) RETURNING id')).toEqual(['4']);
    expect(await engine.cutOver(transferOf(from, to, FROM_LOG))).toMatchObject({ same: false });
  });
});

describe.skipIf(skip)("PostgreSQL's log", () => {
  test('many changes have their foreign keys checked as sets, and as strictly', async () => {
    const from = await loggedDatabase(
      'postgres',
      `CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (id int PRIMARY KEY, p int REFERENCES p);
       INSERT INTO p SELECT generate_series(1, 9)`,
    );
    // On one server, a new slot must not wait for the run's own transactions.
    const to = absentDatabase('postgres', (await logServer('postgres')).url);
    await syncFromLog(from, to);
    const add = (first: number) =>
      `INSERT INTO c SELECT n, nullif(n % 8, 0) FROM generate_series(${first}, ${first + 2500}) n;`;
    await from.exec(`${add(1)} DELETE FROM p WHERE id = 9`);
    expect(await catchUp(from, to)).toEqual([]);

    await to.exec('DELETE FROM c WHERE p = 7; DELETE FROM p WHERE id = 7');
    await from.exec(add(3000));
    expect(await catchUp(from, to)).toEqual([expect.stringContaining('did not fit')]);
    await to.exec('CREATE TABLE theirs (p int REFERENCES p); INSERT INTO theirs VALUES (8)');
    await from.exec(`${add(6000)} DELETE FROM p WHERE id = 8`);
    expect((await failureOf(syncFromLog(from, to))).message).toContain('theirs');
  });

  test('a sequence that no table owns moves too', async () => {
    const from = await loggedDatabase('postgres', 'CREATE TABLE t (id int PRIMARY KEY); CREATE SEQUENCE tickets');
    const to = absentDatabase('postgres');
    await syncFromLog(from, to);
    await from.exec("SELECT setval('tickets', 41); INSERT INTO t VALUES (1)");
    expect(await catchUp(from, to)).toEqual([]);
    expect(await to.query("SELECT nextval('tickets')")).toEqual(['42']);
  });

  test('large values that an update leaves unchanged stay, also under a new key', async () => {
    const large = `(SELECT string_agg(md5(n::text), E'\\t') FROM generate_series(1, 400) n)`;
    const from = await loggedDatabase(
      'postgres',
      `CREATE TABLE t (id int PRIMARY KEY, n int, s text, b bytea, a numeric); ALTER TABLE t ALTER a SET STORAGE EXTERNAL;
       INSERT INTO t SELECT n, 0, n || ${large}, convert_to(${large}, 'UTF8') FROM generate_series(1, 4) n;
       UPDATE t SET a = repeat('12', 3000)::numeric WHERE id = 4`,
    );
    const copies = vendors.map((each) => absentDatabase(each));
    await Promise.all(copies.map((to) => syncFromLog(from, to)));
    for (const sql of [
      `UPDATE t SET n = 1 WHERE id = 1; UPDATE t SET id = 20 WHERE id = 2; UPDATE t SET id = 2 WHERE id = 3; UPDATE t SET s = 'small' WHERE id = 20;
       INSERT INTO t VALUES (5, 0, ${large}); UPDATE t SET n = 5 WHERE id = 5`,
      'UPDATE t SET n = n + 1',
    ]) {
      await from.exec(sql);
      for (const to of copies) expect(await catchUp(from, to)).toEqual([]);
    }
  });

  test('partitions are followed as their table, and changes that the log lacks are noticed', async () => {
    const from = await loggedDatabase(
      'postgres',
      `CREATE TYPE mood AS ENUM ('a'); CREATE TABLE e (id int PRIMARY KEY, m mood); INSERT INTO e VALUES (1, 'a');
       CREATE TABLE t (id int PRIMARY KEY, s text) PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10);
       CREATE TABLE high (s text, id int PRIMARY KEY); ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (10) TO (20);
       INSERT INTO t VALUES (1, 'a'), (2, 'b'), (11, 'c')`,
    );
    const to = absentDatabase('mysql');
    await syncFromLog(from, to);
    const after = async (sql: string) => (await from.exec(sql), catchUp(from, to));
    expect(await after("UPDATE t SET id = 12 WHERE id = 1; INSERT INTO t VALUES (13, 'd')")).toEqual([]);
    expect(await after('TRUNCATE low')).toEqual(['it was truncated: "t"']);
    expect(await after("CREATE TABLE top PARTITION OF t DEFAULT; INSERT INTO t VALUES (30, 'e')")).toHaveLength(1);
    expect(await after("INSERT INTO t VALUES (31, 'f')")).toEqual([]);
    expect(
      await after("ALTER TABLE t ALTER s TYPE text USING upper(s); ALTER TYPE mood RENAME VALUE 'a' TO 'b'"),
    ).toEqual(['its structure or its settings changed: "e", "t"']);
  });
});

describe.skipIf(skip)('the binary log', () => {
  test('what it has as a statement, in part or compressed is mended or read, and never skipped', async () => {
    const from = await loggedDatabase(
      'mysql',
      `CREATE TABLE t (id INT PRIMARY KEY, s TEXT, j JSON); INSERT INTO t VALUES (1, 'a', json_array(1, repeat('x', 99)))`,
    );
    const to = absentDatabase('sqlite');
    await syncFromLog(from, to);
    const after = async (sql: string) => (await from.exec(sql), (await catchUp(from, to)).join());
    expect(await after("SET binlog_format = STATEMENT; UPDATE t SET s = 'b'")).toContain('a statement');
    expect(await after("SET binlog_row_image = MINIMAL; UPDATE t SET s = 'c'")).toContain('only some of its columns');
    expect(await after("XA START 'x'; UPDATE t SET s = 'd'; XA END 'x'; XA PREPARE 'x'; XA ROLLBACK 'x'")).toBe('');
    expect(await after("XA START 'y'; UPDATE t SET s = 'e'; XA END 'y'; XA PREPARE 'y'; XA COMMIT 'y'")).toContain(
      'XA',
    );
    expect(await after("FLUSH BINARY LOGS; ANALYZE TABLE t; UPDATE t SET s = 'f'; FLUSH BINARY LOGS")).toBe('');
    const long = "UPDATE t SET s = repeat('g', 999)";
    const cases: [sql: string, says: RegExp][] = (await isMySqlItself())
      ? [
          [`SET binlog_transaction_compression = ON; ${long}`, /compressed/],
          ["SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET j = json_set(j, '$[0]', 2)", /JSON/],
        ]
      : [[`SET GLOBAL log_bin_compress = ON; ${long}; SET GLOBAL log_bin_compress = OFF`, /^$/]];
    for (const [sql, says] of cases) expect(await after(sql)).toMatch(says);
  });

  test('cascades of updates, of text keys and from tables that are not synced are mended', async () => {
    const from = await loggedDatabase(
      'mysql',
      `CREATE TABLE top (id INT PRIMARY KEY); CREATE TABLE p (code VARCHAR(5) PRIMARY KEY, top INT, n INT, FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE);
       CREATE TABLE c (id INT PRIMARY KEY, p VARCHAR(5), FOREIGN KEY (p) REFERENCES p (code) ON DELETE CASCADE ON UPDATE CASCADE);
       INSERT INTO top VALUES (1),(2); INSERT INTO p VALUES ('a',1,0),('b',2,0); INSERT INTO c VALUES (1,'a'),(2,'b')`,
    );
    const [to, options] = [absentDatabase('sqlite'), { tables: ['p', 'c'] }];
    await syncFromLog(from, to, options);
    const after = async (sql: string) => (await from.exec(sql), (await catchUp(from, to, options)).join());
    expect(await after('UPDATE p SET n = 1; INSERT INTO top VALUES (3)')).toBe('');
    expect(await after("UPDATE p SET code = 'z' WHERE code = 'a'")).toMatch(/foreign key.*: "c"$/);
    expect(await after('DELETE FROM top WHERE id = 2')).toMatch(/foreign key/);
    expect(await to.query('SELECT * FROM c')).toEqual(['1|z']);
  });

  test('a copy whose position is of another server is compared', async () => {
    const from = await loggedDatabase('mysql', 'CREATE TABLE t (id INT PRIMARY KEY)');
    const to = absentDatabase('sqlite');
    await syncFromLog(from, to);
    await from.exec('SET GLOBAL server_id = 2; SET sql_log_bin = 0; INSERT INTO t VALUES (1)');
    expect(await catchUp(from, to)).toEqual(['the source is another server than before: "t"']);
    await from.exec('SET GLOBAL server_id = 1');
  });
});
