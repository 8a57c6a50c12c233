/** A share's workspace: a database, a share of its live tables, and a reader account that has only that share. */
import { createPublicKey, randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import { fragment } from '../../kit/sql/guard.ts';
import { unquoted } from '../../kit/sql/lexer.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { runAll } from '../../kit/sql/vendor.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { listObjects } from './catalog.ts';
import { connect } from './connect.ts';
import { homeOf, qualified, stringSql, syntax } from './dialect.ts';
import { SnowflakeSession } from './session.ts';

/** Spelt as the catalog has them. The share, and the database that the reader sees, have the database's name. */
export interface Reader {
  database: string;
  user: string;
}

/** `password` is its administrator's, whose login is the only way to change its users. */
export type ReaderAccount = Record<'organization' | 'name' | 'password', string>;

/** Within a reader account. */
export const [READER_ROLE, READER_WAREHOUSE] = ['READER', 'READER_WH'];
const ADMINISTRATOR = 'DATAPORTAL';

/** The manual gives a new account five minutes. */
const [LOGIN_TRIES, LOGIN_PAUSE_MS] = [31, 10_000];

export const identifierOf = ({ organization, name }: ReaderAccount): string => `${organization}-${name}`;

/** A reader account has no warehouse at first, and these statements need none. */
async function administer(
  account: ReaderAccount,
  { database }: Reader,
  tries: number,
  work: (session: SnowflakeSession) => Promise<void>,
): Promise<void> {
  const login = { account: identifierOf(account), user: ADMINISTRATOR, password: account.password };
  let session: SnowflakeSession | undefined;
  while (!session) {
    try {
      session = new SnowflakeSession(await connect({ ...login, database, role: 'ACCOUNTADMIN' }), homeOf({ database }));
    } catch (error) {
      if (--tries === 0) throw error;
      await setTimeout(LOGIN_PAUSE_MS);
    }
  }
  await work(session).finally(() => session.close());
}

/** A service user cannot log in with a password, nor to the web interface. */
function createUserSql({ database, user }: Reader, publicKey: string): string[] {
  const key = createPublicKey(publicKey).export({ type: 'spki', format: 'der' }).toString('base64');
  const defaults = `DEFAULT_ROLE = ${READER_ROLE} DEFAULT_WAREHOUSE = ${READER_WAREHOUSE} DEFAULT_NAMESPACE = ${qualified(database, 'PUBLIC')}`;
  return [
    `CREATE USER ${qualified(user)} ${defaults} RSA_PUBLIC_KEY = ${stringSql(key)} TYPE = SERVICE`,
    `GRANT ROLE ${READER_ROLE} TO USER ${qualified(user)}`,
  ];
}

function furnishingSql(provider: string, reader: Reader): string[] {
  const database = qualified(reader.database);
  return [
    `CREATE WAREHOUSE ${READER_WAREHOUSE} WAREHOUSE_SIZE = XSMALL AUTO_SUSPEND = 60 AUTO_RESUME = TRUE INITIALLY_SUSPENDED = TRUE`,
    `CREATE DATABASE ${database} FROM SHARE ${provider}.${database}`,
    `CREATE ROLE ${READER_ROLE}`,
    `GRANT IMPORTED PRIVILEGES ON DATABASE ${database} TO ROLE ${READER_ROLE}`,
    `GRANT USAGE ON WAREHOUSE ${READER_WAREHOUSE} TO ROLE ${READER_ROLE}`,
  ];
}

export async function createWorkspace(
  owner: SnowflakeSession,
  reader: Reader,
  publicKey: string,
): Promise<ReaderAccount> {
  const [[organization] = []] = await owner.rows('SELECT CURRENT_ORGANIZATION_NAME()');
  const account = {
    organization: String(organization).toUpperCase(),
    // It is part of a host's name, where some drivers refuse an underscore. A dropped account lingers for a week.
    name: `${reader.database.replaceAll('_', '')}${randomBytes(3).toString('hex').toUpperCase()}`,
    // The password policy wants both cases and a digit.
    password: `Dp1${randomBytes(24).toString('hex')}`,
  };
  const [database, name, userSql] = [
    qualified(reader.database),
    qualified(account.name),
    createUserSql(reader, publicKey),
  ];
  const steps: [sql: string, undo?: string][] = [
    // Time Travel would keep the rows that a refresh has taken away.
    [`CREATE DATABASE ${database} DATA_RETENTION_TIME_IN_DAYS = 0`, `DROP DATABASE ${database}`],
    [`CREATE SHARE ${database}`, `DROP SHARE ${database}`],
    [`GRANT USAGE ON DATABASE ${database} TO SHARE ${database}`],
    [`GRANT USAGE ON SCHEMA ${database}.PUBLIC TO SHARE ${database}`],
    [
      `CREATE MANAGED ACCOUNT ${name} ADMIN_NAME = ${ADMINISTRATOR}, ADMIN_PASSWORD = ${stringSql(account.password)}, TYPE = READER`,
      `DROP MANAGED ACCOUNT ${name}`,
    ],
  ];
  const undoing: string[] = [];
  try {
    for (const [sql, undo] of steps) {
      await owner.run(sql);
      if (undo) undoing.unshift(undo);
    }
    await administer(account, reader, LOGIN_TRIES, async (session) => {
      await owner.run(`ALTER SHARE ${database} ADD ACCOUNTS = ${account.organization}.${account.name}`);
      await runAll(session, [...furnishingSql(owner.context.account ?? '', reader), ...userSql]);
    });
    return account;
  } catch (error) {
    for (const sql of undoing) await owner.run(sql).catch(() => undefined);
    const { kind, message } = toFailure(error);
    throw new DataPortalError(kind, message.replaceAll(account.password, '***'));
  }
}

/** SHOW quotes only those parts of a name that need it. */
function refIn(name: string): TableRef {
  const [, schema, table = ''] = (name.match(/"(?:[^"]|"")*"|[^.]+/g) ?? []).map((text) =>
    text.startsWith('"') ? unquoted({ kind: 'name', text }) : text,
  );
  return { schema: schema === 'PUBLIC' ? undefined : schema, name: table };
}

