import { randomBytes } from 'node:crypto';
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import type { WorkspaceProvider, Workspace } from '../../../engine/workspaces.ts';
import {
  exposedError,
  generatePassword,
  NOT_CREATED,
  orUndo,
  passwordOf,
  serverDetails,
  settingsOf,
  untilDisconnected,
  using,
} from '../../kit/workspaces.ts';
import { quoted, textLiteral } from './dialect.ts';
import { DEFAULT_PORT } from './port.ts';
import { errorNumber, MySession } from './session.ts';

/** Every login sees these, and in them only what concerns itself. */
const OWN_VIEWS = ['information_schema', 'performance_schema'];
const NO_SUCH_CONNECTION = 1094;

const account = ({ reader }: Workspace): string => `'${reader}'@'%'`;

/** As the owner, or with a password as the reader. */
function connect(workspace: Workspace, password?: string): Promise<MySession> {
  const login = password === undefined ? {} : { user: workspace.reader, password };
  return MySession.connect({ ...settingsOf(workspace), ...login }, undefined, false);
}

/** Signals the reader's connections, and counts them. Without the PROCESS privilege the list is silently empty. */
async function kill(admin: MySession, { reader }: Workspace): Promise<number> {
  const open = await admin.texts(`SELECT id FROM information_schema.processlist WHERE user = '${reader}'`);
  for (const id of open)
    await admin.run(`KILL ${id}`).catch((error: unknown) => {
      if (errorNumber(error) !== NO_SUCH_CONNECTION) throw error;
    });
  return open.length;
}

/** What a login without any grant of its own can see. */
async function exposuresTo(probe: MySession): Promise<string[]> {
  const findings = (await probe.texts('SHOW DATABASES'))
    .filter((name) => !OWN_VIEWS.includes(name))
    .map((name) => `Every login has rights in "${name}". Run: REVOKE ALL ON ${quoted(name)}.* FROM PUBLIC;`);
  const others =
    "The grant may also be on a table, a pattern or *.* (SHOW GRANTS FOR PUBLIC), to a mandatory role, or a row of mysql.db whose User is ''.";
  return findings.length > 0 ? [...findings.slice(0, 9), others] : [];
}

/** The reader's password is not kept, so a login that is made for the purpose looks in its place. */
async function exposures(admin: MySession, workspace: Workspace): Promise<string[]> {
  const probe = { ...workspace, reader: `dataportal_check_${randomBytes(6).toString('hex')}` };
  const secret = generatePassword();
  await admin.run(`CREATE USER ${account(probe)} IDENTIFIED BY ${textLiteral(secret)}`);
  return using(connect(probe, secret), exposuresTo).finally(() => admin.run(`DROP USER ${account(probe)}`));
}

/** Logs in as the reader, who has no grant yet. It must see nothing, and the owner must be able to throw it out. */
async function probe(admin: MySession, workspace: Workspace, password: string): Promise<void> {
  const opening = connect(workspace, password).catch((cause: unknown) => {
    if (!isKind(cause, 'login')) throw cause;
    const fix = "An anonymous account may be taking its place: remove that, as in DROP USER ''@'localhost';";
    throw new DataPortalError(
      'privilege',
      `The workspace was not created, because its reader could not log in. ${fix}`,
      { cause },
    );
  });
  await using(opening, async (reader) => {
    const findings = await exposuresTo(reader);
    if (findings.length > 0) throw exposedError(NOT_CREATED, findings);
    if ((await kill(admin, workspace).catch(() => 0)) === 0)
      throw new DataPortalError(
        'privilege',
        "The workspace was not created, because a reset could not end its reader's connections. Give the owner's login PROCESS, and CONNECTION ADMIN (in MySQL, CONNECTION_ADMIN).",
      );
  });
}

export const mysqlWorkspaces: WorkspaceProvider = {
  credential: 'password',

  create: (workspace, proof) =>
    using(connect(workspace), async (admin) => {
      const [database, password] = [quoted(workspace.name), passwordOf(proof)];
      await admin.run(`CREATE DATABASE ${database} CHARACTER SET utf8mb4`);
      await orUndo(
        async () => {
          await admin.run(`CREATE USER ${account(workspace)} IDENTIFIED BY ${textLiteral(password)}`);
          await orUndo(
            () => probe(admin, workspace, password),
            () => admin.run(`DROP USER ${account(workspace)}`),
          );
        },
        () => admin.run(`DROP DATABASE ${database}`),
      );
      return {};
    }),

  guard: {
    exposures: (workspace) => using(connect(workspace), (admin) => exposures(admin, workspace)),
    setLocked: (workspace, locked) =>
      using(connect(workspace), async (admin) => {
        await admin.run(`ALTER USER ${account(workspace)} ACCOUNT ${locked ? 'LOCK' : 'UNLOCK'}`);
        if (locked) await untilDisconnected(workspace.reader, () => kill(admin, workspace));
      }),
  },

  destination: ({ server }) => server,

  /** A grant belongs to a table's name. So it holds through the swap, and outlives the table unless it is revoked. */
  grant: (workspace, tables) =>
    using(connect(workspace), async (admin) => {
      const reader = account(workspace);
      const on = (table: string): string => `SELECT ON ${quoted(workspace.name)}.${quoted(table)}`;
      const held = await admin.texts(`SELECT table_name FROM information_schema.table_privileges
          WHERE grantee = ${textLiteral(reader)} AND table_schema = '${workspace.name}' AND privilege_type = 'SELECT'`);
      const [before, after] = [new Set(held), new Set(tables.map(({ name }) => name))];
      await admin.run(
        [...before].filter((table) => !after.has(table)).map((table) => `REVOKE ${on(table)} FROM ${reader}`),
        [...after].filter((table) => !before.has(table)).map((table) => `GRANT ${on(table)} TO ${reader}`),
      );
    }),

  reset: (workspace, proof) =>
    using(connect(workspace), async (admin) => {
      await admin.run(`ALTER USER ${account(workspace)} IDENTIFIED BY ${textLiteral(passwordOf(proof))}`);
      await untilDisconnected(workspace.reader, () => kill(admin, workspace));
    }),

  remove: (workspace) =>
    using(connect(workspace), async (admin) => {
      await admin.run(`DROP USER IF EXISTS ${account(workspace)}`);
      await untilDisconnected(workspace.reader, () => kill(admin, workspace));
      await admin.run(`DROP DATABASE IF EXISTS ${quoted(workspace.name)}`);
    }),

  details: (workspace) => serverDetails(workspace, 'mysql', DEFAULT_PORT),
};
