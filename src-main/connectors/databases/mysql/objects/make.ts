/** Creates and drops one object. Each function gives the server's reason if it refuses, as for want of a privilege. */
import type { DatabaseObject, ObjectRef } from '../../../../../src-shared/database-objects.ts';
import { isKind, toFailure } from '../../../../../src-shared/errors.ts';
import { ifVisible, Refusal } from '../../../kit/sql/vendor.ts';
import { quoted, textLiteral } from '../dialect.ts';
import type { Server } from '../server.ts';
import { type MySession, errorNumber } from '../session.ts';
import { createSql } from './text.ts';

const SESSION_SETTINGS = ['sql_mode', 'time_zone', 'collation_connection'];
const UNKNOWN_COLLATION = 1273;

export async function refusalIn(work: Promise<unknown>): Promise<string | undefined> {
  try {
    await work;
    return undefined;
  } catch (error) {
    if (!(error instanceof Refusal) && !isKind(error, 'privilege')) throw error;
    return toFailure(error).message;
  }
}

/**
 * The settings without the one that the server has refused, if the object can do without it. MySQL and MariaDB each have
 * collations of their own, and MySQL has given up a mode that only restricts GRANT.
 */
function withoutUnknown(settings: Record<string, string>, error: unknown): Record<string, string> | undefined {
  const { collation_connection: collation, sql_mode: mode = '', ...others } = settings;
  if (errorNumber(error) === UNKNOWN_COLLATION && collation) return { ...others, sql_mode: mode };
  const modes = mode.split(',').filter((each) => each !== 'NO_AUTO_CREATE_USER');
  return modes.join() === mode ? undefined : { ...settings, sql_mode: modes.join() };
}

/** Runs statements under an object's own settings. */
async function runAs(
  session: MySession,
  { settings = {} }: Pick<DatabaseObject, 'settings'>,
  statements: string[],
): Promise<void> {
  const names = SESSION_SETTINGS.filter((name) => settings[name] !== undefined);
  const values = names.map((name) => `${name} = ${textLiteral(settings[name] ?? '')}`);
  try {
    await session.run(`SET ${[...SESSION_SETTINGS.map((name) => `@${name} = @@${name}`), ...values].join(', ')}`);
  } catch (error) {
    const usable = withoutUnknown(settings, error);
    if (!usable) throw error;
    return runAs(session, { settings: usable }, statements);
  }
  try {
    await session.run(statements);
  } finally {
    const restored = SESSION_SETTINGS.map((name) => `${name} = @${name}`);
    if (!session.closed) await session.run(`SET character_set_client = utf8mb4, ${restored.join(', ')}`);
  }
}

/**
 * The server reads each statement of a packet in the character set of that moment, so the object gets the very bytes
 * that it had. Only MariaDB can take bytes that are not UTF-8. MySQL gets the same characters in UTF-8.
 */
function inOwnCharacterSet(sql: string, { settings = {} }: DatabaseObject, { isMariaDb }: Server): string[] {
  const { character_set_client: client = 'utf8mb4', converted } = settings;
  if (!/^\w+$/.test(client) || (converted && !isMariaDb)) return [sql];
  const bytes = `CAST(CONVERT(_utf8mb4 X'${Buffer.from(sql).toString('hex')}' USING ${client}) AS BINARY)`;
  return [`SET character_set_client = ${client}`, converted ? `EXECUTE IMMEDIATE ${bytes}` : sql];
}

export function create(
  session: MySession,
  server: Server,
  object: DatabaseObject,
  orReplace = false,
): Promise<string | undefined> {
  return refusalIn(runAs(session, object, inOwnCharacterSet(createSql(object, orReplace), object, server)));
}

export function drop(session: MySession, { kind, name }: ObjectRef): Promise<string | undefined> {
  const sql = `DROP ${kind.toUpperCase()} IF EXISTS ${quoted(name)}`;
  return refusalIn(
    kind.startsWith('package') ? runAs(session, { settings: { sql_mode: 'ORACLE' } }, [sql]) : session.run(sql),
  );
}

/** The statements that give a routine its grants again, which DROP revokes. Seeing them takes SELECT on mysql.procs_priv. */
async function grantsOn(session: MySession, { kind, name }: ObjectRef): Promise<string[]> {
  if (kind !== 'function' && kind !== 'procedure') return [];
  const rows = await ifVisible(
    session.arrays(`SELECT user, host, CAST(proc_priv AS char) FROM mysql.procs_priv WHERE proc_priv <> ''
      AND db = database() AND routine_name = ${textLiteral(name)} AND routine_type = '${kind.toUpperCase()}'`),
  );
  return (rows ?? []).map(([user, host, privileges]) => {
    const account = `${textLiteral(String(user))}@${textLiteral(String(host))}`;
    const list = String(privileges).replace('Grant', 'GRANT OPTION');
    return `GRANT ${list} ON ${kind.toUpperCase()} ${quoted(name)} TO ${account}`;
  });
}

/** Where the server cannot replace an object in one statement, a refusal brings `previous` back. */
export async function replace(
  session: MySession,
  server: Server,
  object: DatabaseObject,
  previous?: DatabaseObject,
): Promise<string | undefined> {
  const hasOrReplace = object.kind === 'view' || (server.isMariaDb && !/^CREATE \w+\s+IF\s/i.test(object.sql));
  if (hasOrReplace) return create(session, server, object, true);
  const grants = await grantsOn(session, object);
  const undropped = await drop(session, object);
  const refusal = undropped ?? (await create(session, server, object));
  if (refusal && !undropped && previous) await create(session, server, previous);
  for (const grant of undropped ? [] : grants) await refusalIn(session.run(grant));
  return refusal;
}
