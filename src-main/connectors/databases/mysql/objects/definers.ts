/**
 * A view, routine, trigger or event runs with the rights of its definer. Making an administrator its definer would
 * give its author an administrator's rights, so the copy's definer is chosen with care.
 */
import { type DatabaseObject, objectLabel } from '../../../../../src-shared/database-objects.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import type { TableRef } from '../../../../../src-shared/schema.ts';
import { LEDGER_TABLE } from '../../../../engine/ledger.ts';
import { listed } from '../../../../engine/notes.ts';
import type { Fitted, RefusedObject } from '../../../../engine/objects/contract.ts';
import { withUsers } from '../../../../engine/objects/graph.ts';
import { unquoted } from '../../../kit/sql/lexer.ts';
import { keywordOf, solid } from '../../../kit/sql/uses.ts';
import { grantLines, isAdministrator, isConfinedTo, parseGrants } from '../grants.ts';
import type { MySession } from '../session.ts';
import { accountSql, runsText, tokensOf } from './text.ts';

/** The words of statements that do more than read and write rows. */
const WIDER_WORDS =
  /\b(ALTER|BACKUP|BINLOG|CHANGE|CLONE|CREATE(?! (OR REPLACE )?TEMPORARY)|DROP(?! TEMPORARY)|DUMPFILE|EXECUTE|EXPLAIN|FLUSH|GLOBAL|GRANT|INSTALL|KILL|LOAD|LOAD_FILE|OUTFILE|PERSIST\w*|PURGE|RENAME|REPLICA|RESET|RESTART|REVOKE|SET (DEFAULT )?ROLE|SET PASSWORD( FOR| = PASSWORD)|SHOW|SHUTDOWN|SLAVE|SQL_LOG_BIN|UNINSTALL|XA)\b|\bENGINE\b/;

const SECURITY = /^(CREATE ALGORITHM=\w+ SQL SECURITY )(DEFINER|INVOKER)/;
/** SHOW CREATE puts each of a routine's characteristics on a line of its own, indented, between its head and its body. */
const INVOKER_LINE = '    SQL SECURITY INVOKER\n';

function runsAsInvoker({ kind, sql }: DatabaseObject): boolean {
  if (kind === 'view') return SECURITY.exec(sql)?.[2] === 'INVOKER';
  return splitRoutine({ kind, sql })?.head.includes(INVOKER_LINE) ?? false;
}

/** A function's or a procedure's statement, cut where its SQL SECURITY line ends or would stand. */
function splitRoutine(
  routine: Pick<DatabaseObject, 'kind' | 'sql' | 'settings'>,
): { head: string; rest: string } | undefined {
  if (routine.kind !== 'function' && routine.kind !== 'procedure') return undefined;
  let [depth, end] = [0, 0];
  for (const { text } of tokensOf(routine)) {
    end += text.length;
    depth += text === '(' ? 1 : text === ')' ? -1 : 0;
    if (text === ')' && depth === 0) break;
  }
  const lines = /^.*\n(?: {4}(?:NO SQL|READS SQL DATA|MODIFIES SQL DATA|DETERMINISTIC|SQL SECURITY INVOKER)\n)*/;
  end += lines.exec(routine.sql.slice(end))?.[0].length ?? 0;
  return { head: routine.sql.slice(0, end), rest: routine.sql.slice(end) };
}

/** Undefined for a kind that cannot run with its caller's rights. */
function asInvoker(object: DatabaseObject): string | undefined {
  if (object.kind === 'view') return object.sql.replace(SECURITY, '$1INVOKER');
  const parts = splitRoutine(object);
  return parts && parts.head + INVOKER_LINE + parts.rest;
}

/** Whether its own text does no more than read and write rows of the copy. `outside` has the names of the server's other databases, and of this one's other contents. */
function staysInside(
  object: DatabaseObject,
  database: string,
  outside: Record<'databases' | 'contents', Set<string>>,
): boolean {
  const all = tokensOf(object);
  const tokens = solid(all).slice(1);
  if (runsText(tokens) || all.some(({ text }) => /^\/\*M?!/.test(text))) return false;
  if (WIDER_WORDS.test(tokens.map((token) => keywordOf(token) || '?').join(' '))) return false;
  const names = tokens.map((token) => (token.kind === 'string' ? '' : unquoted(token).toLowerCase()));
  const isRowField = (at: number): boolean => names[at - 1] === '.' && ['new', 'old'].includes(names[at - 2] ?? '');
  if (names.some((name, at) => outside.contents.has(name) && !isRowField(at))) return false;
  const local = new Set([database.toLowerCase(), 'new', 'old', ...names.filter((_, at) => names[at + 1] !== '.')]);
  const qualifiers = names.filter(
    (name, at) => names[at + 1] === '.' && names[at - 1] !== '.' && /[^\d\W]|\P{ASCII}/u.test(name),
  );
  return qualifiers.every((name) => local.has(name) && !outside.databases.has(name));
}

