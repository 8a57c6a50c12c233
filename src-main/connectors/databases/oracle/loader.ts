/** Array binds: one INSERT for each batch, with numbers and times as text. */
import oracledb, { type BindDefinition } from 'oracledb';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { type Value, decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { isMoment, momentSql, momentText } from './dialect.ts';
import type { OraSession } from './session.ts';
import { VARCHAR_BYTES, baseName } from './types.ts';

type Bound = string | number | Buffer | null;

/** How one column's values get to the server. */
interface Binding {
  type: oracledb.DbType;
  sql: (bind: string) => string;
  /** Undefined for a value that the server lacks. */
  value: (text: string) => Bound | undefined;
}

/** A bind of more bytes than the first may be a LONG to the server. One of the second size is, whatever its settings. */
const [SHORT_BYTES, LONG_BYTES] = [VARCHAR_BYTES, 32_768];

function bindingOf({ native, type }: Column): Binding {
  const base = baseName(native);
  const plain: Binding = { type: oracledb.DB_TYPE_VARCHAR, sql: (bind) => bind, value: (text) => text };
  const numeric: Binding = { ...plain, sql: (bind) => `CAST(${bind} AS NUMBER)` };
  if (type.kind === 'boolean') return { ...numeric, value: (text) => (text === 't' ? '1' : '0') };
  if (type.kind === 'integer' || type.kind === 'decimal') return numeric;
  if (type.kind === 'float')
    return {
      ...plain,
      type: type.bytes === 4 ? oracledb.DB_TYPE_BINARY_FLOAT : oracledb.DB_TYPE_BINARY_DOUBLE,
      value: Number,
    };
  if (type.kind === 'binary')
    return { ...plain, type: oracledb.DB_TYPE_RAW, value: (text) => Buffer.from(text.slice(2), 'hex') };
  if (isMoment(type.kind)) {
    const kind = base === 'DATE' ? 'date' : type.kind;
    return {
      ...plain,
      sql: (bind) => momentSql(kind, bind),
      value: (text) => momentText(kind, text),
    };
  }
  if (base === 'XMLTYPE')
    return { ...plain, type: oracledb.DB_TYPE_CLOB, sql: (bind) => `XMLPARSE(CONTENT ${bind} WELLFORMED)` };
  if (base === 'JSON') return { ...plain, type: oracledb.DB_TYPE_CLOB };
  if (base === 'NCLOB') return { ...plain, type: oracledb.DB_TYPE_NCLOB };
  return /^N(VAR)?CHAR2?$/.test(base) ? { ...plain, type: oracledb.DB_TYPE_NVARCHAR } : plain;
}

/** A database whose character set is not Unicode stores a stand-in for each character that it lacks. */
async function refuseForeignCharacters(
  session: OraSession,
  column: Column,
  values: Value[],
  known: Set<string>,
): Promise<void> {
  for (const character of new Set(values.join('').match(/[^\0-\x7f]/gu))) {
    if (known.has(character)) continue;
    const text = { type: oracledb.DB_TYPE_NVARCHAR, val: character };
    const { rows } = await session.query('SELECT TO_NCHAR(TO_CHAR(:text)) FROM dual', { text });
    if (rows[0]?.[0] !== character) {
      const message = `The ${column.native} column "${column.name}" cannot hold ${shown(character)}, which the database's character set lacks. Make it NVARCHAR2.`;
      throw new DataPortalError('value', message);
    }
    known.add(character);
  }
}

/** One column of a batch. `weight` is the size that the server reckons with, if it may take the bind for a LONG. */
function bindOf(
  column: Column,
  texts: Value[],
  isUnicode: boolean,
): Pick<Binding, 'sql'> & { name: string; values: Bound[]; definition: BindDefinition; weight: number } {
  const { type, sql, value } = bindingOf(column);
  const values = texts.map((text) => {
    const bound = text === null ? null : value(text);
    if (bound !== undefined) return bound;
    throw new DataPortalError('value', `The ${column.native} column "${column.name}" cannot hold ${shown(text)}.`);
  });
  const bind = { name: doubleQuoted(column.name), sql, values };
  const growth = new Map<oracledb.DbType, number>([
    [oracledb.DB_TYPE_RAW, 1],
    [oracledb.DB_TYPE_VARCHAR, isUnicode ? 1 : 3],
    [oracledb.DB_TYPE_NVARCHAR, 4],
  ]).get(type);
  if (!growth) return { ...bind, definition: { type }, weight: 0 };
  const maxSize = values.reduce<number>((most, each) => Math.max(most, Buffer.byteLength((each ?? '') as string)), 1);
  if (maxSize > SHORT_BYTES && /LOB|LONG/.test(baseName(column.native)))
    return { ...bind, definition: { type, maxSize: Math.max(maxSize, LONG_BYTES) }, weight: Number.MAX_VALUE };
  return { ...bind, definition: { type, maxSize }, weight: maxSize * growth > SHORT_BYTES ? maxSize * growth : 0 };
}

export async function loadRows(
  session: OraSession,
  table: string,
  columns: Column[],
  batches: AsyncIterable<Batch> | Batch[],
): Promise<number> {
  const known = new Set<string>();
  let taken = 0;
  for await (const batch of batches) {
    const rows = decodeRows(batch);
    if (rows.length === 0) continue;
    const binds = [];
    for (const [at, column] of columns.entries()) {
      const texts = rows.map((row) => row[at] ?? null);
      if (!session.isUnicode && /^(VARCHAR2?|CHAR|CLOB|LONG|XMLTYPE)$/.test(baseName(column.native)))
        await refuseForeignCharacters(session, column, texts, known);
      binds.push(bindOf(column, texts, session.isUnicode));
    }
    // The server reads a row's LONG values last, and the driver sends them last, but each measures them in its own way.
    // They agree on the order only if the statement has the longest at its end.
    const sorted = binds.toSorted((a, b) => a.weight - b.weight);
    const [names, values] = [sorted.map(({ name }) => name), sorted.map(({ sql }, at) => sql(`:${at + 1}`))];
    taken += await session.insert(
      `INSERT INTO ${table} (${names.join(', ')}) VALUES (${values.join(', ')})`,
      rows.map((_, row) => sorted.map((bind) => bind.values[row])),
      sorted.map(({ definition }) => definition),
    );
  }
  return taken;
}
