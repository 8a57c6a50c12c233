/**
 * information_schema holds only the Basic Multilingual Plane. It lists any other character, and any byte that is not
 * text, as a question mark. These functions get the real thing from elsewhere.
 */
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { listed, partOf } from '../../../engine/notes.ts';
import { tokenize } from '../../kit/sql/lexer.ts';
import { readDefault } from './defaults.ts';
import { definitionOf } from './definition.ts';
import { quoted, syntax, textLiteral } from './dialect.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import { labelsOf } from './types.ts';

const asHex = (text: string): string => `hex(CONVERT(${text} USING utf8mb4))`;
const fromHex = (hex: string): string => Buffer.from(hex, 'hex').toString();

/** MariaDB lets a variable have a column's type, and take each label by its number. */
async function recoverLabels(session: MySession, table: string, column: Column): Promise<void> {
  const tokens = tokenize(column.native, syntax);
  const labels = tokens.filter(({ kind }) => kind === 'string');
  const steps = labels.map((_, at) => {
    const number = column.native.startsWith('set') ? 1n << BigInt(at) : at + 1;
    return `SET label = ${number}; SET @labels = concat(@labels, ${asHex('label')}, ',');`;
  });
  const declaration = `DECLARE label TYPE OF ${quoted(table)}.${quoted(column.name)}`;
  // Strict mode refuses labels that the collation takes for equal.
  await session.run(
    "SET @mode = @@sql_mode, sql_mode = '', @labels = ''",
    `BEGIN NOT ATOMIC ${declaration}; ${steps.join(' ')} END`,
    'SET sql_mode = @mode',
  );
  const found = String(await session.value('SELECT CAST(@labels AS CHAR)')).split(',');
  labels.forEach((label, at) => (label.text = textLiteral(fromHex(found[at] ?? ''))));
  column.native = tokens.map(({ text }) => text).join('');
}

/** MySQL shows labels only in rows. Where those listed are not the real ones, the column is copied as plain text. */
async function forgoLabels(session: MySession, table: string, column: Column): Promise<Note[]> {
  const labels = labelsOf(column.native);
  const name = quoted(column.name);
  const isLossy = `SELECT 1 FROM ${quoted(table)} WHERE ${asHex(name)} <> ${asHex(`CONVERT(${name} USING ucs2)`)} LIMIT 1`;
  if (new Set(labels).size === labels.length && (await session.rows(isLossy)).length === 0) return [];
  column.native = `varchar(${(column.type.kind === 'text' && column.type.length) || 255})`;
  const heading = 'ENUM and SET columns whose labels MySQL does not list in full are read as text';
  return [listed('type-changed', heading, partOf(table, column.name), table)];
}

async function linesOf(session: MySession, table: string): Promise<string[]> {
  return (await definitionOf(session, table)).split('\n').map((line) => line.trimStart());
}

/** The join gives a row to answer in when the table has none. For a NOT NULL column MySQL then answers NULL. */
async function recoverDefault(session: MySession, table: string, column: Column): Promise<void> {
  const [name, isBinary] = [quoted(column.name), column.type.kind === 'binary'];
  const hexOf = async (value: string): Promise<string | null | undefined> => {
    const from = `(SELECT 1) one LEFT JOIN (SELECT ${name} FROM ${quoted(table)} LIMIT 1) t ON true`;
    const sql = `SELECT HIGH_PRIORITY CAST(${isBinary ? `hex(${value})` : asHex(value)} AS CHAR) AS hex FROM ${from}`;
    return (await session.rows<{ hex: string | null }>(sql))[0]?.hex;
  };
  const shown = async (): Promise<string | null | undefined> => {
    const line = (await linesOf(session, table)).find((each) => each.startsWith(`${name} `));
    const bytes = /^[^']* DEFAULT (0x[\dA-F]+)/.exec(line?.slice(name.length) ?? '')?.[1];
    return bytes && hexOf(`CONVERT(${bytes} USING ${column.collationSql?.split('_')[0] ?? 'binary'})`);
  };
  const hex = (await hexOf(`DEFAULT(t.${name})`)) ?? (await shown());
  if (typeof hex === 'string')
    Object.assign(column, readDefault(isBinary ? `X'${hex}'` : textLiteral(fromHex(hex)), column));
}

/** SHOW CREATE TABLE has expressions in full, each on the line of its column or constraint. */
async function recoverExpressions(session: MySession, table: Table): Promise<void> {
  const lines = await linesOf(session, table.name);
  const recovered = (sql: string, ...starts: string[]): string => {
    if (!sql.includes('?')) return sql;
    const [, open = '', inner = '', close = ''] = /^(\(?)([^]*?)((?:\)(?: STORED| VIRTUAL)?)?)$/.exec(sql) ?? [];
    const pattern = inner.replace(/[$()*+./[\\\]^{|}]/g, '\\$&').replace(/\?+/g, '[?\\u{10000}-\\u{10ffff}]+');
    const line = starts.flatMap((start) => lines.filter((each) => each.startsWith(`${start} `))).join('\n');
    return open + (new RegExp(pattern, 'u').exec(line)?.[0] ?? inner) + close;
  };
  for (const column of table.columns) {
    column.generatedSql &&= recovered(column.generatedSql, quoted(column.name));
    if (column.default?.kind === 'expression') column.defaultSql &&= recovered(column.defaultSql, quoted(column.name));
  }
  for (const check of table.checks) {
    const name = quoted(check.name ?? '');
    check.sql = recovered(check.sql, `CONSTRAINT ${name}`, name);
  }
}

/** Mends a table's description in place. `expressions` are the columns whose default MySQL keeps as one. */
export async function recoverLossy(
  session: MySession,
  server: Server,
  table: Table,
  expressions: string[],
): Promise<Note[]> {
  const notes: Note[] = [];
  for (const column of table.columns) {
    const { native, type, default: fallback } = column;
    if (/^(enum|set)\(.*\?/s.test(native)) {
      if (server.isMariaDb) await recoverLabels(session, table.name, column);
      else notes.push(...(await forgoLabels(session, table.name, column)));
    }
    if (fallback?.kind !== 'value' || expressions.includes(column.name)) continue;
    // MariaDB keeps a blob's default as it was written, so one in plain ASCII is listed in full.
    if (server.isMariaDb && native.includes('blob') && /^'[ ->@-~]*'$/.test(column.defaultSql ?? '')) continue;
    if (type.kind === 'binary' || /\?|^0x/.test(fallback.value)) await recoverDefault(session, table.name, column);
  }
  const sql = [
    ...table.columns.flatMap((each) => [each.generatedSql, each.default?.kind === 'expression' ? each.defaultSql : '']),
    ...table.checks.map((check) => check.sql),
  ];
  if (sql.some((text) => text?.includes('?'))) await recoverExpressions(session, table);
  return notes;
}
