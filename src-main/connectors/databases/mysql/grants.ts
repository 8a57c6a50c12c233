/** information_schema leaves out whatever a login lacks the privilege for, so an absence there may mean nothing. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { Changes } from '../../../engine/destination.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { type TableRow, isTable } from './catalog.ts';
import { definitionOf } from './definition.ts';
import { quoted } from './dialect.ts';
import { listTriggers } from './interim.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';

/** Whether the login has a privilege, such as `TRIGGER`, on all of the database, or of the server. */
type Holds = (privilege: string, scope?: 'server') => boolean;

const GRANT = /^(GRANT|REVOKE) ([A-Z_ ,]+) ON (?:\*|`((?:[^`]|``)+)`)\.\* /;

/** In a grant, a database's name may have the wildcards of LIKE. */
function namesDatabase(pattern: string, database: string): boolean {
  const wildcards: Record<string, string> = { '%': '.*', _: '.' };
  const source = pattern
    .replaceAll('``', '`')
    .replace(/\\?[^]/g, (part) => wildcards[part] ?? part.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, '\\$&'));
  return new RegExp(`^${source}$`, 's').test(database);
}

/** Reads the lines of SHOW GRANTS, which cover the active roles too. */
export function parseGrants(lines: string[], database: string): Holds {
  const entries = lines.flatMap((line) => {
    const [, verb, list = '', pattern] = GRANT.exec(line) ?? [];
    return verb && (pattern === undefined || namesDatabase(pattern, database))
      ? { verb, list: list.split(/, ?/), pattern }
      : [];
  });
  return (privilege, scope) => {
    const verbs = entries
      .filter(({ pattern }) => !scope || pattern === undefined)
      .filter(({ list }) => list.includes(privilege) || list.includes('ALL PRIVILEGES'));
    return verbs.length > 0 && verbs.every(({ verb }) => verb === 'GRANT');
  };
}

export async function grantLines(session: MySession): Promise<string[]> {
  // A server that runs without its grant tables refuses the question, and allows everything.
  return session.texts('SHOW GRANTS').catch((error: unknown) => {
    if (session.closed || !String(error).includes('skip-grant-tables')) throw error;
    return ['GRANT ALL PRIVILEGES ON *.* '];
  });
}

export async function readGrants(session: MySession): Promise<Holds> {
  return parseGrants(await grantLines(session), String(await session.value('SELECT database()')));
}

/** Whether the login may make any account an object's definer, and so can act as any. */
export function isAdministrator(lines: string[]): boolean {
  const privileges =
    /^GRANT (?:[A-Z_ ,]+, ?)?(ALL PRIVILEGES|SUPER|SET USER|SET_USER_ID|SET_ANY_DEFINER)\b[A-Z_ ,]* ON \*\.\* /;
  return lines.some((line) => privileges.test(line));
}

/** Whether the login has no privilege on anything but one database. */
export function isConfinedTo(lines: string[], database: string): boolean {
  return lines.every((line) => {
    const pattern = /^GRANT .+? ON (?:\w+ )?`((?:[^`]|``)+)`\./.exec(line)?.[1];
    const isHarmless = !line.includes(' ON ') || line.startsWith('GRANT USAGE ON *.* ') || line.startsWith('REVOKE ');
    return pattern === undefined ? isHarmless : !pattern.includes('%') && namesDatabase(pattern, database);
  });
}

async function isShownWhole(session: MySession, row: TableRow): Promise<boolean> {
  if (isTable(row)) return (await definitionOf(session, row.name)) !== '';
  return (await unlessKind(session.rows(`SELECT * FROM ${quoted(row.name)} LIMIT 0`), 'privilege')) !== undefined;
}

/** A login with privileges on columns alone is shown neither a table's other columns nor its foreign keys. */
export async function refusePartlyHidden(session: MySession, rows: TableRow[]): Promise<void> {
  const tables: string[] = [];
  for (const row of rows) if (!(await isShownWhole(session, row))) tables.push(row.name);
  if (tables.length === 0) return;
  const message = advised`The login has privileges only on columns of ${nameList(tables)}, so other columns and keys may be hidden from it. Grant it SELECT on the whole table, or ${remedy('name the columns in a query', { option: 'query' })}.`;
  throw new DataPortalError('privilege', message, { tables });
}

/**
 * A replaced table's triggers must be copied, which takes the TRIGGER privilege. Without it MariaDB still names them.
 * MySQL does not, so there any table that exists may have some, which a load would drop or fire unnoticed.
 */
export async function requireTriggerPrivilege(
  session: MySession,
  { isMariaDb }: Server,
  changes: Changes,
): Promise<void> {
  const replaced = changes.replaced.map(({ table }) => table.name);
  const touched = isMariaDb ? replaced : [...replaced, ...changes.loaded.map(({ name }) => name)];
  if (touched.length === 0 || (await readGrants(session))('TRIGGER')) return;
  const triggered = new Set((await listTriggers(session)).map(({ table }) => table));
  const tables = touched.filter((name) => !isMariaDb || triggered.has(name));
  if (tables.length === 0) return;
  const message = `Without the TRIGGER privilege, the login cannot ${isMariaDb ? 'keep the' : 'see any'} triggers of ${nameList(tables)}, so nothing was changed. Grant it TRIGGER on the database.`;
  throw new DataPortalError('privilege', message, { tables });
}
