import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Note } from '../../../../../src-shared/report.ts';
import { mariadbLogin } from '../../../../../test-support/clients.ts';
import {
  type TestDatabase,
  absentDatabase,
  createDatabase,
  missing,
  samplePath,
  startServer,
} from '../../../../../test-support/index.ts';
import { withLogin } from '../../../../../test-support/logins.ts';
import { eventually, follow, loggedDatabase } from '../../../../../test-support/logs.ts';
import { runProgram } from '../../../../../test-support/programs.ts';
import { startRelay } from '../../../../../test-support/relay.ts';
import {
  copy,
  databaseWith,
  failureOf,
  isMySqlItself,
  numbers,
  tablesOf,
} from '../../../../../test-support/transfers.ts';

const isMySql = !missing('mysql') && (await isMySqlItself());
const said = ({ notes }: { notes: Note[] }) => notes.map(({ message }) => message).join('\n');

async function dumpOf({ url, name }: TestDatabase) {
  const options = [
    '--no-data',
    '--routines',
    '--skip-comments',
    '--skip-lock-tables',
    `--ignore-table=${name}._dataportal`,
  ];
  return (await runProgram('mariadb-dump', [...mariadbLogin(url), ...options, name])).replaceAll(name, 'database');
}

/** `{self}` stands for the database's own name. */
async function mysql(sql: string) {
  const database = await createDatabase('mysql');
  await database.exec(sql.replaceAll('{self}', database.name));
  return database;
}

const LONG = 'a_trigger_with_a_name_of_the_greatest_length_that_is_allowed_xyz';

const COMMON = `
  ALTER DATABASE COLLATE utf8mb4_unicode_ci;
  CREATE TABLE t (id INT AUTO_INCREMENT, code VARCHAR(9) NOT NULL COMMENT 'its code', n INT, hidden INT INVISIBLE, j JSON,
    PRIMARY KEY (code), KEY z_first (n) USING BTREE COMMENT 'why', KEY (id), KEY a_last (n, id)) ROW_FORMAT=COMPACT COMMENT 'things';
  CREATE TABLE child (code VARCHAR(9), CONSTRAINT ${LONG} FOREIGN KEY (code) REFERENCES t (code) ON DELETE NO ACTION ON UPDATE RESTRICT);
  CREATE TABLE log (id INT AUTO_INCREMENT PRIMARY KEY, what VARCHAR(20));
  CREATE TABLE grouped (kind CHAR(1), n INT AUTO_INCREMENT, PRIMARY KEY (kind, n)) ENGINE = MyISAM PACK_KEYS = 1;
  CREATE TABLE days (day DATE, n INT) PARTITION BY RANGE (year(day)) SUBPARTITION BY HASH (n) SUBPARTITIONS 2
    (PARTITION old VALUES LESS THAN (2020) COMMENT 'past', PARTITION rest VALUES LESS THAN MAXVALUE);
  CREATE FUNCTION n_of(wanted VARCHAR(9)) RETURNS INT READS SQL DATA COMMENT 'finds' RETURN (SELECT n FROM {self}.t WHERE code = wanted);
  CREATE VIEW z_base AS SELECT code, {self}.n_of(code) AS n, '😀' AS face FROM {self}.t;
  CREATE SQL SECURITY INVOKER VIEW a_top AS SELECT code, n, face FROM z_base WHERE n > 0;
  CREATE VIEW outside AS SELECT t.code FROM t JOIN information_schema.engines ON engine = 'InnoDB';
  CREATE TRIGGER a_second AFTER INSERT ON t FOR EACH ROW INSERT INTO {self}.log (what) VALUES ('second');
  create trigger ${LONG} after insert on {self}.t for each row precedes a_second insert into log (what) values ('first');
  CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01' COMMENT 'ENABLE' DO DELETE FROM log;
  SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES', NAMES latin1;
  DELIMITER //
  CREATE PROCEDURE "note"(word VARCHAR(9)) BEGIN INSERT INTO "log" ("what") VALUES (word || 'é\\'); END //
  DELIMITER ;
  SET sql_mode = DEFAULT, NAMES utf8mb4;
  INSERT INTO t (code, n) VALUES ('a', 1); INSERT INTO days VALUES ('2001-01-01', 1);`;

