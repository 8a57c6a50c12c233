import { DataPortalError } from '../../src-shared/errors.ts';
import type { Note } from '../../src-shared/report.ts';
import { type TableSummary, tableLabel } from '../../src-shared/schema.ts';
import { matchesTable, tablesMatching } from '../../src-shared/table-patterns.ts';
import { hasWildcard } from '../../src-shared/wildcards.ts';
import { nameList } from '../../src-shared/wording.ts';

/**
 * The tables that the patterns choose, in the source's order; without patterns, every table but the views.
 * An exact label wins; otherwise `tablesMatching` decides. A pattern that chooses nothing is an error.
 */
export function selectTables(tables: TableSummary[], patterns: string[] = [], defaultSchema?: string): TableSummary[] {
  if (patterns.length === 0) return tables.filter(({ kind }) => kind === 'table');
  const byLabel = new Map(tables.map((table) => [tableLabel(table), table]));
  const chosen = new Set(
    patterns.flatMap((pattern) => {
      const exact = byLabel.get(pattern);
      if (exact) return [exact];
      const found = tablesMatching(pattern, tables, defaultSchema);
      if (found.length > 0) return found;
      const known = tables.length > 0 ? ` It has ${nameList([...byLabel.keys()])}.` : '';
      throw new DataPortalError('not-found', `The source has no table "${pattern}".${known}`);
    }),
  );
  return tables.filter((table) => chosen.has(table));
}

/** A misspelt name must not let a table through, so it is an error. A wildcard may match nothing today, and is noted. */
export function checkExclusions(tables: TableSummary[], patterns: string[], defaultSchema?: string): Note[] {
  const idle = patterns.filter(
    (pattern) => !tables.some((table) => tableLabel(table) === pattern || matchesTable(pattern, table, defaultSchema)),
  );
  const misspelt = idle.find((pattern) => !hasWildcard(pattern));
  if (misspelt !== undefined) {
    const known = nameList(tables.map(tableLabel));
    throw new DataPortalError('not-found', `The source has no table "${misspelt}" to exclude. It has ${known}.`);
  }
  return idle.length > 0 ? [{ kind: 'caution', message: `No table is excluded by ${nameList(idle)}.` }] : [];
}
