import { expect, test } from 'vitest';
import { missing } from '../../../../test-support/index.ts';
import { copy, databaseWith, failureOf } from '../../../../test-support/transfers.ts';

test.skipIf(missing('mysql', 'sqlite'))(
  'a merge tolerates the orphans that were there, and makes no more',
  async () => {
    const to = await databaseWith(
      'mysql',
      `CREATE TABLE p (id INT PRIMARY KEY); CREATE TABLE c (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES p (id));
     SET foreign_key_checks = 0; INSERT INTO p VALUES (1); INSERT INTO c VALUES (1, 98)`,
    );
    const from = await databaseWith(
      'sqlite',
      'CREATE TABLE c (id INT PRIMARY KEY, p INT); INSERT INTO c VALUES (2, 1)',
    );
    const upsert = () => copy(from, to, { load: { mode: 'upsert' }, replaceExisting: true });
    await upsert();
    await from.exec('INSERT INTO c VALUES (3, 99)');
    expect((await failureOf(upsert())).message).toContain('would refer to rows that "p" does not have');
    expect(await to.query('SELECT * FROM c ORDER BY id')).toEqual(['1|98', '2|1']);
  },
);
