/**
 * A security policy filters rows in silence, even for dbo, and a login without VIEW DEFINITION is not shown the policy.
 * So wherever a table may have one, the rows that the login sees are counted against those that the table stores.
 * https://learn.microsoft.com/en-us/sql/relational-databases/system-catalog-views/sys-security-predicates-transact-sql
 */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import { type TableRef, tableLabel } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { Dialect } from '../../kit/sql/dialect.ts';
import { inGroups } from '../../kit/sql/rounds.ts';
import { MAY_BE_FILTERED } from './catalog-queries.ts';
import type { Catalog } from './catalog.ts';

const TABLES_PER_COUNT = 100;

export function visibleRowsSql(tables: string[]): string {
  return `SELECT ${tables.map((table) => `(SELECT CAST(COUNT_BIG(*) AS float) FROM ${table})`).join(', ')}`;
}

/** To be called outside a snapshot, since the stored counts are always the latest. */
export async function refuseFilteredTables(catalog: Catalog, dialect: Dialect, tables: TableRef[]): Promise<void> {
  const { session } = catalog;
  const ids = new Set((await session.rows(MAY_BE_FILTERED)).flat());
  const suspects = tables.filter((table) => ids.has(catalog.find(table).id));
  if (suspects.length === 0) return;
  const before = await catalog.rowCounts();
  const [visible, names] = [[] as unknown[], suspects.map((table) => dialect.table(table))];
  for (const some of inGroups(names, TABLES_PER_COUNT))
    visible.push(...(await session.rows(visibleRowsSql(some))).flat());
  const after = await catalog.rowCounts();
  const filtered = suspects.filter((table, at) => {
    const { id } = catalog.find(table);
    return Number(visible[at]) < Math.min(before.get(id) ?? 0, after.get(id) ?? 0);
  });
  if (filtered.length === 0) return;
  const labels = filtered.map(tableLabel);
  const message = advised`The login sees fewer rows of ${nameList(labels)} than are stored, as row-level security would have it. Use a login that the policy lets see them all, or ${remedy('take the visible rows with a query', { option: 'query' })}. If there is no policy, grant the login VIEW DEFINITION, which shows that.`;
  throw new DataPortalError('privilege', message, { tables: labels });
}
