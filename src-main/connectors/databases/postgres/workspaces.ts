import { createHash, createHmac, pbkdf2Sync, randomBytes } from 'node:crypto';
import { DataPortalError, isKind, toFailure } from '../../../../src-shared/errors.ts';
import type { TableRef } from '../../../../src-shared/schema.ts';
import type { Proof } from '../../../../src-shared/shares.ts';
import type { WorkspaceProvider, Workspace } from '../../../engine/workspaces.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import {
  exposedError,
  NOT_CREATED,
  orUndo,
  passwordOf,
  serverDetails,
  settingsOf,
  untilDisconnected,
  using,
} from '../../kit/workspaces.ts';
import { DEFAULT_SCHEMA, dialectIn, textLiteral } from './dialect.ts';
import type { Settings } from './index.ts';
import { DEFAULT_PORT } from './port.ts';
import { PgSession } from './session.ts';

const ITERATIONS = 4096;

const isUsers = (catalog: string): string => `
  nspname NOT IN ('pg_catalog', 'information_schema') AND has_schema_privilege('public', n.oid, 'USAGE')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = '${catalog}'::regclass AND objid = o.oid AND deptype = 'e')`;

/** What every login can read in this database. A routine that runs as its owner may return anything. */
const READABLE = `
  SELECT format('TABLE %I.%I', nspname, relname) AS object FROM pg_class o JOIN pg_namespace n ON n.oid = relnamespace
    WHERE CASE WHEN relkind IN ('r', 'p', 'v', 'm', 'f') THEN has_any_column_privilege('public', o.oid, 'SELECT') END AND ${isUsers('pg_class')}
  UNION ALL SELECT format('ROUTINE %I.%I(%s)', nspname, proname, pg_get_function_identity_arguments(o.oid))
    FROM pg_proc o JOIN pg_namespace n ON n.oid = pronamespace
    WHERE prosecdef AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
      AND has_function_privilege('public', o.oid, 'EXECUTE') AND ${isUsers('pg_proc')}
  UNION ALL SELECT 'LARGE OBJECT ' || oid FROM pg_largeobject_metadata
    WHERE current_setting('lo_compat_privileges')::boolean OR 0 IN (SELECT grantee FROM aclexplode(lomacl))
  ORDER BY 1 LIMIT 100`;

/** Without `database`, the Initial DB. */
function connect(workspace: Workspace, database?: string): Promise<PgSession> {
  const settings = settingsOf<Settings>(workspace);
  return PgSession.connect(settings, database ?? settings.initialDatabase ?? 'postgres');
}

/** The server stores this as it is (RFC 5803), so the password reaches neither it nor its log. */
function verifier(proof: Proof): string {
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(passwordOf(proof), salt, ITERATIONS, 32, 'sha256');
  const key = (name: string): Buffer => createHmac('sha256', salted).update(name).digest();
  const stored = createHash('sha256').update(key('Client Key')).digest('base64');
  return `'SCRAM-SHA-256$${ITERATIONS}:${salt.toString('base64')}$${stored}:${key('Server Key').toString('base64')}'`;
}

/**
 * Neon keeps roles outside the server, and refuses a verifier. Only after that refusal does the password itself travel,
 * and only over TLS.
 */
async function setPassword(admin: PgSession, alterRole: string, proof: Proof): Promise<void> {
  try {
    await admin.run(`${alterRole} PASSWORD ${verifier(proof)}`);
  } catch (error) {
    if (!admin.isEncrypted || !toFailure(error).message.includes('only supports being given plaintext passwords'))
      throw error;
    const password = passwordOf(proof);
    await admin.run(`${alterRole} PASSWORD ${textLiteral(password)}`).catch((refusal: unknown) => {
      const { kind, message } = toFailure(refusal);
      throw new DataPortalError(kind, message.replaceAll(password, '…'));
    });
  }
}

/** Takes away what PUBLIC has in a new database. Only a superuser can withdraw the making of large objects. */
function confinement({ name, reader }: Workspace): string[] {
  return [
    `REVOKE ALL ON DATABASE "${name}" FROM PUBLIC`,
    `REVOKE ALL ON SCHEMA ${DEFAULT_SCHEMA} FROM PUBLIC`,
    'REVOKE ALL ON FUNCTION lo_creat(integer), lo_create(oid), lo_from_bytea(oid, bytea) FROM PUBLIC',
    `GRANT CONNECT ON DATABASE "${name}" TO "${reader}"`,
  ];
}

async function exposures(admin: PgSession, workspace: Workspace): Promise<string[]> {
  const databases = await admin.column(
    `SELECT datname AS name FROM pg_database WHERE datallowconn AND has_database_privilege('public', oid, 'CONNECT') ORDER BY 1`,
  );
  const findings: string[] = [];
  for (const name of databases) {
    const shut = `REVOKE CONNECT ON DATABASE ${doubleQuoted(name)} FROM PUBLIC;`;
    try {
      const open = await using(connect(workspace, name), (each) => each.column(READABLE));
      const fixes = open.slice(0, 5).map((object) => `REVOKE ALL ON ${object} FROM PUBLIC;`);
      if (open.length > 0)
        findings.push(
          `Every login can read data in "${name}". Run there: ${fixes.join(' ')}${open.length > 5 ? ' and so on.' : ''} Or run: ${shut}`,
        );
    } catch (error) {
      if (isKind(error, 'login', 'privilege'))
        findings.push(`"${name}" is open to every login, and could not be checked. Run: ${shut}`);
      else if (!isKind(error, 'not-found')) throw error;
    }
  }
  return findings;
}

