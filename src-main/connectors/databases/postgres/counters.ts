import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import type { ColumnRow, SequenceRow } from './catalog-queries.ts';
import type { PgSession } from './session.ts';

export interface Counter {
  row: SequenceRow;
  next: string;
}

const PER_QUERY = 200;

/**
 * Gives sequences their next values. One that was set but not used since tells its position
 * only when it is selected from. For one that the login may not read, the column's own values have to do.
 */
export async function readCounters(
  session: PgSession,
  rows: SequenceRow[],
  columnsOf: (oid: number) => ColumnRow[],
): Promise<Counter[]> {
  const counters = rows.map((row) => ({
    row,
    next: row.last === null ? row.start : String(BigInt(row.last) + BigInt(row.step)),
  }));
  const asked = counters.flatMap((counter) => {
    const { last, readable, reference, step, table, column, tableName } = counter.row;
    if (last !== null) return [];
    if (readable) return [{ counter, sql: `SELECT last_value FROM ${reference}` }];
    const { name = '', native = '' } = columnsOf(table).find(({ number }) => number === column) ?? {};
    const sql = `SELECT ${step.startsWith('-') ? 'min' : 'max'}(${doubleQuoted(name)})::bigint + ${step} FROM ${tableName}`;
    return tableName !== null && /^(smallint|integer|bigint|numeric)/.test(native) ? [{ counter, sql }] : [];
  });
  for (const some of inGroups(asked, PER_QUERY)) {
    const [found] = await session.rows<{ next: (string | null)[] }>(
      `SELECT ARRAY[${some.map(({ sql }) => `(${sql})::text`).join(', ')}] AS next`,
    );
    some.forEach(({ counter }, index) => (counter.next = found?.next[index] ?? counter.next));
  }
  return counters;
}
