import { TextDecoder } from '@exodus/bytes/encoding.js';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { encodeField, wholeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { plainNumber } from '../../../engine/values/numbers.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { nativeSpeller } from '../../kit/sql/spellers.ts';
import { type Decoder, decoderOf, escaped } from './decoders.ts';
import { Const, type SQLVarBase } from './internals.ts';
import { type Cell, Reply } from './reply.ts';
import type { FbSession } from './session.ts';
import { LONGEST_VARCHAR } from './types.ts';

/** Several replies are asked for at a time, so that the server never waits for the next request. */
const REPLY_BYTES = 64 * 1024;
const REPLY_ROWS = 1000;
const REPLIES_AHEAD = 6;
/** What a row sets aside for its blobs. A shorter one comes with the row, and saves three round trips. */
const INLINE_BYTES = 8000;

export interface Selection {
  columns: Column[];
  /** `FROM …` */
  rest: string;
  values?: (string | null)[];
  limit?: number;
  /** For messages. */
  label?: string;
  /** Of text whose character set is NONE. */
  encoding?: string;
}

/** How one column is selected and spelt. A long one is selected twice: as a short value, and else as a blob. */
interface Field {
  sql: string[];
  /** Absent where the value's own decoder spells it. */
  spell?: (value: unknown) => string;
  suffix?: string;
}

function legacyText(column: string, { label, encoding = 'utf-8' }: Selection): Field['spell'] {
  const decoder = new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  return (value) => {
    try {
      return encodeField(decoder.decode(value as Buffer));
    } catch (cause) {
      const message = `Table "${label}", column "${column}": its character set is NONE, and the bytes ${(value as Buffer).toString('hex', 0, 30)} are not ${encoding}. Give the text's encoding (Legacy Encoding, or ?legacyEncoding=windows-1252 in the URL).`;
      throw new DataPortalError('value', message, { cause, tables: [label ?? ''] });
    }
  };
}

function stringField({ name, type, native }: Column, selection: Selection, inline: number): Field {
  const column = doubleQuoted(name);
  const length = ('length' in type ? type.length : undefined) ?? Infinity;
  const isRaw = type.kind === 'binary' || /SET NONE$/i.test(native);
  const spell = nativeSpeller(type) ?? (isRaw ? legacyText(name, selection) : undefined);
  const short = (most: number): string =>
    `CAST(${column} AS VARCHAR(${most}) CHARACTER SET ${isRaw ? 'OCTETS' : 'UTF8'})`;
  if (length <= LONGEST_VARCHAR) {
    // The driver would cut a CHAR that has characters outside the Basic Multilingual Plane.
    return { sql: [/^VARCHAR/i.test(native) && !isRaw ? column : short(length)], spell };
  }
  const most = Math.ceil(isRaw ? inline : inline / 4);
  const blob = `CAST(${column} AS BLOB SUB_TYPE ${isRaw ? 'BINARY' : 'TEXT CHARACTER SET UTF8'})`;
  const when = (test: string, sql: string): string =>
    `CASE WHEN OCTET_LENGTH(${column}) ${test} ${most} THEN ${sql} END`;
  return { sql: [when('<=', short(most)), when('>', blob)], spell };
}

function fieldOf(column: Column, selection: Selection, inline: number): Field {
  const { name, type, native } = column;
  const sql = doubleQuoted(name);
  const asText = (value: string): string[] => [`CAST(${value} AS VARCHAR(64) CHARACTER SET ASCII)`];
  if (native.endsWith('[]')) {
    const message = `Column "${name}" of "${selection.label}" is an array, which SQL cannot read whole. Ignore the column, or select its elements in a query.`;
    throw new DataPortalError('usage', message, { tables: [selection.label ?? ''] });
  }
  switch (type.kind) {
    case 'boolean':
    case 'float':
      return { sql: [sql], spell: nativeSpeller(type) };
    case 'decimal':
      // The types of Firebird 4, with more than 18 digits.
      if ((type.precision ?? Infinity) > 19) return { sql: asText(sql), spell: (value) => plainNumber(String(value)) };
      return { sql: [sql] };
    case 'instant':
      if (!/ZONE$/i.test(native)) return { sql: [sql], suffix: '+00' };
      return { sql: asText(`${sql} AT TIME ZONE 'UTC'`), spell: (value) => String(value).replace(' UTC', '+00') };
    case 'text':
    case 'binary':
    case 'json':
      return stringField(column, selection, inline);
    default:
      return { sql: type.kind === 'uuid' ? asText(sql) : [sql] };
  }
}

function cellOf({ sql, spell, suffix }: Field, output: SQLVarBase): Cell {
  const own = spell ? undefined : output.type === Const.SQL_VARYING ? escaped : decoderOf(output);
  const decode: Decoder = own ?? ((data, out) => out.text((spell ?? String)(output.decode(data, false))));
  return {
    decode: suffix ? (data, out) => (decode(data, out), out.ascii(suffix)) : decode,
    spellBlob: sql.length > 1 ? (spell ?? ((bytes) => encodeField(bytes.toString()))) : undefined,
  };
}

async function* readChunks(session: FbSession, selection: Selection): AsyncGenerator<Buffer> {
  const { columns, rest, values, limit } = selection;
  const inline = INLINE_BYTES / Math.max(1, columns.filter(({ native }) => /^BLOB/i.test(native)).length);
  const fields = columns.map((column) => fieldOf(column, selection, inline));
  const list = fields.flatMap(({ sql }) => sql).join(', ');
  const statement = await session.start(
    `SELECT ${limit === undefined ? '' : `FIRST ${limit} `}${list} ${rest}`,
    values,
  );
  const outputs = [...statement.output];
  const cells = fields.map((field) => cellOf(field, outputs.splice(0, field.sql.length)[0] as SQLVarBase));
  const ahead: Promise<Reply>[] = [];
  try {
    for (let [replies, count, isDone] = [1, 20, false]; !isDone; replies++) {
      const wanted = ahead.length > REPLIES_AHEAD / 2 ? 0 : Math.min(replies, REPLIES_AHEAD);
      if (wanted > 1) session.wire.gather();
      while (ahead.length < wanted) {
        ahead.push(Reply.fetch(session, statement, cells, count));
        // Asking past the last row is an error, which nobody waits for.
        ahead.at(-1)?.catch(() => undefined);
      }
      const { out, blobs, rows, wireBytes, isLast } = await ahead.shift()!;
      let start = 0;
      for (const { at, id, spell } of blobs) {
        yield out.bytes.subarray(start, (start = at));
        yield Buffer.from(spell(await session.blob(id)));
      }
      yield out.bytes.subarray(start, out.size);
      if (rows > 0) count = Math.min(Math.ceil((rows * REPLY_BYTES) / wireBytes), REPLY_ROWS);
      isDone = isLast;
    }
  } finally {
    await Promise.allSettled(ahead);
    session.free(statement);
  }
}

/** Several reads can take turns on one session. */
export function readRows(session: FbSession, selection: Selection): AsyncGenerator<Batch> {
  return wholeRows(readChunks(session, selection));
}