async function confine(admin: PgSession, workspace: Workspace): Promise<void> {
  const { name, reader } = workspace;
  const isOpen = await using(connect(workspace, name), async (session) => {
    await session.run(confinement(workspace));
    return session.holds(`SELECT has_schema_privilege($1, '${DEFAULT_SCHEMA}', 'CREATE')`, reader);
  });
  const findings = await exposures(admin, workspace);
  // Before version 15 the schema belongs to the superuser, and anyone else's REVOKE only warns.
  if (isOpen)
    findings.push(
      `Every login can create tables in the schema "${DEFAULT_SCHEMA}". Create the workspace as a superuser.`,
    );
  if (findings.length > 0) throw exposedError(NOT_CREATED, findings);
}

function disconnect(admin: PgSession, { reader }: Workspace): Promise<void> {
  const sql = 'SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1';
  return untilDisconnected(reader, async () => (await admin.rows(sql, reader)).length);
}

export const postgresWorkspaces: WorkspaceProvider = {
  credential: 'password',

  create: (workspace, proof) =>
    using(connect(workspace), async (admin) => {
      const { name, reader } = workspace;
      // Unlike template1, template0 holds nobody's tables or default privileges.
      const [utf8] = await admin.rows(
        "SELECT FROM pg_database WHERE datname = 'template0' AND encoding = pg_char_to_encoding('UTF8')",
      );
      // Membership lets an owner who is no superuser end the reader's connections.
      await admin.run(`CREATE ROLE "${reader}"`, `GRANT "${reader}" TO CURRENT_USER`);
      await orUndo(
        async () => {
          await admin.run(`CREATE DATABASE "${name}" TEMPLATE template0 ${utf8 ? '' : "ENCODING 'UTF8' LOCALE 'C'"}`);
          await orUndo(
            () => confine(admin, workspace).then(() => setPassword(admin, `ALTER ROLE "${reader}" LOGIN`, proof)),
            () => admin.run(`DROP DATABASE "${name}"`),
          );
        },
        () => admin.run(`DROP ROLE "${reader}"`),
      );
      return {};
    }),

  guard: {
    exposures: (workspace) => using(connect(workspace), (admin) => exposures(admin, workspace)),
    setLocked: (workspace, locked) =>
      using(connect(workspace), async (admin) => {
        await admin.run(`ALTER ROLE "${workspace.reader}" ${locked ? 'NOLOGIN' : 'LOGIN'}`);
        if (locked) await disconnect(admin, workspace);
      }),
  },

  destination: ({ server }) => server,

  grant: (workspace, tables) =>
    using(connect(workspace, workspace.name), async (session) => {
      const [reader, dialect] = [`"${workspace.reader}"`, dialectIn(DEFAULT_SCHEMA)];
      const held = await session.rows<{ schema: string; name: string }>(
        `SELECT DISTINCT nspname AS schema, relname AS name FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace, aclexplode(relacl)
          WHERE grantee = $1::regrole`,
        reader,
      );
      const namesOf = (some: TableRef[]): Set<string> => new Set(some.map((table) => dialect.table(table)));
      const [before, after] = [namesOf(held), namesOf(tables)];
      const schemas = new Set(tables.map(({ schema = DEFAULT_SCHEMA }) => doubleQuoted(schema)));
      await session.run(
        // A run makes the database anew if someone has dropped it.
        confinement(workspace),
        [...schemas].map((schema) => `GRANT USAGE ON SCHEMA ${schema} TO ${reader}`),
        [...before].filter((table) => !after.has(table)).map((table) => `REVOKE ALL ON ${table} FROM ${reader}`),
        [...after].filter((table) => !before.has(table)).map((table) => `GRANT SELECT ON ${table} TO ${reader}`),
      );
    }),

  reset: (workspace, proof) =>
    using(connect(workspace), async (admin) => {
      await setPassword(admin, `ALTER ROLE "${workspace.reader}"`, proof);
      await disconnect(admin, workspace);
    }),

  remove: (workspace) =>
    using(connect(workspace), async (admin) => {
      const { name, reader } = workspace;
      const [exists] = await admin.rows('SELECT FROM pg_roles WHERE rolname = $1', reader);
      if (exists) await admin.run(`ALTER ROLE "${reader}" NOLOGIN`);
      await disconnect(admin, workspace);
      await admin.run(`DROP DATABASE IF EXISTS "${name}" WITH (FORCE)`);
      await admin.run(`DROP ROLE IF EXISTS "${reader}"`);
    }),

  details: (workspace) => serverDetails(workspace, 'postgresql', DEFAULT_PORT),
};
