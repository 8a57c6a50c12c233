import type { TestDatabase } from './databases.ts';

/**
 * The same database, with a `url` that holds a new login. `{login}` and `{database}` in the grants stand for the names.
 * `query` and `exec` stay the administrator's.
 */
export async function withLogin(database: TestDatabase, grants: string): Promise<TestDatabase> {
  const [username, password] = [`${database.name}_u`, 'limited-secret'];
  const create = database.vendor === 'mysql' ? 'IDENTIFIED BY' : 'PASSWORD';
  const granted = grants.replaceAll('{login}', username).replaceAll('{database}', database.name);
  await database.exec(`CREATE USER ${username} ${create} '${password}'; ${granted}`);
  return { ...database, url: Object.assign(new URL(database.url), { username, password }).href };
}
