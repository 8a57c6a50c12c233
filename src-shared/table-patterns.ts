import { type TableRef, type TableSummary, tableLabel } from './schema.ts';
import { hasWildcard, matchesWildcard } from './wildcards.ts';

/** Whether a pattern matches a name, in any letter case. */
export function matchesName(pattern: string, name: string): boolean {
  return matchesWildcard(pattern.toLowerCase(), name.toLowerCase());
}

export function matchesTable(pattern: string, { schema, name }: TableRef, defaultSchema?: string): boolean {
  if ((schema === undefined || pattern.startsWith('*')) && matchesName(pattern, name)) return true;
  const schemaName = schema ?? defaultSchema;
  if (schemaName === undefined) return false;
  // A name may hold dots itself, so any of the pattern's dots may be the one that ends the schema.
  return [...pattern.matchAll(/\./g)].some(
    ({ index }) => matchesName(pattern.slice(0, index), schemaName) && matchesName(pattern.slice(index + 1), name),
  );
}

/**
 * The tables that a pattern matches, in any letter case. Only the part before a dot is matched against a schema's name.
 * Without such a part the pattern looks in the default schema or, if it starts with `*`, in every schema.
 * A wildcard matches no view.
 */
export function tablesMatching(pattern: string, tables: TableSummary[], defaultSchema?: string): TableSummary[] {
  const candidates = hasWildcard(pattern) ? tables.filter(({ kind }) => kind === 'table') : tables;
  return candidates.filter((table) => matchesTable(pattern, table, defaultSchema));
}

/** Whether one of a transfer's `exclude` patterns leaves out a table or view. An exact label spares its namesakes. */
export function exclusion(
  patterns: string[],
  tables: TableRef[],
  defaultSchema?: string,
): (table: TableRef) => boolean {
  const labels = new Set(tables.map(tableLabel));
  return (table) =>
    patterns.some((pattern) =>
      labels.has(pattern) ? pattern === tableLabel(table) : matchesTable(pattern, table, defaultSchema),
    );
}
