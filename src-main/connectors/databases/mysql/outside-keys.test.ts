import { describe, expect, test } from 'vitest';
import { createDatabase, missing } from '../../../../test-support/index.ts';
import { withLogin } from '../../../../test-support/logins.ts';
import { copy, databaseWith, failureOf, isMySqlItself, tablesOf } from '../../../../test-support/transfers.ts';

async function referred(isLimited = false) {
  const from = await databaseWith(
    'mysql',
    `CREATE TABLE p (id int PRIMARY KEY, best int); CREATE TABLE q (id int PRIMARY KEY, p int, FOREIGN KEY (p) REFERENCES p (id));
     ALTER TABLE p ADD FOREIGN KEY (best) REFERENCES q (id); INSERT INTO p (id) VALUES (1), (2)`,
  );
  const to = await createDatabase('mysql');
  const login = isLimited ? await withLogin(to, 'GRANT ALL ON {database}.* TO {login}') : to;
  await copy(from, login);
  const app = await databaseWith(
    'mysql',
    `CREATE TABLE c (p int, CONSTRAINT to_copy FOREIGN KEY (p) REFERENCES ${to.name}.p (id) ON DELETE CASCADE); INSERT INTO c VALUES (1)`,
  );
  return { from, to, login, app };
}

describe.skipIf(missing('mysql'))('a foreign key from another database', () => {
  test.each([false, true])('refers to the new table after a refresh (hidden from the login: %s)', async (isHidden) => {
    const { from, to, login, app } = await referred(isHidden);
    await from.exec('INSERT INTO p (id) VALUES (3)');
    await copy(from, login);
    const { notes } = await copy(from, login);
    expect(notes.map(({ message }) => message)).toEqual(isHidden ? [expect.stringContaining('cannot see')] : []);
    expect(await app.query('INSERT INTO c VALUES (3); SELECT p FROM c ORDER BY 1')).toEqual(['1', '3']);
    await expect(app.exec('INSERT INTO c VALUES (4)')).rejects.toThrow('to_copy');
    expect(await tablesOf(to)).toEqual(['_dataportal', 'p', 'q']);
  });

  test.each(['snapshot', 'replace-rows'] as const)('stops a run in %s mode that would orphan rows', async (mode) => {
    const { from, to, app } = await referred();
    await from.exec('DELETE FROM p WHERE id = 1');
    expect((await failureOf(copy(from, to, { load: { mode } }))).message).toContain(`Rows of "${app.name}.c" would`);
    expect([await app.query('SELECT p FROM c'), await to.query('SELECT count(*) FROM p')]).toEqual([['1'], ['2']]);
  });

  test('stops a run whose new table it does not fit, or that removes its parent', async () => {
    const { from, to } = await referred();
    await from.exec(
      'SET foreign_key_checks = 0; DROP TABLE p, q; CREATE TABLE p (id bigint PRIMARY KEY) SELECT 1 AS id',
    );
    expect((await failureOf(copy(from, to))).message).toContain('does not fit the new "p"');
    await from.exec('RENAME TABLE p TO other');
    expect((await failureOf(copy(from, to))).message).toContain('"p" is no longer in the source');
    expect(await tablesOf(to)).toEqual(['_dataportal', 'p', 'q']);
  });

  test('stops a run that sees the key and cannot read its rows', async () => {
    const { from, to, login, app } = await referred(true);
    await to.exec(`GRANT INSERT ON ${app.name}.c TO ${new URL(login.url).username}`);
    expect((await failureOf(copy(from, login))).message).toContain(`Grant it SELECT on "${app.name}.c"`);
  });

  test.for(['snapshot', 'replace-rows'] as const)(
    'that is hidden stops a %s in MariaDB only if rows go',
    async (mode, { skip }) => {
      skip(await isMySqlItself());
      const from = await databaseWith(
        'sqlite',
        'CREATE TABLE free (id int PRIMARY KEY); CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1); INSERT INTO free VALUES (1)',
      );
      const to = await withLogin(await createDatabase('mysql'), 'GRANT ALL ON {database}.* TO {login}');
      await copy(from, to);
      await databaseWith(
        'mysql',
        `CREATE TABLE c (p bigint, FOREIGN KEY (p) REFERENCES ${to.name}.p (id)); INSERT INTO c VALUES (1)`,
      );
      await from.exec('INSERT INTO p VALUES (2); DELETE FROM free');
      await copy(from, to, { load: { mode } });
      await from.exec('DELETE FROM p WHERE id = 1');
      expect((await failureOf(copy(from, to, { load: { mode } }))).message).toContain('cannot see refers to "p"');
      expect(await to.query('SELECT id FROM p UNION ALL SELECT id FROM free')).toEqual(['1', '2']);
    },
  );

  test('that is hidden stops a run whose login has PROCESS, though its parent has other keys', async () => {
    const { from, to, login } = await referred(true);
    await to.exec(`GRANT PROCESS ON *.* TO ${new URL(login.url).username}`);
    await copy(from, login);
    await from.exec('DELETE FROM p WHERE id = 1');
    for (const mode of ['snapshot', 'sync'] as const)
      expect((await failureOf(copy(from, login, { load: { mode } }))).message).toContain('cannot see refers to "p"');
  });

  test('keeps its parent, even if the login cannot see it', async () => {
    const { from, login, app } = await referred(true);
    await from.exec('SET foreign_key_checks = 0; DROP TABLE p, q; CREATE TABLE other SELECT 1 AS id');
    expect((await copy(from, login)).notes[0]?.message).toContain('not removed after all');
    expect(await app.query('INSERT INTO c VALUES (2); SELECT count(*) FROM c')).toEqual(['2']);
  });
});
