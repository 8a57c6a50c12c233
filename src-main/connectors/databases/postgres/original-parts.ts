/**
 * For a copy whose ledger does not list its parts. The catalog's rows bear the ids of the transactions that wrote them,
 * so what is no younger than the swap was made by the run. The swap renamed the table's row type and wrote the ledger:
 * if those two ids differ, something has happened since, and nothing is claimed.
 */
import { type TableRef, tableKey } from '../../../../src-shared/schema.ts';
import type { Addition } from '../../../engine/destination.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import type { PgSession } from './session.ts';

const originalsSql = (ledger: string): string => `
  SELECT place::int, part.kind, part.name FROM unnest($1::regclass[]) WITH ORDINALITY list(id, place)
  JOIN pg_class c ON c.oid = id JOIN pg_type t ON t.oid = reltype AND t.xmin = (SELECT xmin FROM ${ledger} LIMIT 1), LATERAL (
    SELECT 'index', relname::text, i.xmin FROM pg_index i JOIN pg_class x ON x.oid = indexrelid WHERE indrelid = id
    UNION ALL SELECT CASE contype WHEN 'c' THEN 'check' ELSE 'foreign-key' END, conname::text, xmin FROM pg_constraint WHERE conrelid = id AND contype IN ('c', 'f')
    UNION ALL SELECT 'primary-key', (SELECT string_agg(attname, ',' ORDER BY at) FROM unnest(conkey) WITH ORDINALITY k(number, at)
      JOIN pg_attribute ON attrelid = id AND attnum = number), xmin FROM pg_constraint WHERE conrelid = id AND contype = 'p'
    UNION ALL SELECT 'not-null', attname::text, xmin FROM pg_attribute WHERE attrelid = id AND attnum > 0
    UNION ALL SELECT 'counter', attname::text, xmin FROM pg_attribute WHERE attrelid = id AND attnum > 0
    UNION ALL SELECT 'default', attname::text, d.xmin FROM pg_attrdef d JOIN pg_attribute ON attrelid = id AND attnum = adnum WHERE adrelid = id
    UNION ALL SELECT 'comment', coalesce(attname::text, ''), d.xmin FROM pg_description d LEFT JOIN pg_attribute ON attrelid = id AND attnum = objsubid
      WHERE objoid = id AND classoid = 'pg_class'::regclass
    UNION ALL SELECT 'options', '', c.xmin
  ) part(kind, name, written) WHERE age(written) >= age(t.xmin)`;

export async function originalParts(
  session: PgSession,
  dialect: Dialect,
  ledger: TableRef,
  tables: TableRef[],
): Promise<(table: TableRef) => Addition[]> {
  const names = tables.map((table) => dialect.table(table));
  const rows = await session.rows<Addition & { place: number }>(originalsSql(dialect.table(ledger)), names);
  const partsOf = groupBy(rows, ({ place }) => tableKey(tables[place - 1] as TableRef));
  return (table) => partsOf(tableKey(table));
}
