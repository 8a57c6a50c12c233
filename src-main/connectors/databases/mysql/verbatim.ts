/** What SHOW CREATE TABLE says of a table beyond its description: storage, partitions, periods and rarer attributes. */
import { toFailure } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Table, Verbatim } from '../../../../src-shared/schema.ts';
import { listed } from '../../../engine/notes.ts';
import { type Token, parenthesised, splitAtCommas, textOf, tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { keywordOf, solid } from '../../kit/sql/uses.ts';
import { syntax } from './dialect.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import { showCreate } from './show-create.ts';

/** Other engines keep their rows in memory, in another table or on another server, or cannot take every row. */
const CARRIED_ENGINES = /^(InnoDB|MyISAM|Aria)$/i;
const STRING = /'(?:[^'\\]|\\[^]|'')*'/.source;
/** A path or a tablespace belongs to the source's server. */
const PLACES = new RegExp(
  `${STRING}|\\b(?:(?:DATA|INDEX) DIRECTORY ?= ?${STRING}|TABLESPACE ?=? ?(?:\`[^\`]*\`|\\w+))`,
  'g',
);
/** The description has these. */
const DESCRIBED = new RegExp(`\\b(?:AUTO_INCREMENT=\\d+|DEFAULT CHARSET=\\w+|COLLATE=\\w+|COMMENT=${STRING})`, 'g');
const ATTRIBUTES = /\b(COMPRESSED(?: = \w+)?|INVISIBLE|WITHOUT SYSTEM VERSIONING|CHECK)\b/g;

/** What stands in a comment such as `/*!50100 …` is SQL to the server that wrote it. */
function tokensOf(statement: string): Token[] {
  return tokenize(statement, syntax).flatMap((token) =>
    token.kind === 'comment' ? tokenize(token.text.replace(/^\/\*M?!\d*|\*\/$/g, ' '), syntax) : token,
  );
}

function pieceOf(tokens: Token[]): Verbatim[] {
  const parts = solid(tokens);
  const [sql, words] = [textOf(tokens), parts.map(keywordOf).join(' ')];
  const name = parts.filter(({ kind }) => kind === 'name').map(unquoted)[0];
  if (parts[0]?.kind === 'name') {
    const attributes = words
      .replace(/\bCHECK .*/, 'CHECK')
      .match(ATTRIBUTES)
      ?.join(' ');
    const carries = attributes === 'CHECK' ? undefined : 'the attributes of their columns, such as INVISIBLE';
    return attributes ? [{ of: 'column', name, sql: attributes, carries }] : [];
  }
  if (words.startsWith('PERIOD FOR'))
    return name && !words.includes('SYSTEM_TIME') ? [{ of: 'period', name, sql, carries: 'their periods' }] : [];
  if (words.startsWith('CONSTRAINT')) return [];
  // The destination finds its own way to keep long values unique.
  const options = textOf(tokens.slice(parenthesised(tokens).end));
  const isPlain = options === '' || (options === 'USING HASH' && words.startsWith('UNIQUE'));
  if (isPlain && !words.includes('WITHOUT OVERLAPS')) return [];
  const carries = 'the options of their keys';
  return [words.startsWith('PRIMARY') ? { of: 'primary-key', sql, carries } : { of: 'index', name, sql, carries }];
}

function withoutPlaces(sql: string): string {
  return sql.replace(PLACES, (found) => (found.startsWith("'") ? found : '')).trim();
}

/** Adds a table's `verbatim`, and puts its indexes in the order of the statement. */
function readStatement(table: Table, statement: string): Note[] {
  const tokens = tokensOf(statement);
  const { inside, end } = parenthesised(tokens);
  const lines = splitAtCommas(inside);
  const keys = lines.map(solid).filter(([first]) => /^(KEY|UNIQUE|FULLTEXT|SPATIAL|VECTOR)$/.test(keywordOf(first)));
  const order = keys.map((line) => line.filter(({ kind }) => kind === 'name').map(unquoted)[0]);
  table.indexes.sort((a, b) => order.indexOf(a.name) - order.indexOf(b.name));

  const tail = tokens.slice(end);
  const at = tail.findIndex((token) => keywordOf(token) === 'PARTITION');
  const options = withoutPlaces(textOf(at < 0 ? tail : tail.slice(0, at)).replace(DESCRIBED, ''));
  const partitions = at < 0 ? '' : withoutPlaces(textOf(tail.slice(at)));
  const engine = /ENGINE=(\w+)/.exec(options)?.[1] ?? 'InnoDB';
  // The server alone writes the columns that it versions rows by, so they could not be given the source's values.
  const hasTimeColumns = lines.some((line) => textOf(line).startsWith('PERIOD FOR SYSTEM_TIME'));
  const pieces = lines.flatMap(pieceOf);
  const lost = (heading: string): Note[] => [listed('not-carried', heading, `"${table.name}"`, table.name)];
  if (hasTimeColumns || !CARRIED_ENGINES.test(engine)) {
    table.verbatim = pieces.filter(({ sql }) => !sql.includes('SYSTEM VERSIONING'));
    const which = hasTimeColumns ? 'System-versioned tables with columns for their times' : `${engine} tables`;
    return lost(`${which} arrive as plain InnoDB tables${partitions && ', without their partitions'}`);
  }
  const isPlain = options === 'ENGINE=InnoDB';
  const blocksLoads = engine !== 'InnoDB' || undefined;
  const carries = isPlain ? undefined : blocksLoads ? `the ${engine} engine` : 'their storage options';
  table.verbatim = [
    ...pieces,
    { of: 'storage', sql: options.replace(/ {2,}/g, ' '), carries, blocksLoads },
    // Each partition names the table's engine, which it takes anyway.
    ...(partitions
      ? [{ of: 'partitions' as const, sql: partitions.replace(/ ENGINE = \w+/g, ''), carries: 'their partitions' }]
      : []),
  ];
  return [];
}

/** Gives the notes on what not even this carries. */
export async function addVerbatim(session: MySession, server: Server, tables: Table[]): Promise<Note[]> {
  const shown = await showCreate(
    session,
    server,
    tables.map(({ name }) => ({ kind: 'table', name })),
  );
  return tables.flatMap((table, at) => {
    const statement = shown[at]?.['Create Table'];
    return statement ? readStatement(table, statement.toString()) : [];
  });
}

/**
 * The source's storage may be one that this server lacks, or that does not suit a column's new type. This takes pieces
 * from a refused table until an `attempt` to create it is not refused, and says what it lacks then. Undefined if none helps.
 */
export async function forgoVerbatim(
  table: Table,
  refusal: unknown,
  attempt: () => Promise<unknown>,
): Promise<Note[] | undefined> {
  const { name, verbatim } = table;
  for (const kinds of [['storage'], ['partitions'], ['storage', 'partitions', 'column', 'period', 'primary-key']]) {
    const forgone = verbatim?.filter(({ of }) => kinds.includes(of)) ?? [];
    if (forgone.length === 0) continue;
    table.verbatim = verbatim?.filter((piece) => !forgone.includes(piece));
    if (await attempt()) continue;
    const cause = toFailure(refusal).message.replace(/\.$/, '');
    const lacked = new Set(forgone.flatMap(({ carries }) => carries ?? []));
    return [...lacked].map((what) =>
      listed('not-carried', `Tables arrive without ${what}, since ${cause}`, `"${name}"`, name),
    );
  }
  table.verbatim = verbatim;
  return undefined;
}
