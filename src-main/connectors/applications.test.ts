import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { beforeAll, describe, expect, test } from 'vitest';
import { applicationFolder } from '../../scripts/application-schemas.js';
import { absentDatabase, createDatabase, missing, type TestDatabase } from '../../test-support/index.ts';
import { runProgram } from '../../test-support/programs.ts';
import { scratchFolder } from '../../test-support/scratch.ts';
import { copy, databaseWith, engine, type TransferOptions, transferOf } from '../../test-support/transfers.ts';

const intoOwnSchema = { load: { mode: 'replace-rows' }, replaceExisting: true } as const;

describe.skipIf(missing('django', 'postgres', 'mysql', 'sqlite'))('Django', () => {
  const project = join(import.meta.dirname, '../../test-support/django/project.py');
  let cwd: string;
  const django = async (command: string, ...databases: TestDatabase[]) =>
    JSON.parse(
      await runProgram('/usr/bin/python3', ['-B', project, command, ...databases.map(({ url }) => url)], { cwd }),
    ) as unknown[];
  const sources = new Map<string, { from: TestDatabase; objects: unknown }>();

  beforeAll(async () => {
    cwd = scratchFolder();
    const [mysql, sqlite] = [await createDatabase('mysql'), await createDatabase('sqlite')];
    await mysql.exec('ALTER DATABASE CHARACTER SET utf8mb4');
    const objects = await django('fill', mysql, sqlite);
    [mysql, sqlite].forEach((from, at) => sources.set(from.vendor, { from, objects: objects[at] }));
  });

  const took = { type: 'interval using microseconds' };
  const casts = { 'char(32)': 'uuid', 'char(39)': 'inet', datetime: 'timestamptz' };
  const snapshots: Record<string, TransferOptions> = {
    mysql: {
      casts: { ...casts, 'tinyint(1)': 'boolean', time: 'time', 'bigint unsigned': 'bigint' },
      shapes: { '*': { columns: { took, document: { type: 'jsonb' } } } },
    },
    sqlite: {
      casts: { ...casts, decimal: 'numeric(12,4)' },
      shapes: { '*': { columns: { took, document: { type: 'jsonb' } } } },
    },
  };

  test.each(['mysql', 'sqlite'])('moves from %s into its own schema, and by a snapshot with casts', async (vendor) => {
    const { from, objects } = sources.get(vendor)!;
    const [own, cloned] = [await createDatabase('postgres'), absentDatabase('postgres')];
    await django('migrate', own);
    await copy(from, own, { ...intoOwnSchema, shapes: { '*': { columns: { took } } }, verify: true });
    await copy(from, cloned, { ...snapshots[vendor], verify: true });
    expect(JSON.stringify(objects)).toContain('datetime.timedelta(days=-400, microseconds=1)');
    const working = { objects, found: 2, logsIn: true };
    expect(await django('use', own, cloned)).toEqual([working, working]);
  });
});

describe.skipIf(missing('applications', 'postgres', 'mysql'))("an application's own PostgreSQL schema", () => {
  const sqlOf = (path: string) => {
    const bytes = readFileSync(join(applicationFolder, path));
    return (path.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString();
  };
  async function move(from: TestDatabase, to: TestDatabase, rules: TransferOptions = {}) {
    const { tables } = await copy(from, to, { ...intoOwnSchema, ...rules });
    expect(tables.filter(({ created }) => created)).toEqual([]);
    expect((await engine.verify(transferOf(from, to, rules))).tables.flatMap(({ differences }) => differences)).toEqual(
      [],
    );
  }

  test("takes Roundcube's rows from MariaDB, and further ones", async () => {
    const from = await databaseWith(
      'mysql',
      `${sqlOf('roundcube/SQL/mysql.initial.sql')}
       INSERT INTO users (user_id, username, mail_host, created) VALUES (7, 'čapek', 'imap', '2024-03-31 02:30:00');
       INSERT INTO identities (user_id, standard, name, email, \`reply-to\`) VALUES (7, 1, 'Karel', 'k@example.org', '');
       INSERT INTO contacts (user_id, email, vcard) VALUES (7, 'a@example.org', 'BEGIN:VCARD\\r\\n'), (7, 'gone', NULL);
       DELETE FROM contacts WHERE email = 'gone';
       INSERT INTO contactgroups (user_id, name) VALUES (7, 'Robots');
       INSERT INTO contactgroupmembers (contactgroup_id, contact_id) VALUES (1, 1)`,
    );
    const to = await databaseWith('postgres', sqlOf('roundcube/SQL/postgres.initial.sql'));
    // Only its MySQL schema has this column.
    await move(from, to, { shapes: { dictionary: { columns: { id: { ignore: true } } } } });
    expect(
      await to.query(`INSERT INTO users (username) VALUES ('next') RETURNING user_id;
        INSERT INTO contacts (user_id) VALUES (8) RETURNING contact_id`),
    ).toEqual(['8', '3']);
  });

  test("takes Zabbix's rows from MariaDB, and further ones", async () => {
    // Its templates, which come later in the file, take long to load and show nothing new.
    const [rows = ''] = sqlOf('zabbix-server-mysql/data.sql.gz').split(/^INSERT INTO `valuemap`/m);
    const from = await createDatabase('mysql');
    await from.exec(
      `ALTER DATABASE CHARACTER SET utf8mb4 COLLATE utf8mb4_bin; USE ${from.name}; ${sqlOf('zabbix-server-mysql/schema.sql.gz')}
       ${sqlOf('zabbix-server-mysql/images.sql.gz')} ${rows} INSERT INTO proxy_history (itemid, value) VALUES (1, 'a'); COMMIT`,
    );
    const to = await databaseWith('postgres', sqlOf('zabbix-server-pgsql/schema.sql.gz'));
    await move(from, to);
    expect(
      await to.query(`INSERT INTO proxy_history (itemid) VALUES (2) RETURNING id;
        INSERT INTO hosts (hostid, name) VALUES (1, 'new'); SELECT name_upper FROM hosts WHERE hostid = 1;
        SELECT count(*) > 100 FROM hosts`),
    ).toEqual(['2', 'NEW', 't']);
  });
});