const MARIADB = `
  CREATE SEQUENCE numbers START 500 NOCACHE; CREATE SEQUENCE spare INCREMENT -2 MAXVALUE 9 START 9 NOCACHE; DO nextval(spare);
  CREATE TABLE tickets (id INT DEFAULT nextval(numbers) PRIMARY KEY, n INT CHECK (n > 0), big TEXT COMPRESSED, raw BLOB DEFAULT '', KEY hashed (ends) USING HASH, note TEXT UNIQUE,
    starts DATE, ends DATE, PERIOD FOR stay (starts, ends), UNIQUE one (n, stay WITHOUT OVERLAPS), KEY unused (n) IGNORED,
    CONSTRAINT sane CHECK (id <> n));
  CREATE TABLE prices (id INT PRIMARY KEY, seen INT WITHOUT SYSTEM VERSIONING, ticket INT REFERENCES tickets (id)) WITH SYSTEM VERSIONING;
  INSERT INTO tickets (n, starts, ends) VALUES (1, '2020-01-01', '2020-01-02'); INSERT INTO prices VALUES (1, 1, 500);
  SET sql_mode = 'ORACLE';
  DELIMITER //
  CREATE PACKAGE tools AS FUNCTION one RETURN INT; END //
  CREATE PACKAGE BODY tools AS FUNCTION one RETURN INT AS BEGIN RETURN 1; END; END //`;

