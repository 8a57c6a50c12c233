import type { TableRef, TableSummary } from './schema.ts';
import { matchesWildcard } from './wildcards.ts';

const matches = (pattern: string, name: string): boolean => matchesWildcard(pattern.toLowerCase(), name.toLowerCase());

function matchesTable(pattern: string, { schema, name }: TableRef, defaultSchema?: string): boolean {
  if ((schema === undefined || pattern.startsWith('*')) && matches(pattern, name)) return true;
  const schemaName = schema ?? defaultSchema;
  if (schemaName === undefined) return false;
  // A name may hold dots itself, so any of the pattern's dots may be the one that ends the schema.
  return [...pattern.matchAll(/\./g)].some(
    ({ index }) => matches(pattern.slice(0, index), schemaName) && matches(pattern.slice(index + 1), name),
  );
}

/**
 * The tables that a pattern matches, in any letter case. Only the part before a dot is matched against a schema's name.
 * Without such a part the pattern looks in the default schema or, if it starts with `*`, in every schema.
 * A wildcard matches no view.
 */
export function tablesMatching(pattern: string, tables: TableSummary[], defaultSchema?: string): TableSummary[] {
  const candidates = /[*?]/.test(pattern) ? tables.filter(({ kind }) => kind === 'table') : tables;
  return candidates.filter((table) => matchesTable(pattern, table, defaultSchema));
}
