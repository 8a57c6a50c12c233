import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { createDatabase, missing, scratchFolder } from '../../../test-support/index.ts';
import { testStore } from '../../../test-support/store.ts';
import { storeServer } from '../../connectors/databases/postgres/store-server.ts';
import { sqliteDriver } from '../sqlite-driver.ts';
import { insertAll } from './database.ts';
import { migrationSource } from './migrations.ts';
import { connectPool, SCHEMA } from './postgres/connection.ts';

afterEach(() => void vi.unstubAllEnvs());

const FORMAT_1 = `${readFileSync(new URL('fixtures/format-1.sql', import.meta.url), 'utf8')}
  INSERT INTO users SELECT 'second', hash, 1 FROM users;
  INSERT INTO workspaces VALUES ('share_nightly', '{}', NULL);
  INSERT INTO shares VALUES ('nightly', 'share_nightly', '[["orders","[]"]]');`;

/** Each puts the fixture's rows into a store of format 1, and gives the folder in which to open it. */
const stores = {
  sqlite() {
    const home = scratchFolder();
    new (sqliteDriver())(join(home, 'dataportal.db')).exec(FORMAT_1).close();
    return Promise.resolve(home);
  },
  async postgres() {
    const { url } = await createDatabase('postgres');
    const [db, fixture] = [connectPool(storeServer(url)), new (sqliteDriver())(':memory:').exec(FORMAT_1)];
    await db.raw(`create schema ${SCHEMA}; create table meta (name text primary key, value text not null)`);
    await db.migrate.up({ migrationSource, tableName: 'migrations' });
    const tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE '%migrations%' ORDER BY rowid";
    for (const table of fixture.prepare<[], string>(tables).pluck().all())
      if (table !== 'sqlite_sequence')
        await insertAll(db, table, fixture.prepare<[], object>(`SELECT * FROM "${table}"`).all());
    fixture.close();
    await db.destroy();
    vi.stubEnv('DATAPORTAL_STORE', url);
    return scratchFolder();
  },
};

describe.for(['sqlite', 'postgres'] as const)('a store of format 1 in %s', (vendor) => {
  test.skipIf(missing(vendor))('keeps its users and shares, and each user gets a lasting id', async () => {
    const home = await stores[vendor]();
    const { users, shares } = await testStore(home, 'fixture key');
    expect(await shares.find('nightly')).toMatchObject({ loaded: new Map([['orders', '[]']]) });
    const before = await users.list();
    expect(before).toMatchObject([
      { name: 'reports', adHoc: false, definitions: ['nightly'] },
      { name: 'second', adHoc: true, definitions: [] },
    ]);
    expect(new Set(before.map(({ id }) => id)).size).toBe(2);

    const again = await testStore(home, 'fixture key');
    await again.users.replaceAll(
      before.map(({ id, name }) => ({ id, name: `${name} renamed` })),
      before.map(({ revision }) => revision),
    );
    expect(await users.mayRun('reports renamed', 'nightly')).toBe(true);
    expect(await users.authenticate('reports renamed', 'user password')).toBeDefined();
  });
});
