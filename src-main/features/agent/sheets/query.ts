/** Reads the queries that Microsoft's Excel ODBC driver is asked. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameName } from '../../../../src-shared/names.ts';
import {
  BACKTICK_NAME,
  BRACKET_NAME,
  splitAtCommas,
  type Syntax,
  textOf,
  type Token,
  tokenize,
  unquoted,
} from '../../../connectors/kit/sql/lexer.ts';

const MAX_QUERY_LENGTH = 10_000;
const syntax: Syntax = { names: [BRACKET_NAME, BACKTICK_NAME] };

export interface SheetQuery {
  sheet: string;
  /** Default: all of the sheet's. */
  columns?: { name: string; as?: string }[];
  /** As `parseFilter` reads it. */
  filter?: string;
  /** A number is a position among the result's columns, from 1. */
  order?: { by: string | number; descending: boolean }[];
}

function refuse(): never {
  throw new DataPortalError(
    'usage',
    'A workbook answers only queries such as: SELECT id, [Full Name] AS name FROM [Sheet1$] WHERE id > 5 ORDER BY name DESC.',
  );
}

const isWord = (token: Token | undefined, word: string): boolean =>
  token?.kind === 'word' && sameName(token.text, word);
const isName = ({ kind }: Token): boolean => kind === 'name' || kind === 'word';
const solid = (tokens: Token[]): Token[] => tokens.filter(({ kind }) => kind !== 'space');

/** The tokens before a keyword, and those after it if it is there. */
function splitAt(tokens: Token[], keyword: string): [Token[], Token[]?] {
  const at = tokens.findIndex((token) => isWord(token, keyword));
  return at < 0 ? [tokens] : [tokens.slice(0, at), tokens.slice(at + 1)];
}

/** `name`, `name alias` or `name AS alias`. */
function aliased(tokens: Token[]): { name: string; as?: string } {
  const parts = solid(tokens);
  if (parts.length === 3 && isWord(parts[1], 'AS')) parts.splice(1, 1);
  const [name, as] = parts.map(unquoted);
  if (name === undefined || parts.length > 2 || !parts.every(isName)) refuse();
  // These would pass for a column's name, and the column for its alias.
  if (isWord(parts[0], 'DISTINCT') || isWord(parts[1], 'AS')) refuse();
  return { name, as };
}

/** Without the `table.` before columns' names. `names` are the sheet's own and its alias. */
function unqualified(tokens: Token[], names: string[]): Token[] {
  const qualifies = (at: number, token = tokens[at]): boolean =>
    token !== undefined && tokens[at + 1]?.text === '.' && names.some((name) => sameName(name, unquoted(token)));
  return tokens.filter((_, at) => !qualifies(at) && !qualifies(at - 1));
}

function orderOf(tokens: Token[]): SheetQuery['order'] {
  const [by, ...keys] = solid(tokens);
  if (!isWord(by, 'BY')) refuse();
  return splitAtCommas(keys).map(([key, direction, ...more]) => {
    const descending = isWord(direction, 'DESC');
    if (!key || !isName(key) || more.length > 0 || (direction && !descending && !isWord(direction, 'ASC'))) refuse();
    return { by: /^\d+$/.test(key.text) ? Number(key.text) : unquoted(key), descending };
  });
}

/** The driver's `[Name]` as the engine's `"Name"`. */
const requoted = (token: Token): Token =>
  token.kind === 'name' ? { ...token, text: `"${unquoted(token).replaceAll('"', '""')}"` } : token;

export function parseSheetFilter(filter: string): string {
  return textOf(tokenize(filter, syntax).map(requoted));
}

export function parseSheetQuery(sql: string): SheetQuery {
  if (sql.length > MAX_QUERY_LENGTH) refuse();
  const tokens = tokenize(sql.trim().replace(/;$/, ''), syntax).filter(({ kind }) => kind !== 'comment');
  const [before, afterSelect = []] = splitAt(tokens, 'SELECT');
  const [list, afterFrom = []] = splitAt(afterSelect, 'FROM');
  const [unordered, order] = splitAt(afterFrom, 'ORDER');
  const [from, where] = splitAt(unordered, 'WHERE');
  const { name, as = name } = aliased(from);
  // A sheet is written `[Sheet1$]`, and also `['My Sheet$']`, `` `Sheet1$` `` or `"Sheet1$"`.
  const sheet = /^'?(.+)\$'?$/s.exec(name)?.[1];
  if (sheet === undefined || textOf(before) !== '' || (where && textOf(where) === '')) refuse();
  const plain = (part: Token[]): Token[] => unqualified(part, [name, as]);
  return {
    sheet,
    columns: textOf(plain(list)) === '*' ? undefined : splitAtCommas(plain(list)).map(aliased),
    filter: where && textOf(plain(where).map(requoted)),
    order: order && orderOf(plain(order)),
  };
}
