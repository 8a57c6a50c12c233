import { describe, expect, test } from 'vitest';
import { absentDatabase, missing } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { copy, databaseWith, failureOf, isMySqlItself, tablesOf, vendors } from '../../../../test-support/transfers.ts';
import { copied, refused } from '../../kit/conformance/harness.ts';
import { parseGrants } from './grants.ts';

test.each([
  [['GRANT SELECT, TRIGGER ON *.* TO `a`@`%`'], true],
  [['GRANT ALL PRIVILEGES ON `my\\_shop`.* TO `a`@`%`'], true],
  [['GRANT TRIGGER ON `my%`.* TO `role`'], true],
  [['GRANT TRIGGER ON `my\\%`.* TO `a`@`%`', 'GRANT TRIGGER ON `my.shop`.* TO `a`@`%`'], false],
  [['GRANT TRIGGER ON `my_shop`.`t` TO `a`@`%`', 'GRANT SELECT (`TRIGGER`) ON `my_shop`.`t` TO `a`@`%`'], false],
  [['GRANT TRIGGER ON *.* TO `a`@`%`', 'REVOKE TRIGGER ON `my_shop`.* FROM `a`@`%`'], false],
])('whether %j gives TRIGGER on all of my_shop is %s', (lines, holds) => {
  expect(parseGrants(lines, 'my_shop')('TRIGGER')).toBe(holds);
});

describe.skipIf(missing(...vendors))('a limited MySQL login', () => {
  const KEYED = `CREATE TABLE p (id INT PRIMARY KEY, doc JSON, n INT CHECK (n > 0));
    CREATE TABLE c (id INT PRIMARY KEY, p INT, q INT COMMENT 'ON DELETE CASCADE, CHECK (', r INT, CONSTRAINT small CHECK (id < 9),
      CONSTRAINT a FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE,
      CONSTRAINT \`b ON DELETE CASCADE\` FOREIGN KEY (q) REFERENCES p (id) ON UPDATE SET NULL,
      CONSTRAINT \`c\`\`\` FOREIGN KEY (r) REFERENCES p (id) ON DELETE NO ACTION ON UPDATE CASCADE)`;

  test.each(['GRANT SELECT ON {database}.* TO {login}', 'GRANT SELECT ON p TO {login}; GRANT SELECT ON c TO {login}'])(
    'gets the keys and checks that an administrator gets, after %s',
    async (grants) => {
      const from = await databaseWith('mysql', KEYED);
      const reader = await withLogin(from, grants);
      const keys = `SELECT conname, confdeltype, confupdtype FROM pg_constraint WHERE contype = 'f' ORDER BY 1;
      SELECT data_type FROM information_schema.columns WHERE column_name = 'doc'`;
      const to = await copied(reader, 'postgres');
      expect(await to.query(keys)).toEqual(await (await copied(from, 'postgres')).query(keys));
      expect(await to.query("SELECT confdeltype FROM pg_constraint WHERE conname = 'a'")).toEqual(['c']);
      expect(to.notes).toContainEqual(
        expect.stringMatching(/may hide .*functions, procedures, .*triggers and events from this login/),
      );

      const same = await copied(reader, 'mysql');
      await expect(same.exec('INSERT INTO c (id) VALUES (9)')).rejects.toThrow(/small/);
      await expect(same.exec('INSERT INTO p (id, n) VALUES (1, 0)')).rejects.toThrow(/constraint/i);
    },
  );

  test('is refused a table or view whose columns it may not all see, but can query them', async () => {
    const from = await withLogin(
      await databaseWith(
        'mysql',
        'CREATE TABLE staff (id INT PRIMARY KEY, salary INT); INSERT INTO staff VALUES (1, 10); CREATE VIEW v AS SELECT * FROM staff',
      ),
      'GRANT SELECT (id) ON staff TO {login}; GRANT SELECT (id) ON v TO {login}',
    );
    expect(await refused(from, 'postgres')).toMatch(/only on columns of "staff"/);
    expect(await refused(from, 'postgres', { tables: ['v'] })).toMatch(/only on columns of "v"/);
    const to = await copied(from, 'postgres', { query: 'SELECT id FROM staff' });
    expect(await to.query('SELECT * FROM query')).toEqual(['1']);
  });

  test('does not replace a table whose triggers it could not keep', async () => {
    const from = await databaseWith('sqlite', 'CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)');
    const admin = absentDatabase('mysql');
    await copy(from, admin);
    const to = await withLogin(
      admin,
      `GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX, REFERENCES, DROP ON {database}.* TO {login};
       CREATE DEFINER = {login} TRIGGER mine BEFORE UPDATE ON t FOR EACH ROW SET @n = 1`,
    );
    await from.exec('INSERT INTO t VALUES (2)');
    const { kind, message } = await failureOf(copy(from, to));
    expect([kind, message]).toEqual(['privilege', expect.stringMatching(/triggers of "t".* Grant it TRIGGER/)]);
    expect([await to.query('SELECT id FROM t'), await tablesOf(to)]).toEqual([['1'], ['_dataportal', 't']]);

    await to.exec(`GRANT TRIGGER ON ${to.name}.* TO ${new URL(to.url).username}`);
    // MySQL keeps a binary log by default, and then lets only such a login create a trigger.
    if (await isMySqlItself()) await to.exec(`GRANT SUPER ON *.* TO ${new URL(to.url).username}`);
    await copy(from, to);
    const triggers = 'SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = database()';
    expect(await to.query(`SELECT count(*) FROM t; ${triggers}`)).toEqual(['2', 'mine']);
  });
});
