import type { Table, Verbatim } from '../../../../src-shared/schema.ts';
import type { Catalog } from './catalog.ts';
import { ON_CONFLICT } from './table-sql.ts';

/**
 * The statements that made a table and its indexes. `omissions` are what its description leaves out. The table's own
 * statement carries an ON CONFLICT clause, but cannot run without another program's collations or functions.
 */
export function verbatimOf(catalog: Catalog, { name }: Table, omissions: { kind: string }[]): Verbatim[] {
  const isPortable = omissions.every(({ kind }) => kind === ON_CONFLICT);
  return catalog.partsOf(name.toLowerCase()).flatMap(({ kind, name: part, sql }): Verbatim[] => {
    if (kind === 'index' && sql) return [{ of: 'index', name: part, sql, namesTable: true }];
    if (kind !== 'table' || !sql || !isPortable) return [];
    return [{ of: 'table', sql, carries: omissions.length > 0 ? `their ${ON_CONFLICT}` : undefined }];
  });
}
