import type { Vendor } from '../../../../test-support/index.ts';
import { numbers } from '../../../../test-support/transfers.ts';

export interface Case {
  name: string;
  route: [Vendor, Vendor];
  sql: string;
  /** Queries on the copy, in a UTC session, and their rows. */
  gives?: Record<string, string[]>;
  /** The run must fail, naming this column. */
  fails?: string;
}

/** Small inputs on which tools of this kind have lost or changed data. */
export const cases: Case[] = [
  {
    name: 'zero-date',
    route: ['mysql', 'postgres'],
    sql: `SET sql_mode=''; CREATE TABLE t (id INT PRIMARY KEY, d DATETIME NOT NULL);
      INSERT INTO t VALUES (1,'2020-05-06 07:08:09'),(2,'0000-00-00 00:00:00');`,
    gives: {
      'SELECT id, d FROM t ORDER BY id': ['1|2020-05-06 07:08:09', '2|NULL'],
    },
  },
  {
    name: 'unsigned',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE t (id INT PRIMARY KEY, b BIGINT UNSIGNED, i INT UNSIGNED);
      INSERT INTO t VALUES (1,18446744073709551615,4294967295),(2,9007199254740993,0);`,
    gives: {
      'SELECT b, i FROM t ORDER BY id': ['18446744073709551615|4294967295', '9007199254740993|0'],
    },
  },
  {
    name: 'key-ends-share-a-type',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE p (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY);
      CREATE TABLE c (id INT PRIMARY KEY, p_id BIGINT UNSIGNED, FOREIGN KEY (p_id) REFERENCES p(id) ON DELETE CASCADE);
      INSERT INTO p VALUES (1); INSERT INTO c VALUES (1,1);`,
    gives: {
      'DELETE FROM p; SELECT count(*) FROM c': ['0'],
      'INSERT INTO p DEFAULT VALUES RETURNING id': ['2'],
    },
  },
  {
    name: 'tinyint-1',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE t (id INT PRIMARY KEY, v TINYINT(1)); INSERT INTO t VALUES (1,0),(2,5),(3,-1),(4,NULL);`,
    gives: {
      'SELECT v FROM t ORDER BY id': ['0', '5', '-1', 'NULL'],
    },
  },
  {
    name: 'nul-in-text',
    route: ['mysql', 'postgres'],
    sql: String.raw`CREATE TABLE t (id INT PRIMARY KEY, remark VARCHAR(10)); INSERT INTO t VALUES (1,'a\0b'),(2,'ok');`,
    fails: 'remark',
  },
  {
    name: 'enum-labels',
    route: ['mysql', 'postgres'],
    sql: `SET sql_mode=''; CREATE TABLE t (id INT PRIMARY KEY, e ENUM('x,y','box(l)','it''s'));
      INSERT INTO t VALUES (1,'x,y'),(2,'it''s'),(3,'unlisted'),(4,NULL);`,
    gives: {
      'SELECT id, e FROM t ORDER BY id': ['1|x,y', "2|it's", '3|', '4|NULL'],
    },
  },
  {
    name: 'bytes',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE t (id INT PRIMARY KEY, b VARBINARY(8)); INSERT INTO t VALUES (1,X'FF005C0A09'),(2,X''),(3,NULL);`,
    gives: {
      "SELECT id, encode(b,'hex') FROM t ORDER BY id": ['1|ff005c0a09', '2|', '3|NULL'],
    },
  },
  {
    name: 'wall-clock-and-instant',
    route: ['mysql', 'postgres'],
    sql: `SET time_zone='+00:00'; CREATE TABLE t (id INT PRIMARY KEY, wall DATETIME(6), instant TIMESTAMP(6) NULL);
      INSERT INTO t VALUES (1,'2024-03-10 02:30:00.123456','2024-03-10 02:30:00.123456');`,
    gives: {
      'SELECT wall, instant FROM t': ['2024-03-10 02:30:00.123456|2024-03-10 02:30:00.123456+00'],
    },
  },
  {
    name: 'defaults',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE t (id INT PRIMARY KEY, made DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3), s VARCHAR(9) DEFAULT 'now()');`,
    gives: {
      "INSERT INTO t (id) VALUES (1) RETURNING made > '2025-01-01', s": ['t|now()'],
    },
  },
  {
    name: 'floats',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE t (id INT PRIMARY KEY, d DOUBLE, f FLOAT); INSERT INTO t VALUES (1,0.30000000000000004,16777215);`,
    gives: {
      'SELECT d, f::float8 FROM t': ['0.30000000000000004|16777215'],
    },
  },
  {
    name: 'wide-decimal',
    route: ['mysql', 'sqlite'],
    sql: `CREATE TABLE t (id INT PRIMARY KEY, v DECIMAL(38,18)); INSERT INTO t VALUES (1,12345678901234567890.123456789012345678);`,
    gives: {
      'SELECT v FROM t': ['12345678901234567890.123456789012345678'],
    },
  },
  {
    name: 'index-name-twice',
    route: ['mysql', 'sqlite'],
    sql: `CREATE TABLE a (id INT PRIMARY KEY, k INT, KEY by_k (k)); CREATE TABLE b (id INT PRIMARY KEY, k INT, UNIQUE KEY by_k (k));`,
    gives: {
      "SELECT m.name, l.\"unique\" FROM sqlite_master m, pragma_index_list(m.name) l, pragma_index_info(l.name) i WHERE m.name IN ('a','b') AND i.name = 'k' ORDER BY 1":
        ['a|0', 'b|1'],
    },
  },
  {
    name: 'names-differ-in-case',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE item (id INT PRIMARY KEY, a INT); CREATE TABLE ITEM (id INT PRIMARY KEY, b INT);
      INSERT INTO item VALUES (1,10); INSERT INTO ITEM VALUES (2,20);`,
    gives: {
      'SELECT a, b FROM item, "ITEM"': ['10|20'],
    },
  },
  {
    name: 'text-indexes',
    route: ['mysql', 'postgres'],
    sql: `CREATE TABLE t (id INT PRIMARY KEY, body TEXT, FULLTEXT KEY ft (body), KEY pre (body(20)));
      SET group_concat_max_len = 10000; INSERT INTO t SELECT 1, GROUP_CONCAT(LEFT(SHA2(n, 256), 32) SEPARATOR ' ') FROM ${numbers('mysql', 300)};`,
    gives: {
      'SELECT length(body) FROM t': ['9899'],
    },
  },
  {
    name: 'generated-column',
    route: ['postgres', 'postgres'],
    sql: `CREATE TABLE t (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (n*2) STORED); INSERT INTO t (id,n) VALUES (1,21);`,
    gives: {
      'SELECT twice FROM t': ['42'],
    },
  },
  {
    name: 'circular-keys',
    route: ['postgres', 'mysql'],
    sql: `CREATE TABLE a (id int PRIMARY KEY, b_id int); CREATE TABLE b (id int PRIMARY KEY, a_id int NOT NULL REFERENCES a);
      INSERT INTO a VALUES (1,7); INSERT INTO b VALUES (7,1); ALTER TABLE a ADD FOREIGN KEY (b_id) REFERENCES b;`,
    gives: {
      'SELECT count(*) FROM information_schema.referential_constraints WHERE constraint_schema = database()': ['2'],
    },
  },
  {
    name: 'counter-position',
    route: ['postgres', 'postgres'],
    sql: `CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, s text);
      INSERT INTO t (s) VALUES ('a'),('b'),('c'); DELETE FROM t WHERE id=3;`,
    gives: {
      "INSERT INTO t (s) VALUES ('d') RETURNING id": ['4'],
    },
  },
  {
    name: 'date-out-of-range',
    route: ['postgres', 'mysql'],
    sql: `CREATE TABLE t (id int PRIMARY KEY, valid_to timestamp); INSERT INTO t VALUES (1,'2024-01-01'),(2,'infinity');`,
    fails: 'valid_to',
  },
  {
    name: 'empty-is-not-null',
    route: ['postgres', 'mysql'],
    sql: String.raw`CREATE TABLE t (id int PRIMARY KEY, s text NOT NULL, n text); INSERT INTO t VALUES (1,'',NULL),(2,'NULL',''),(3,'\N',' ');`,
    gives: {
      'SELECT hex(s), hex(n) FROM t ORDER BY id': ['|NULL', '4E554C4C|', '5C4E|20'],
    },
  },
  {
    name: 'collation-keeps-keys-apart',
    route: ['sqlite', 'mysql'],
    sql: `CREATE TABLE t (k VARCHAR(9) NOT NULL PRIMARY KEY); INSERT INTO t VALUES ('e'),('E'),('é'),('e ');`,
    gives: {
      'SELECT count(*) FROM t': ['4'],
    },
  },
  {
    name: 'loose-typing',
    route: ['sqlite', 'postgres'],
    sql: `CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER, m INTEGER, s VARCHAR(3), u);
      INSERT INTO t VALUES (1,4,9007199254740993,'abc',1),(2,4.75,'n/a','abcdefgh','x');`,
    gives: {
      'SELECT n, m, s, u FROM t ORDER BY id': ['4|9007199254740993|abc|1', '4.75|n/a|abcdefgh|x'],
    },
  },
  {
    name: 'text-as-key',
    route: ['sqlite', 'mysql'],
    sql: `CREATE TABLE p (code TEXT PRIMARY KEY); CREATE TABLE c (id INTEGER PRIMARY KEY, code TEXT REFERENCES p);
      INSERT INTO p VALUES ('k1'); INSERT INTO c VALUES (1,'k1');`,
    gives: {
      'SELECT referenced_table_name, referenced_column_name FROM information_schema.key_column_usage WHERE table_schema = database() AND referenced_table_name IS NOT NULL':
        ['p|code'],
    },
  },
];