/** The names of the database's tables, views and routines that are no part of this copy, in lower case. */
async function othersNames(session: MySession, copied: { name: string }[]): Promise<Set<string>> {
  const rows = await session.arrays(`SELECT table_name FROM information_schema.tables WHERE table_schema = database()
    UNION ALL SELECT routine_name FROM information_schema.routines WHERE routine_schema = database()`);
  const others = new Set([LEDGER_TABLE, ...rows.flat().map((name) => String(name).toLowerCase())]);
  for (const { name } of copied) others.delete(name.toLowerCase());
  return others;
}

/** The source's definers that the copy can keep: the login itself, and accounts that have rights on the database. */
async function usableDefiners(
  session: MySession,
  accounts: Set<string>,
  database: string,
  grants: string[],
): Promise<Set<string>> {
  const usable = new Set(await session.texts('SELECT current_user()'));
  for (const account of isAdministrator(grants) ? accounts : []) {
    const lines = await session.texts(`SHOW GRANTS FOR ${accountSql(account)}`).catch(() => []);
    if (parseGrants(lines, database)('SELECT')) usable.add(account);
  }
  return usable;
}

/**
 * An object keeps its definer where that is usable. Otherwise the login takes its place if the login, or the object's
 * code, reaches nothing outside the copy. Any other runs with its caller's rights, or is left out if it cannot.
 */
export async function chooseDefiners(
  session: MySession,
  { objects, tables }: { objects: DatabaseObject[]; tables: TableRef[] },
  database: string,
): Promise<Fitted> {
  const accounts = new Set(objects.flatMap(({ runsAs }) => runsAs ?? []));
  if (accounts.size === 0) return { objects, refused: [], notes: [] };
  const grants = await grantLines(session);
  if (isConfinedTo(grants, database))
    return { objects: objects.map((object) => ({ ...object, runsAs: undefined })), refused: [], notes: [] };

  const usable = await usableDefiners(session, accounts, database, grants);
  const names = (await session.texts('SHOW DATABASES')).map((name) => name.toLowerCase());
  const databases = new Set(names.filter((name) => name !== database.toLowerCase()));
  const contents = await othersNames(session, [...tables, ...objects.filter(({ table }) => !table)]);
  const reaching = objects.filter((object) => !staysInside(object, database, { databases, contents }));
  // A package's body is what its users run.
  const packages = objects.filter(
    ({ kind, name }) => kind === 'package' && reaching.some((each) => each.name === name),
  );
  const causes = [...reaching, ...packages].map((object) => ({ object, reason: '' }));
  const wide = new Set(withUsers(causes, objects).map(({ object }) => object));

  const [notes, refused] = [[] as Note[], [] as RefusedObject[]];
  const chosen = objects.flatMap((object): DatabaseObject[] => {
    const { runsAs } = object;
    if (runsAs === undefined || usable.has(runsAs)) return [object];
    if (runsAsInvoker(object)) return [{ ...object, runsAs: undefined }];
    const cause = `the definer ${runsAs} cannot be kept in the copy`;
    const sql = wide.has(object) ? asInvoker(object) : object.sql;
    if (sql === undefined) {
      refused.push({
        object,
        reason: `${cause}, and the code would reach beyond it with the login's rights. Create that account, grant it rights on the database, and run again as an administrator`,
      });
      return [];
    }
    const heading = wide.has(object)
      ? `Running with their callers' rights, because ${cause} and they reach beyond it`
      : `Defined by the destination's login, because ${cause}`;
    notes.push(listed('caution', heading, objectLabel(object)));
    return [{ ...object, sql, runsAs: undefined }];
  });
  return { objects: chosen, refused, notes };
}
