/** Reads and rewrites the statement that creates an object. */
import type { DatabaseObject } from '../../../../../src-shared/database-objects.ts';
import { BACKTICK_NAME, type Syntax, type Token, tokenize, unquoted } from '../../../kit/sql/lexer.ts';
import { keywordOf, solid } from '../../../kit/sql/uses.ts';
import { quoted, syntax } from '../dialect.ts';

type Code = Pick<DatabaseObject, 'sql' | 'settings'>;

const NAME = /`(?:[^`]|``)*`|"(?:[^"]|"")*"|[^\s@.(`"]+/.source;
const DEFINER = new RegExp(`^(CREATE (?:ALGORITHM=\\w+ )?)DEFINER=(${NAME})(?:@(${NAME}))? `);

const syntaxes = new Map<string, Syntax>();

/** Two of the modes decide what a double quote and a backslash mean. */
function syntaxFor(mode = ''): Syntax {
  const strings = mode.includes('NO_BACKSLASH_ESCAPES') ? [/'(?:[^']|'')*'/, /"(?:[^"]|"")*"/] : (syntax.strings ?? []);
  const known = syntaxes.get(mode) ?? {
    strings: mode.includes('ANSI_QUOTES') ? strings.slice(0, 1) : strings,
    names: [BACKTICK_NAME],
    lineComment: syntax.lineComment,
  };
  syntaxes.set(mode, known);
  return known;
}

/** Their texts add up to the SQL. A bare name may start with digits. */
export function tokensOf({ sql, settings }: Code): Token[] {
  const tokens: Token[] = [];
  for (const token of tokenize(sql, syntaxFor(settings?.sql_mode))) {
    const last = tokens.at(-1);
    if (last?.kind === 'word' && token.kind === 'word') last.text += token.text;
    else tokens.push(token);
  }
  return tokens;
}

const joined = (tokens: Token[]): string => tokens.map(({ text }) => text).join('');

