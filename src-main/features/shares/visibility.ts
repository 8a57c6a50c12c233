/** What a share's definition lets its reader see. Nothing here connects to anything. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { differ } from '../../../src-shared/objects.ts';
import { editsColumns, ignoredColumns, modeOf, type ShareTable, tablesOf } from '../../../src-shared/shares.ts';
import { modeOptions, type Parameter, type Transfer } from '../../../src-shared/transfer.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { connections } from '../../connectors/endpoints.ts';

/** By source table: the settings that decide which of its data a reader sees, and under which names. */
export type Settings = Map<string, string>;

/** Settings under a name that is not in `tables`. The engine still applies them to a table that the name fits. */
export function looseShapes({ tables, shapes = {} }: Transfer): Transfer['shapes'] {
  const listed = new Set(tables);
  return Object.fromEntries(Object.entries(shapes).filter(([source]) => !listed.has(source)));
}

/** A rule for a column that is not on the list changes nothing that a reader sees. */
function rulesInSight({ columns = {}, allowedColumns }: ShareTable): ShareTable['columns'] {
  const isListed = (name: string): boolean => allowedColumns?.some((each) => sameName(each, name)) ?? true;
  return Object.fromEntries(Object.entries(columns).filter(([name]) => isListed(name)));
}

/** The store keeps these texts for the tables that are loaded, so the same settings must always give the same text. */
export function settingsByTable(transfer: Transfer): Settings {
  const from = connections.address(transfer.from);
  const loose = looseShapes(transfer);
  return new Map(
    tablesOf(transfer).map((table) => {
      const { source, as, filter, allowedColumns } = table;
      const shown = { columns: rulesInSight(table) };
      const settings = [from, as, filter, editsColumns(shown) && shown.columns, loose];
      return [source, JSON.stringify(allowedColumns ? [...settings, allowedColumns] : settings)];
    }),
  );
}

/** The parameters whose defaults choose the rows of these tables. */
function fixedParameters({ parameters = [] }: Transfer, tables: ShareTable[]): Parameter[] {
  const words = new Set(tables.flatMap(({ filter = '' }) => filter.toLowerCase().match(/\w+/g) ?? []));
  return parameters.filter((parameter) => parameter.default !== undefined && words.has(parameter.name.toLowerCase()));
}

/** The period or the range that limits the rows that are loaded, if there is one. */
function boundsOf(table: ShareTable): object | undefined {
  const options = modeOptions[modeOf(table)];
  const [period, start, end] = (['period', 'start', 'end'] as const).map(
    (option) => (options.includes(option) && table.load?.[option]) || undefined,
  );
  return (period ?? start ?? end) ? { cursor: table.load?.cursor, period, start, end } : undefined;
}

/** What the table would show beyond what it shows now, if anything. */
export function widenedTable(before: ShareTable | undefined, after: ShareTable): string | undefined {
  const table = `"${after.source}"`;
  if (!before) return `the table ${table}`;
  const ignored = ignoredColumns(after);
  const columns = new Set([
    ...ignoredColumns(before).filter((name) => !ignored.includes(name)),
    ...(after.allowedColumns ?? []).filter((name) => before.allowedColumns?.includes(name) === false),
  ]);
  if (columns.size > 0) return `${nameList([...columns])} of ${table}`;
  if (before.allowedColumns && !after.allowedColumns) return `any column that ${table} has or gains`;
  const losesFilter = before.filter !== undefined && before.filter !== after.filter;
  const losesBounds = boundsOf(before) !== undefined && differ(boundsOf(before), boundsOf(after));
  return losesFilter || losesBounds ? `other rows of ${table}` : undefined;
}

function widened(before: Transfer, after: Transfer): string | undefined {
  if (after.query !== undefined && after.query !== before.query) return "a query's result";
  if (before.tables && !after.tables) return 'every table';
  const stored = new Map(tablesOf(before).map((table) => [table.source, table]));
  const tables = tablesOf(after);
  const [table] = tables.flatMap((each) => widenedTable(stored.get(each.source), each) ?? []);
  if (table !== undefined) return table;
  const loose = looseShapes(after);
  if (differ(loose, {}) && differ(loose, looseShapes(before)))
    return `what the settings for ${nameList(Object.keys(loose ?? {}))} choose`;
  const parameter = fixedParameters(before, tables).find(
    ({ name, default: value }) => after.parameters?.find((each) => sameName(each.name, name))?.default !== value,
  );
  return parameter && `the rows of another "${parameter.name}"`;
}

export function wideningError(share: string, what: string): DataPortalError {
  return new DataPortalError(
    'usage',
    `"${share}" is a share, and this would show its reader ${what}. Nothing was changed. To share more, use the Portal tab or "dataportal shares add".`,
  );
}

function rulesForAll({ exclude, toSchema, names, casts }: Transfer): Partial<Transfer> {
  return { exclude, toSchema, names, casts };
}

/** The one test of every definition that is stored or run under a share's name, but for the share's own edits. */
export function refuseWidening(share: string, before: Transfer, after: Transfer): void {
  // Elsewhere it would leave the reader with tables that nothing refreshes or removes.
  if (connections.address(after.to) !== connections.address(before.to))
    throw new DataPortalError(
      'usage',
      `"${share}" is a share, whose destination is its workspace. Give this transfer another name.`,
    );
  if (differ(rulesForAll(before), rulesForAll(after)))
    throw new DataPortalError(
      'usage',
      `"${share}" is a share, whose tables are chosen and shaped one by one. It takes no rules for a whole database.`,
    );
  const what = widened(before, after);
  if (what !== undefined) throw wideningError(share, what);
}
