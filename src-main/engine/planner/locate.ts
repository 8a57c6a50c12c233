/** Finds the tables that rows are loaded into, where an application has made them in another letter case or schema. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { advised, remedy } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { type TableRef, tableKey, tableLabel, tableRef } from '../../../src-shared/schema.ts';
import { mirrorModes } from '../../../src-shared/transfer.ts';
import { nameList } from '../../../src-shared/wording.ts';
import type { Inventory, NameRules } from '../destination.ts';
import type { LedgerEntry } from '../ledger.ts';
import { identity } from '../names.ts';
import { listed } from '../notes.ts';
import { defaultNames, nameTables } from '../plan/names.ts';
import type { Ownership } from '../plan/ownership.ts';
import type { Chosen, Scope } from '../plan/scope.ts';
import type { OpenEnds, Planning, TablePlan } from '../plan/types.ts';

const folded = (table: TableRef): string => tableKey(table).toLowerCase();

/** The existing tables that no other source made. Those of an application are among them. */
function openTables({ tables, ledger, otherLedgers = [] }: Inventory, source: string, rules: NameRules): TableRef[] {
  const others = [...ledger, ...otherLedgers].filter((entry) => entry.source !== source && entry.claim === 'table');
  const taken = new Set(others.map(({ table }) => identity(table, rules)));
  return tables.filter((table) => !taken.has(identity(table, rules)));
}

/**
 * The destination's name for each chosen table. One for which `isLoaded` holds goes into an existing table: that of its
 * very name, or else the only one in any letter case, in its own schema or further along the login's search path.
 */
export function locateTables(
  scope: Scope,
  inventory: Inventory,
  source: string,
  rules: NameRules,
  isLoaded = ({ load }: Chosen): boolean => load.mode !== 'snapshot',
): TableRef[] {
  const wanted = nameTables(scope, rules);
  if (!scope.chosen.some(isLoaded)) return wanted;
  const existing = new Set(inventory.tables.map((table) => identity(table, rules)));
  // A table belongs to the source's table of its very name, even if that one is not chosen today.
  const spokenFor = new Set([...wanted, ...defaultNames(scope, rules).values()].map((table) => identity(table, rules)));
  const alike = new Map<string, TableRef[]>();
  for (const table of openTables(inventory, source, rules))
    if (!spokenFor.has(identity(table, rules))) alike.set(folded(table), [...(alike.get(folded(table)) ?? []), table]);

  const matchedBy = new Map<TableRef, string>();
  return scope.chosen.map((chosen, at) => {
    const table = wanted[at] as TableRef;
    if (!isLoaded(chosen) || existing.has(identity(table, rules))) return table;
    const further = table.schema === undefined && scope.toSchema === undefined ? (rules.searchPath ?? []) : [];
    const found = [table.schema, ...further].map((schema) => alike.get(folded({ ...table, schema }))).find(Boolean);
    if (!found) return table;
    const exact = found.filter(({ name }) => name === table.name);
    const [match, ...rivals] = (exact.length > 0 ? exact : found) as [TableRef, ...TableRef[]];
    const other = matchedBy.get(match);
    matchedBy.set(match, chosen.label);
    if (rivals.length === 0 && other === undefined) return tableRef(match);
    const problem =
      other === undefined
        ? `"${chosen.label}" could go into ${nameList(found.map(tableLabel))}`
        : `"${other}" and "${chosen.label}" would both go into "${tableLabel(match)}"`;
    throw new DataPortalError('usage', `${problem}. Give it the name of the table that is meant.`, {
      tables: [chosen.label],
    });
  });
}

/** Whether the rows go into a table that no run of this owner made, such as an application's. */
export function isIntoOthersTable({ merge, existing }: TablePlan, ownership: Ownership): boolean {
  return merge !== undefined && existing !== undefined && ownership.claimOn(existing) !== 'table';
}

/** The other schema in which most of these tables have a namesake that no transfer wrote. */
function likelySchema(missing: TablePlan[], strangers: TableRef[], rules: NameRules): string | undefined {
  const names = new Set(missing.map(({ target }) => target.name.toLowerCase()));
  const counts = new Map<string | undefined, number>();
  for (const { schema = rules.defaultSchema, name } of strangers)
    if (names.has(name.toLowerCase())) counts.set(schema, (counts.get(schema) ?? 0) + 1);
  for (const { target } of missing) counts.delete(target.schema ?? rules.defaultSchema);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** Says which tables a load has to create, where the user may have meant its rows for tables that are there. */
export function createdTableNotes(tables: TablePlan[], { inventory, destination }: Planning): Note[] {
  const { names } = destination.capabilities;
  const made = new Set(
    [...inventory.ledger, ...(inventory.otherLedgers ?? [])].flatMap(({ table, claim }) =>
      claim === 'table' ? identity(table, names) : [],
    ),
  );
  const strangers = inventory.tables.filter((table) => !made.has(identity(table, names)));
  const missing = tables.filter(
    ({ existing, chosen: { load } }) =>
      !existing && !mirrorModes.includes(load.mode) && (strangers.length > 0 || load.mode === 'replace-rows'),
  );
  const schema = likelySchema(missing, strangers, names);
  const fact = 'These tables are created, because the destination has none of their names to load the rows into';
  const heading =
    schema === undefined
      ? fact
      : advised`The schema "${schema}" has tables of the same names, and gets the rows only if you ${remedy('name that schema', { option: 'toSchema', value: schema })}. ${fact}`;
  return missing.map(({ target, chosen }) => listed('created', heading, `"${tableLabel(target)}"`, chosen.label));
}

/** Where a transfer's tables are, or will be. */
interface Location {
  scope: Scope;
  inventory: Inventory;
  /** As the ledger records it. */
  toSchema?: string;
}

/** Looks at the destination. A copy in the vendor's usual schema stays there, though the login's default is another. */
export async function locateCopy({ scope, destination, address }: OpenEnds): Promise<Location> {
  const { defaultSchema, usualSchema } = destination.capabilities.names;
  const inventory = await destination.inventory(scope.toSchema);
  const existing = new Set(inventory.tables.map(tableKey));
  const isCopy = (entry: LedgerEntry): boolean => entry.source === address && existing.has(tableKey(entry.table));
  const staysInUsual =
    scope.toSchema === undefined &&
    !inventory.ledger.some(isCopy) &&
    inventory.otherLedgers?.some((entry) => entry.toSchema === usualSchema && isCopy(entry));
  if (!staysInUsual)
    return { scope, inventory, toSchema: scope.toSchema === defaultSchema ? undefined : scope.toSchema };

  const moving = remedy('name that schema', { option: 'toSchema', value: defaultSchema });
  const note = advised`The copy stays in "${usualSchema ?? ''}", where an earlier run made it. For one in the login's "${defaultSchema ?? ''}", ${moving}.`;
  return {
    scope: { ...scope, homeSchema: usualSchema, notes: [...scope.notes, { kind: 'caution', ...note }] },
    inventory: await destination.inventory(usualSchema),
    toSchema: usualSchema,
  };
}
