/** MySQL's and MariaDB's two sides of a translation. */
import type { Column, Table, TableRef } from '../../../../../src-shared/schema.ts';
import { NameSpace } from '../../../../engine/names.ts';
import type { Batch } from '../../../../engine/source.ts';
import type { SqlReader, SqlWriter } from '../../../../engine/translation/contract.ts';
import { type Expression, refuse } from '../../../../engine/translation/tree.ts';
import { type RowsOf, openReader } from '../../../kit/translation/reader.ts';
import { type IndexWriting, type RunProof, openWriter } from '../../../kit/translation/writer.ts';
import { NAME_LIMIT, dialect, mendName } from '../dialect.ts';
import type { Server } from '../server.ts';
import { typeFor } from '../types.ts';
import { grammarOf } from './grammar.ts';
import { spellingOf } from './spelling.ts';

/** `select` stands in for the word SELECT. */
type Read = (columns: Column[], rest: string, select: string, filtered?: TableRef) => AsyncIterable<Batch>;

/** As much of a text as fits any key beside a few others. */
const INDEXED_CHARACTERS = 191;

function runner({ isMariaDb }: Server, read: Read): RunProof {
  return (columns, sql, deadline, filtered) => {
    const milliseconds = Math.max(1, Math.ceil(deadline - Date.now()) + 50);
    const select = isMariaDb
      ? `SET STATEMENT max_statement_time = ${milliseconds / 1000} FOR SELECT`
      : `SELECT /*+ MAX_EXECUTION_TIME(${milliseconds}) */`;
    return read(columns, `FROM (${sql}) AS proof`, select, filtered);
  };
}

export function readerOf(server: Server, database: string, read: Read, rowsOf: RowsOf): Promise<SqlReader> {
  return openReader({
    grammar: grammarOf({ ...server, database }),
    dialect,
    rowsOf,
    nowSql: 'utc_timestamp(6)',
    // Its catalog marks a check that is NOT ENFORCED so.
    isUnenforced: ({ unvalidated }) => Boolean(unvalidated),
    run: runner(server, read),
  });
}

/** The type and the formula of a column that stands for an index's expression. Long text is unique by its digest. */
function helperFor(
  { type: { kind, scale = 20 } }: Expression,
  sql: string,
  isUnique: boolean,
): Pick<Column, 'native' | 'type'> & { sql: string } {
  if (kind === 'text' && isUnique)
    return { native: 'binary(32)', type: { kind: 'binary', length: 32 }, sql: `unhex(sha2(${sql}, 256))` };
  if (kind === 'text')
    return { ...typeFor({ kind, length: INDEXED_CHARACTERS }), sql: `left(${sql}, ${INDEXED_CHARACTERS})` };
  if (kind === 'integer') return { ...typeFor({ kind, bytes: 8 }), sql };
  if (kind === 'decimal') return { ...typeFor({ kind, precision: 65, scale: Math.min(scale, 30) }), sql };
  if (kind === 'float') return { ...typeFor({ kind, bytes: 8 }), sql };
  if (kind === 'timestamp' || kind === 'instant' || kind === 'time') return { ...typeFor({ kind, precision: 6 }), sql };
  return kind === 'boolean' || kind === 'date' || kind === 'uuid'
    ? { ...typeFor({ kind }), sql }
    : refuse(`it indexes a ${kind} value`);
}

/**
 * MariaDB indexes only columns, and neither server has partial indexes. So each expression gets an invisible virtual
 * column. A unique index's condition gets one that is NULL where it does not hold, and any other index covers all rows.
 */
function index({ name, unique, parts, where, table, write, columnOf }: IndexWriting): ReturnType<SqlWriter['index']> {
  const names = new NameSpace({ ...NAME_LIMIT, mend: mendName }, false);
  for (const column of table.columns) names.reserve(column.name);
  const helpers: Column[] = [];
  const helper = ({ native, type, sql }: ReturnType<typeof helperFor>): Column => {
    const column = {
      name: names.take(`${name}_key`),
      native,
      type,
      nullable: true,
      generatedSql: `(${sql}) VIRTUAL INVISIBLE`,
    };
    helpers.push(column);
    return column;
  };
  const columns = parts.map(({ value, descending }) => ({
    name: (columnOf(value) ?? helper(helperFor(value, write(value), unique))).name,
    descending,
  }));
  if (where && unique) {
    const applies = helper({ ...typeFor({ kind: 'integer', bytes: 1 }), sql: `CASE WHEN ${write(where)} THEN 1 END` });
    columns.push({ name: applies.name, descending: false });
  }
  return { columns, helpers };
}

/** https://dev.mysql.com/doc/refman/8.4/en/create-table-check-constraints.html */
function vetUse({ name, counter }: Column, { foreignKeys }: Table): void {
  if (counter) refuse('the destination takes no auto-increment column in a check or a formula');
  const isChanged = foreignKeys.some(
    ({ columns, onUpdate, onDelete }) =>
      columns.includes(name) && (/CASCADE|SET/.test(onUpdate) || onDelete.startsWith('SET')),
  );
  if (isChanged) refuse("the destination takes no column in a check or a formula that a foreign key's action changes");
}

export function writerOf(server: Server, read: Read, staged: (table: Table) => string): SqlWriter {
  return openWriter({
    spelling: spellingOf(server),
    vetUse,
    formula: (sql, { nullable }, isVirtual, { foreignKeys }) => {
      // MySQL stores no formula over a column whose foreign key cascades.
      const isStored = !isVirtual && (server.isMariaDb || foreignKeys.every(({ onDelete }) => onDelete !== 'CASCADE'));
      return { generatedSql: `(${sql}) ${isStored ? 'STORED' : 'VIRTUAL'}`, nullable: nullable || server.isMariaDb };
    },
    index,
    staged,
    run: runner(server, read),
  });
}