/** Takes the definer out of what SHOW CREATE gives. `runsAs` is `user@host`, or `role@`. */
export function withoutDefiner(statement: string): Pick<DatabaseObject, 'sql' | 'runsAs'> {
  const [head, start, user, host = ''] = DEFINER.exec(statement) ?? [];
  if (head === undefined || user === undefined) return { sql: statement };
  const plain = (text: string): string => unquoted({ kind: /^[`"]/.test(text) ? 'name' : 'word', text });
  return { sql: `${start}${statement.slice(head.length)}`, runsAs: `${plain(user)}@${plain(host)}` };
}

export function accountSql(account: string): string {
  const at = account.lastIndexOf('@');
  return [account.slice(0, at), account.slice(at + 1)].filter(Boolean).map(quoted).join('@');
}

/** The statement to run. Without `runsAs`, the login becomes the definer. */
export function createSql({ sql, runsAs }: DatabaseObject, orReplace: boolean): string {
  const definer = runsAs === undefined ? '' : `DEFINER=${accountSql(runsAs)} `;
  return sql.replace(/^CREATE (ALGORITHM=\w+ )?/, (_, algorithm: string = '') =>
    ['CREATE ', orReplace ? 'OR REPLACE ' : '', algorithm, definer].join(''),
  );
}

/** A view's or a sequence's statement for one of another name. */
export function renamed(object: DatabaseObject, name: string): DatabaseObject {
  const head = new RegExp(`^(CREATE [^\`"]*?(?:VIEW|SEQUENCE) )(?:(?:${NAME})\\.)?(?:${NAME})`);
  return { ...object, name, sql: object.sql.replace(head, (_, start: string) => start + quoted(name)) };
}

/** An event's statement with its status DISABLE. The status is the last word before its comment or its body. */
export function disabled(event: Code): string {
  const tokens = tokensOf(event);
  const start = tokens.findIndex((token) => /^(EN|DIS)ABLE$/.test(keywordOf(token)));
  const end = tokens.findIndex((token, at) => at > start && /^(COMMENT|DO)$/.test(keywordOf(token)));
  return start < 0 || end < 0 ? event.sql : `${joined(tokens.slice(0, start))}DISABLE ${joined(tokens.slice(end))}`;
}

/** A trigger under another name or on another table. With `unless`, its body runs only where that condition is false. */
export function triggerLike(trigger: DatabaseObject, name: string, table: string, unless?: string): DatabaseObject {
  const tokens = tokensOf(trigger);
  const place = (pattern: RegExp, from = 0): number =>
    tokens.findIndex((token, at) => at >= from && pattern.test(keywordOf(token)) && tokens[at - 1]?.text !== '.');
  const timing = place(/^(BEFORE|AFTER)$/);
  const [on, row] = [place(/^ON$/, timing), place(/^ROW$/, place(/^EACH$/, timing))];
  const body = joined(tokens.slice(row + 1));
  const head = `CREATE TRIGGER ${quoted(name)} ${joined(tokens.slice(timing, on))}ON ${quoted(table)} FOR EACH ROW`;
  const sql = unless === undefined ? head + body : `${head} BEGIN IF NOT (${unless}) THEN ${body}\n; END IF; END`;
  return { ...trigger, name, table: { name: table }, sql };
}

/** Whether it puts SQL together as text and runs that. */
export function runsText(tokens: Token[]): boolean {
  return tokens.some((token) => /^(PREPARE|IMMEDIATE)$/.test(keywordOf(token)));
}

/** Its tokens, and the words inside its strings if it may run those. */
export function namesIn(code: Code): Token[] {
  const tokens = solid(tokensOf(code));
  if (!runsText(tokens)) return tokens;
  const wordsOf = ({ text }: Token): Token[] =>
    [...text.matchAll(/`([^`]+)`|[\p{L}\p{N}_$]+|\*/gu)].map(([word, name]) => ({ kind: 'word', text: name ?? word }));
  return tokens.flatMap((token) => (token.kind === 'string' ? wordsOf(token) : token));
}

const BEFORE_A_NAME =
  /^(FROM|JOIN|STRAIGHT_JOIN|INTO|UPDATE|TABLE|CALL|TRIGGER|EXISTS|TRUNCATE|NEXTVAL|LASTVAL|SETVAL)$/;

/**
 * The SQL with the name of the copy's database wherever it has that of the source's, which it would otherwise go on
 * using. Undefined if it may name that database in a way that cannot be rewritten for certain.
 */
export function retargeted(
  object: DatabaseObject,
  from: string,
  to: string,
  isCaseSensitive: boolean,
): string | undefined {
  const fold = (name: string): string => (isCaseSensitive ? name : name.toLowerCase());
  const tokens = tokensOf(object);
  const parts = solid(tokens);
  const isDatabase = (token: Token): boolean => token.kind !== 'string' && fold(unquoted(token)) === fold(from);
  const holdsName = ({ text }: Token): boolean =>
    fold(text)
      .replace(/[`"\s]/g, '')
      .includes(`${fold(from)}.`);
  const isRun = runsText(parts);
  if (tokens.some((each) => ((isRun && each.kind === 'string') || /^\/\*M?!/.test(each.text)) && holdsName(each)))
    return undefined;

  // Where a table or an alias has the database's name too, `name.x` may be a column.
  const isAlsoTable = parts.some((token, at) => isDatabase(token) && keywordOf(parts[at + 1]) !== '.');
  const known = new Set([...object.usesTables, ...object.usesObjects].map(({ name }) => name.toLowerCase()));
  // Even a reserved word is a name where a dot and a bare name follow it at once.
  const isBare = (token: Token, next: Token): boolean =>
    /^[a-z_]\w*$/i.test(to) &&
    token.kind === 'word' &&
    next.kind === 'word' &&
    tokens[tokens.indexOf(token) + 2] === next;
  for (const [at, token] of parts.entries()) {
    const next = parts[at + 2];
    if (!next || !isDatabase(token) || keywordOf(parts[at + 1]) !== '.' || /^[.@]$/.test(keywordOf(parts[at - 1])))
      continue;
    const before = parts.slice(Math.max(at - 9, 0), at).findLast((each) => keywordOf(each) !== '(');
    const isCertain =
      !isAlsoTable || /^[.(]$|^FOR$/.test(keywordOf(parts[at + 3])) || BEFORE_A_NAME.test(keywordOf(before));
    if (isCertain) token.text = isBare(token, next) ? to : quoted(to);
    else if (known.has(unquoted(next).toLowerCase())) return undefined;
  }
  return joined(tokens);
}