/** Table by table, since a grant on all tables would take in staging and bookkeeping. */
export async function grantTables(owner: SnowflakeSession, { database }: Reader, shared: TableRef[]): Promise<void> {
  const share = `SHARE ${qualified(database)}`;
  const wanted = new Set(shared.filter(({ name }) => !isBookkeeping(name)).map(tableKey));
  const granted = (await owner.entries(`SHOW GRANTS TO ${share}`)).flatMap(({ granted_on: kind, name = '' }) =>
    kind === 'TABLE' ? name : [],
  );
  await owner.map(
    granted.filter((name) => !wanted.has(tableKey(refIn(name)))),
    (name) => owner.run(`REVOKE SELECT ON TABLE ${fragment(name, syntax)} FROM ${share}`),
  );
  for (const name of granted) wanted.delete(tableKey(refIn(name)));
  const tables = (await listObjects(owner)).filter((table) => table.isTable && wanted.has(tableKey(table)));
  for (const schema of new Set(tables.flatMap((table) => table.schema ?? [])))
    await owner.run(`GRANT USAGE ON SCHEMA ${qualified(database, schema)} TO ${share}`);
  await owner.map(tables, (table) => owner.run(`GRANT SELECT ON TABLE ${owner.dialect.table(table)} TO ${share}`));
}

/** Disabling a user aborts its statements. Its sessions cannot outlive it, as they would a change of key. */
export function resetReader(account: ReaderAccount, reader: Reader, publicKey: string): Promise<void> {
  const user = qualified(reader.user);
  const statements = [`ALTER USER IF EXISTS ${user} SET DISABLED = TRUE`, `DROP USER IF EXISTS ${user}`];
  statements.push(...createUserSql(reader, publicKey));
  return administer(account, reader, 1, (session) => runAll(session, statements));
}

export async function removeWorkspace(owner: SnowflakeSession, account: ReaderAccount, reader: Reader): Promise<void> {
  const database = qualified(reader.database);
  // The first two have no IF EXISTS.
  for (const object of [`MANAGED ACCOUNT ${qualified(account.name)}`, `SHARE ${database}`, `DATABASE ${database}`])
    await unlessKind(owner.run(`DROP ${object}`), 'not-found');
}
