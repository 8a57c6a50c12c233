/** Rows are bulk-loaded as text into a temporary table, and the server converts them on their way to the real one. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { shown } from '../../../../src-shared/wording.ts';
import type { Batch } from '../../../engine/source.ts';
import { roundsOf, sendInTurn } from '../../kit/sql/rounds.ts';
import { type Carrier, carrierOf, declareColumns, encodeBatch } from './bulk.ts';
import { checkedType, collateSql, countedInsertSql } from './ddl.ts';
import { BINARY_COLLATION, quoted } from './dialect.ts';
import { takeEncoded } from './internals.ts';
import type { MsSession } from './session.ts';
import { SHORT_BYTES, baseName, declaredLength } from './types.ts';

const HOLDING = '#dataportal_rows';
/** What one round holds in memory, and in tempdb. */
const ROUND_BYTES = 8 * 1024 * 1024;

function carrierSql({ type, isLong }: Carrier): string {
  if (type === 'float') return type;
  return `${type}(${isLong ? 'max' : type === 'nvarchar' ? SHORT_BYTES / 2 : SHORT_BYTES})`;
}

/** Text and bytes are assigned as they are, since a CAST would cut a long value short in silence. */
function converted({ native, type, opaque }: Column, value: string): string {
  const base = baseName(native);
  if (base === 'xml') return `CONVERT(xml, ${value}, 1)`;
  if (base === 'sql_variant') return `IIF(DATALENGTH(${value}) > 8000, NULL, CAST(${value} AS nvarchar(4000)))`;
  // Text becomes the native json only by a CAST.
  if (!opaque && base !== 'json' && ['text', 'json', 'binary'].includes(type.kind)) return value;
  return `CAST(${/^(small)?datetime$/.test(base) ? `CAST(${value} AS datetime2)` : value} AS ${checkedType(native)})`;
}

/** A condition for the values that a column would take and change, with no error. */
function changed(column: Column, value: string): string | undefined {
  const base = baseName(column.native);
  if (base === 'sql_variant') return `DATALENGTH(${value}) > 8000`;
  if (/^(small)?datetime$/.test(base)) {
    const stored = `CONVERT(nvarchar(27), ${converted(column, value)}, 121)`;
    return `CAST(${stored} AS datetime2) <> CAST(${value} AS datetime2)`;
  }
  if (base === 'binary' && column.type.kind === 'binary') return `DATALENGTH(${value}) < ${column.type.length}`;
  if (!/^((var)?char|text)$/.test(base)) return undefined;
  const stored = `CAST(${value}${collateSql(column)} AS varchar(max))`;
  const differs = `CAST(${stored} AS nvarchar(max)) COLLATE ${BINARY_COLLATION} <> ${value} COLLATE ${BINARY_COLLATION}`;
  // Where a character takes several bytes, the spaces that no longer fit are dropped.
  const bytes = base === 'varchar' ? declaredLength(column.native) : undefined;
  return bytes === undefined ? differs : `${differs} OR (${value} LIKE N'% ' AND DATALENGTH(${stored}) > ${bytes})`;
}

export function loadSql(
  table: string,
  columns: Column[],
): { create: string; checks: [Column, string][]; insert: string } {
  const parts = columns.map((column, at) => `c${at} ${carrierSql(carrierOf(column))} NULL`);
  const values = columns.map((column, at) => converted(column, `c${at}`)).join(', ');
  const names = columns.map(({ name }) => quoted(name)).join(', ');
  const insert = `INSERT INTO ${table} WITH (TABLOCK) (${names}) SELECT ${values} FROM ${HOLDING}`;
  return {
    create: `CREATE TABLE ${HOLDING} (${parts.join(', ')})`,
    checks: columns.flatMap((column, at): [Column, string][] => {
      const [test, isBytes] = [changed(column, `c${at}`), column.type.kind === 'binary'];
      const value = isBytes ? `CONVERT(nvarchar(100), c${at}, 1)` : `c${at}`;
      return test === undefined ? [] : [[column, `SELECT TOP (1) ${value} FROM ${HOLDING} WHERE ${test}`]];
    }),
    insert: columns.some(({ counter }) => counter) ? countedInsertSql(table, insert) : insert,
  };
}

export async function loadRows(
  session: MsSession,
  table: string,
  columns: Column[],
  batches: AsyncIterable<Batch> | Batch[],
): Promise<number> {
  const carriers = columns.map(carrierOf);
  const { create, checks, insert } = loadSql(table, columns);
  const send = async (encoded: Buffer[]): Promise<number> => {
    await session.run(create);
    await session.bulk(HOLDING, (load) => {
      declareColumns(load, carriers);
      takeEncoded(load);
      return encoded.map((data) => [data]);
    });
    for (const [{ name, native }, sql] of checks) {
      const [row] = await session.rows(sql);
      if (row)
        throw new DataPortalError('value', `The ${native} column "${name}" would change ${shown(String(row[0]))}.`);
    }
    const rows = await session.send(insert);
    await session.run(`DROP TABLE ${HOLDING}`);
    return rows;
  };
  const rounds = roundsOf(batches, ROUND_BYTES, (batch) => encodeBatch(batch, carriers));
  return sendInTurn(rounds, send);
}