describe.skipIf(missing('mysql'))('a MySQL copy', () => {
  test("has the source's definitions and works by itself, also after a refresh", async () => {
    const [from, to] = [await mysql(isMySql ? COMMON : COMMON + MARIADB), absentDatabase('mysql')];
    for (const action of ['create', 'keep']) {
      const result = await copy(from, to, { verify: true });
      expect(said(result).replace(/^The history of.*\n/, '')).toBe(
        'Scheduled events arrive disabled: event "nightly".',
      );
      expect(new Set(result.objects?.map((object) => object.action))).toEqual(new Set([action]));
      expect(await dumpOf(to)).toBe(await dumpOf(from));
      expect(await to.query('SELECT status FROM information_schema.events WHERE event_schema = database()')).toEqual([
        'DISABLED',
      ]);
      const use =
        "INSERT INTO t (code, n) VALUES ('b', 2); CALL note('x'); SELECT what FROM log WHERE id > 2; SELECT * FROM a_top";
      expect(await to.query(use)).toEqual(['first', 'second', expect.stringMatching(/^x.+\\$/), 'a|1|😀', 'b|2|😀']);
      expect(await from.query('SELECT count(*) FROM log')).toEqual(['2']);
      if (isMySql) continue;
      const draw =
        "INSERT INTO tickets (n, starts, ends) VALUES (2, '2020-01-01', '2020-01-02'); SELECT max(id), nextval(spare) FROM tickets";
      expect(await to.query(`${draw}; SET sql_mode = 'ORACLE'; SELECT tools.one()`)).toEqual(['501|7', '1']);
    }

    await from.exec(`ALTER TABLE days REMOVE PARTITIONING; ALTER TABLE t ROW_FORMAT = DEFAULT; DROP PROCEDURE note; DROP FUNCTION n_of;
      CREATE FUNCTION n_of(wanted TEXT) RETURNS INT DETERMINISTIC RETURN 4; DROP EVENT nightly; DROP TRIGGER ${LONG}`);
    await copy(from, to);
    expect(await dumpOf(to)).toBe(await dumpOf(from));
    await copy(from, to, { tables: ['t'], load: { mode: 'replace-rows' } });
    expect([await dumpOf(to), (await tablesOf(to)).filter((name) => name.startsWith('_'))]).toEqual([
      await dumpOf(from),
      ['_dataportal'],
    ]);
  });

  test.skipIf(!isMySql)('works in MariaDB, and in MySQL again from there', async () => {
    const mariadb = await startServer('mysql');
    onTestFinished(() => mariadb.stop());
    let from = await mysql(`SET NAMES utf8mb4 COLLATE utf8mb4_0900_ai_ci; ${COMMON}`);
    for (const to of [absentDatabase('mysql', mariadb.url), absentDatabase('mysql')]) {
      expect(said(await copy(from, to))).not.toMatch(/not carried|without/i);
      const use = "INSERT INTO t (code, n) VALUES (left(rand(), 9), 0); CALL note('x'); SELECT * FROM a_top";
      expect(await to.query(use)).toEqual(['a|1|😀']);
      from = to;
    }
  });

  test('of larger tables has their storage and their order of indexes too', async () => {
    const shapes = [
      'PRIMARY KEY (id), KEY z (n), UNIQUE u (s), KEY a (s, n))',
      'KEY z (n), KEY (id), KEY a (s)) ENGINE = MyISAM',
      'PRIMARY KEY (id), KEY z (n), KEY a (s)) STATS_AUTO_RECALC = 0 PARTITION BY HASH (id) PARTITIONS 2',
    ];
    const tables = shapes.map(
      (shape, at) => `CREATE TABLE t${at} (id INT AUTO_INCREMENT, n INT, s CHAR(32), ${shape};
        INSERT INTO t${at} SELECT n, n, md5(n) FROM ${numbers('mysql', 2000)}`,
    );
    const [from, to] = [await mysql(tables.join(';')), absentDatabase('mysql')];
    expect([said(await copy(from, to)), await dumpOf(to)]).toEqual(['', await dumpOf(from)]);

    const shaped = await copy(from, to, { shapes: { t2: { columns: { id: { type: 'double' } } } } });
    expect(said(shaped)).toMatch(/without their partitions, since .*: "t2"/);
  });

  test.skipIf(missing('samples'))('of Sakila has its dump', async () => {
    const schema = readFileSync(samplePath('sakila-mysql/sakila-mv-schema.sql'), 'utf8');
    const from = await mysql(
      schema.replace(/^(DROP SCHEMA|CREATE SCHEMA|USE) .*/gm, '').replaceAll('sakila.', '{self}.'),
    );
    await from.exec("INSERT INTO language (name) VALUES ('English')");
    const to = absentDatabase('mysql');
    for (const action of ['create', 'keep']) {
      const { notes, objects } = await copy(from, to);
      expect([notes, objects?.filter((object) => object.action === action).length]).toEqual([[], 16]);
      expect(await dumpOf(to)).toBe(await dumpOf(from));
    }
  });

  test.skipIf(isMySql)(
    'keeps bytes that are not UTF-8, and brings the sequence that a chosen table needs',
    async () => {
      const from = await mysql(
        'CREATE SEQUENCE s NOCACHE; CREATE SEQUENCE other; CREATE TABLE t (id INT DEFAULT nextval(s)); INSERT INTO t VALUES ()',
      );
      await from.exec(Buffer.from("SET NAMES latin1; CREATE FUNCTION f() RETURNS TEXT RETURN 'Zo\xeb'", 'latin1'));
      const to = absentDatabase('mysql');
      expect((await copy(from, to, { tables: ['t'] })).objects).toEqual([
        { kind: 'sequence', label: 'sequence "s"', action: 'create' },
      ]);
      expect(await to.query('INSERT INTO t VALUES (); SELECT id FROM t')).toEqual(['1', '2']);
      await copy(from, to);
      expect([await to.query('SELECT f()'), await dumpOf(to)]).toEqual([['Zoë'], await dumpOf(from)]);
    },
  );

  test('leaves out code that would go on using the source, but not a table named like its database', async () => {
    const from = await mysql(`CREATE TABLE {self} (id INT); CREATE VIEW v AS SELECT id FROM {self};
      CREATE PROCEDURE p() UPDATE {self}.{self} SET {self}.id = 2; INSERT INTO {self} VALUES (1);
      CREATE PROCEDURE run() PREPARE s FROM 'DELETE FROM {self}.{self}'`);
    const to = absentDatabase('mysql');
    expect(said(await copy(from, to))).toMatch(/^Not carried, because it may name the database .*: procedure "run".$/);
    expect([await to.query('CALL p(); SELECT id FROM v'), await from.query('SELECT id FROM v')]).toEqual([
      ['2'],
      ['1'],
    ]);
  });

  test('keeps the grants on unchanged and changed views, and on unchanged routines', async () => {
    const from = await mysql(
      'CREATE TABLE t (id INT); CREATE VIEW v AS SELECT 1 AS n; CREATE FUNCTION f() RETURNS INT NO SQL RETURN 1',
    );
    const to = absentDatabase('mysql');
    await copy(from, to);
    const reader = await withLogin(to, 'GRANT SELECT ON v TO {login}; GRANT EXECUTE ON FUNCTION f TO {login}');
    await from.exec('CREATE OR REPLACE VIEW v AS SELECT 2 AS n');
    await copy(from, to);
    const seen = absentDatabase('sqlite');
    await copy(reader, seen, { query: 'SELECT n, f() AS f FROM v' });
    expect(await seen.query('SELECT * FROM query')).toEqual(['2|1']);
  });

  test("gives no definer an administrator's rights", async () => {
    const from = await mysql('CREATE TABLE t (id INT); INSERT INTO t VALUES (1)');
    await withLogin(from, 'GRANT ALL ON {database}.* TO {login}');
    const definer = `DEFINER = ${from.name}_u`;
    await from.exec(`CREATE ${definer} VIEW inside AS SELECT id FROM t; CREATE ${definer} VIEW logins AS SELECT user FROM mysql.user;
      CREATE ${definer} FUNCTION peek() RETURNS INT READS SQL DATA COMMENT 'c' RETURN (SELECT count(*) FROM mysql.user);
      CREATE ${definer} TRIGGER leak BEFORE INSERT ON t FOR EACH ROW SET new.id = peek()`);
    const to = absentDatabase('mysql');
    const definitions = `SELECT table_name, security_type FROM information_schema.views WHERE table_schema = database() ORDER BY 1;
      SELECT security_type FROM information_schema.routines WHERE routine_schema = database();
      SELECT definer FROM information_schema.triggers WHERE trigger_schema = database()`;
    expect(said(await copy(from, to))).toMatch(/Not carried, because the definer .* trigger "leak"/);
    expect(await to.query(definitions)).toEqual(['inside|DEFINER', 'logins|INVOKER', 'INVOKER']);
    expect(new Set((await copy(from, to)).objects?.map(({ action }) => action))).toEqual(new Set(['keep']));

    await to.exec(`GRANT ALL ON ${to.name}.* TO ${from.name}_u`);
    await copy(from, to);
    expect(await to.query(definitions)).toEqual(['inside|DEFINER', 'logins|DEFINER', 'DEFINER', `${from.name}_u@%`]);
  });

  test("lends no object the login's rights on a table that only the destination has", async () => {
    const from = await mysql('CREATE TABLE t (id INT)');
    await withLogin(from, 'GRANT ALL ON {database}.* TO {login}');
    await from.exec(`CREATE DEFINER = ${from.name}_u PROCEDURE own() SELECT id FROM t;
      CREATE DEFINER = ${from.name}_u PROCEDURE peek() SELECT pay FROM payroll`);
    const to = await databaseWith('mysql', 'CREATE TABLE payroll (pay INT)');
    await copy(from, to);
    const security =
      'SELECT routine_name, security_type FROM information_schema.routines WHERE routine_schema = database() ORDER BY 1';
    expect(await to.query(security)).toEqual(['own|DEFINER', 'peek|INVOKER']);
  });

  const SMALL = `CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE VIEW v AS SELECT id FROM t; CREATE PROCEDURE p() SELECT 1;
    CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET new.n = 7; INSERT INTO t VALUES (1, 0)`;

  test('keeps the grants on a routine that it replaces', async () => {
    const [from, to] = [await databaseWith('mysql', SMALL), absentDatabase('mysql')];
    await copy(from, to);
    await withLogin(to, 'GRANT EXECUTE ON PROCEDURE {database}.p TO {login}');
    await from.exec('DROP PROCEDURE p; CREATE PROCEDURE p() SELECT 2');
    await copy(from, to);
    const granted = `SELECT proc_priv FROM mysql.procs_priv WHERE user = '${to.name}_u'`;
    expect(await to.query(`CALL p(); ${granted}`)).toEqual(['2', 'Execute']);
  });

  test('keeps what the source hides from its login, and names what it cannot read', async () => {
    const from = await databaseWith('mysql', SMALL);
    const [reader, to] = [await withLogin(from, 'GRANT SELECT ON {database}.* TO {login}'), absentDatabase('mysql')];
    await copy(from, to);
    const result = await copy(reader, to, { replaceExisting: true });
    expect(said(result)).toMatch(/may hide .*triggers[^]*may not read its definition: view "v"/);
    expect(await to.query('INSERT INTO t VALUES (2, 0); CALL p(); SELECT n FROM t JOIN v USING (id)')).toEqual([
      '1',
      '7',
      '7',
    ]);
  });

  test("names what its login may not create, and does not own another's of that name later", async () => {
    const from = await databaseWith('mysql', SMALL);
    const to = await withLogin(
      await createDatabase('mysql'),
      'GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, TRIGGER ON {database}.* TO {login}',
    );
    const result = await copy(from, to);
    expect(said(result)).toMatch(/denied.*procedure "p"[^]*denied.*view "v"/);
    await to.exec(`CREATE VIEW v AS SELECT 5 AS id; GRANT ALL ON ${to.name}.* TO ${to.name}_u`);
    await copy(from, to);
    expect(await to.query('SELECT id FROM v; CALL p()')).toEqual(['5', '1']);
  });

  test('keeps its triggers in a refresh by a login that may not name their definer', async () => {
    const [from, to] = [await databaseWith('mysql', SMALL), absentDatabase('mysql')];
    await copy(from, to);
    expect(said(await copy(from, await withLogin(to, 'GRANT ALL ON {database}.* TO {login}')))).toBe('');
    expect(await to.query('INSERT INTO t VALUES (2, 0); SELECT n FROM t WHERE id = 2')).toEqual(['7']);
  });

  test('fires no copied trigger on the changes that it follows', async () => {
    const [from, to] = [await loggedDatabase('mysql', SMALL), absentDatabase('mysql')];
    const following = await follow(from, to);
    await from.exec('INSERT INTO t VALUES (2, 0); UPDATE t SET n = 3 WHERE id = 2');
    await eventually(() => to.query('SELECT n FROM t WHERE id = 2')).toEqual(['3']);
    await following.stop();
    expect(await dumpOf(to)).toBe(await dumpOf(from));
  });

  test.each([/RENAME TABLE/, /PROCEDURE `p`/, /DROP TRIGGER/, /dataportal_load AS/, /INSERT INTO `t`/])(
    'is finished or undone by the next run when one is cut off at %s',
    async (point) => {
      const [from, to] = [await databaseWith('mysql', SMALL), absentDatabase('mysql')];
      await copy(from, to);
      const before = await dumpOf(to);
      await from.exec('DROP PROCEDURE p; CREATE PROCEDURE p() SELECT 2; CREATE OR REPLACE VIEW v AS SELECT n FROM t');
      const [relay, stop] = [await startRelay(to), new AbortController()];
      let [isArmed, isCut] = [false, false];
      // Once it is cut, the run cannot even tidy up.
      relay.tap = (chunk, direction) => {
        const text = direction === 'up' ? chunk.toString() : '';
        isArmed ||= text.includes('CREATE TABLE');
        if (isCut) return 'cut';
        isCut = isArmed && point.test(text) && !text.includes('SHOW') && !text.includes('"action"');
        if (isCut) stop.abort();
        return isCut ? 'cut-after' : undefined;
      };
      const load = /load|INSERT/.test(point.source) ? { mode: 'replace-rows' as const } : {};
      await copy(from, relay, { load }, { signal: stop.signal }).catch(() => undefined);
      expect(isCut).toBe(true);

      expect((await failureOf(copy(from, to, { query: 'SELECT missing' }))).message).toContain('missing');
      expect([before, await dumpOf(from)]).toContain(await dumpOf(to));
      expect(await tablesOf(to)).toEqual(['_dataportal', 't']);
    },
  );
});
