import { ONLY_TABLE, type Transfer } from '../../../src-shared/transfer.ts';
import { tableLabel, type TableSummary } from '../../../src-shared/schema.ts';
import { tablesMatching } from '../../../src-shared/table-patterns.ts';

/** The labels that one entry of a transfer's `tables` chooses, as the engine reads it. */
function chosenBy(pattern: string, tables: TableSummary[]): string[] {
  // Labels leave the default schema out. A pattern names it if it fits every schema, or none of the others.
  const [, schema] = /^([^.]+)\./.exec(pattern) ?? [];
  const namesDefault = schema === '*' || tablesMatching(`${schema}.*`, tables).length === 0;
  return tablesMatching(pattern, tables, namesDefault ? schema : undefined).map(tableLabel);
}

export function chosenLabels(tables: TableSummary[], choice: string[] | undefined): Set<string> {
  const labels = new Set(tables.map(tableLabel));
  return new Set((choice ?? ['*']).flatMap((entry) => (choice && labels.has(entry) ? entry : chosenBy(entry, tables))));
}

/** The labels that a transfer's `exclude` leaves out. */
export function excludedLabels(tables: TableSummary[], { exclude = [] }: Transfer): Set<string> {
  // Unlike a choice, a wildcard here covers views too.
  return chosenLabels(
    tables.map((table) => ({ ...table, kind: 'table' })),
    exclude,
  );
}

/**
 * The choice once some tables are ticked or unticked. A wildcard stays unless it covers an unticked table, and ticking
 * every table means "all", which takes in those that the source gains later.
 */
export function withTicks(
  tables: TableSummary[],
  choice: string[] | undefined,
  labels: string[],
  ticked: boolean,
): string[] | undefined {
  const changed = new Set(labels);
  const known = new Set(tables.map(tableLabel));
  const entries = choice ?? chosenBy('*', tables);
  const next = ticked
    ? [...entries, ...labels]
    : entries.flatMap((entry) => {
        const covered = known.has(entry) ? [entry] : chosenBy(entry, tables);
        return covered.some((label) => changed.has(label)) ? covered.filter((label) => !changed.has(label)) : entry;
      });
  const unique = new Set(next);
  const all = chosenBy('*', tables);
  return all.length > 0 && unique.size === all.length && all.every((label) => unique.has(label))
    ? undefined
    : [...unique];
}

/**
 * Settings by name, each under the source's own spelling. A command line may have given another letter case, and
 * for a file with one table no name at all.
 */
export function respelt<Setting>(
  settings: Record<string, Setting>,
  names: string[],
  isFile = false,
): Record<string, Setting> {
  const known = new Set(names);
  const spelling = (key: string): string => {
    const fits = (name: string): boolean => (isFile && key === ONLY_TABLE) || name.toLowerCase() === key.toLowerCase();
    const [only, ...others] = known.has(key) ? [] : names.filter(fits);
    return only === undefined || others.length > 0 || Object.hasOwn(settings, only) ? key : only;
  };
  return Object.fromEntries(Object.entries(settings).map(([key, setting]) => [spelling(key), setting]));
}
