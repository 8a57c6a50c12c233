import type { Table } from '../../../../src-shared/schema.ts';
import type { MovableSequence } from '../../kit/sql/vendor.ts';
import { sequenceDefaultsSql } from './catalog-queries.ts';
import type { Catalog } from './catalog.ts';

/** The sequences in columns' defaults. An unused one's current value is its next, so that is taken to be still ahead. */
export async function sequences(catalog: Catalog, tables: Table[]): Promise<MovableSequence[]> {
  const computed = tables.filter(({ columns }) => columns.some((column) => column.default?.kind === 'expression'));
  if (computed.length === 0) return [];
  const rowsOf = await catalog.about(computed, sequenceDefaultsSql);
  return computed.flatMap((table) =>
    rowsOf(table).map(({ column, name, current, step }) => ({
      table,
      column,
      name,
      next: BigInt(current),
      step: BigInt(step),
      moveSql: (last: bigint) => `ALTER SEQUENCE ${name} RESTART WITH ${last + BigInt(step)}`,
    })),
  );
}
