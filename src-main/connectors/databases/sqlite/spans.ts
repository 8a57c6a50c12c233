/**
 * The fast way to read a whole table. SQLite joins a span of rows into one blob, unescaped, with two bytes that UTF-8
 * never has: one after each value, and one for NULL. A span with a long value, or with text that has those bytes after
 * all, fails to add up, and is read the plain way.
 */
import { setImmediate } from 'node:timers/promises';
import type { Database } from 'better-sqlite3';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, BYTE_ESCAPES } from '../../../engine/rows/codec.ts';
import { plainBytes, wordsOf } from '../../../engine/rows/words.ts';
import type { Batch } from '../../../engine/source.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import type { Relation } from '../../kit/sql/reading.ts';
import { translate } from './connection.ts';
import { readRows } from './reader.ts';
import { isFreeForm, joinedSql, valueSql } from './spelling.ts';

const [END, NULL] = [0xff, 0xfe];
const [TAB, NEWLINE, BACKSLASH] = [9, 10, 92];
const [FIRST_SPAN, LONGEST_SPAN] = [100, 4000];
/** Bounds a span's size, however its rows differ from those before. */
const MOST_ROW_BYTES = 4096;
const MOST_COLUMNS = 500;

const MEANINGS = BYTE_ESCAPES.map((letter, byte) => (byte === END || byte === NULL ? byte : letter));

const marker = (byte: number): string => `CAST(X'${byte.toString(16)}' AS TEXT)`;

export function hasRowid({ optionsSql = '', columns }: Table): boolean {
  return !/^USING |without\s+rowid/i.test(optionsSql) && !columns.some(({ name }) => /^_rowid_$/i.test(name));
}

export function hasSpans(db: Database, { table }: Relation): boolean {
  const isWorthIt = (table.estimatedRows ?? 0) > FIRST_SPAN && table.columns.length <= MOST_COLUMNS;
  return hasRowid(table) && isWorthIt && db.pragma('encoding', { simple: true }) === 'UTF-8';
}

function canonical(span: Buffer, columns: number, rows: number, nulls: number): Buffer | undefined {
  const out = Buffer.allocUnsafe(2 * span.length + 1);
  const [words, outWords, { length }] = [wordsOf(span), wordsOf(out), span];
  let to = 0;
  let column = 0;
  for (let at = 0; at < length; at++) {
    for (let plain = 4; plain === 4 && at + 4 < length; at += plain, to += plain) {
      const word = words.getInt32(at, true);
      outWords.setInt32(to, word, true);
      plain = plainBytes(word);
    }
    const byte = span[at] as number;
    const meaning = MEANINGS[byte] as number;
    if (meaning === 0) out[to++] = byte;
    else if (meaning !== END) {
      out[to++] = BACKSLASH;
      out[to++] = meaning === NULL ? 78 : meaning;
      if (meaning === NULL) nulls--;
    } else if (++column < columns) out[to++] = TAB;
    else {
      out[to++] = NEWLINE;
      column = 0;
      rows--;
    }
  }
  out[to++] = NEWLINE;
  return rows === 1 && column === columns - 1 && nulls === 0 ? out.subarray(0, to) : undefined;
}

function spanSql(columns: Column[], from: string): string {
  const lengths = columns.filter(isFreeForm).map(({ name }) => `ifnull(octet_length(${doubleQuoted(name)}), 0)`);
  const fields = columns.map((column) =>
    column.nullable ? `ifnull(${valueSql(column)}, ${marker(NULL)})` : valueSql(column),
  );
  // A long row becomes more marks than a row has. Stray bytes also only add marks, so the two cannot cancel out.
  const surplus = Array<string>(columns.length + 1).fill(marker(NULL));
  const line = `CASE WHEN ${lengths.join(' + ') || 0} <= ${MOST_ROW_BYTES} THEN ${joinedSql(fields, marker(END))}
    ELSE ${joinedSql(surplus, marker(END))} END`;
  const nulls = columns
    .filter(({ nullable }) => nullable)
    .map(({ name }) => `(count(*) - count(${doubleQuoted(name)}))`);
  return `SELECT CAST(group_concat(${line}, ${marker(END)}) AS BLOB), count(*), ${nulls.join(' + ') || 0}
    FROM ${from} WHERE _rowid_ BETWEEN ? AND ?`;
}

export async function* readSpans(
  db: Database,
  columns: Column[],
  from: string,
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  try {
    const rowid = (sql: string): ((...values: (bigint | number)[]) => bigint | undefined) => {
      const statement = db.prepare<unknown[], bigint | null>(sql).pluck().safeIntegers();
      return (...values) => statement.get(...values) ?? undefined;
    };
    const ahead = rowid(`SELECT _rowid_ FROM ${from} WHERE _rowid_ >= ? ORDER BY _rowid_ LIMIT 1 OFFSET ?`);
    const read = db.prepare<[bigint, bigint], [Buffer | null, number, number]>(spanSql(columns, from)).raw();
    let length = FIRST_SPAN;
    for (let first = rowid(`SELECT min(_rowid_) FROM ${from}`)(); first !== undefined; signal.throwIfAborted()) {
      const next = ahead(first, length);
      const last = (next ?? 2n ** 63n) - 1n;
      const [span, rows = 0, nulls = 0] = read.get(first, last) ?? [];
      const data = span && canonical(span, columns.length, rows, nulls);
      if (data) {
        length = Math.min(Math.ceil((rows * BATCH_BYTES) / data.length), LONGEST_SPAN);
        yield { data, rows };
      } else yield* readRows(db, columns, `FROM ${from} WHERE _rowid_ BETWEEN ${first} AND ${last}`, signal);
      first = next;
      await setImmediate();
    }
  } catch (error) {
    throw translate(error, db.name);
  }
}
