import { DataPortalError } from '../../../../src-shared/errors.ts';
import { spellFileType } from '../../../../src-shared/file-types.ts';
import { sameName } from '../../../../src-shared/names.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { Snapshot, Source } from '../../../engine/source.ts';
import { parseDateFormats } from '../../../engine/values/date-formats.ts';
import { fingerprintOf } from './files.ts';
import { badFile, type Grid } from './grid.ts';
import { select } from './select.ts';
import type { TableSettings } from './settings.ts';
import { type Survey, survey } from './survey.ts';
import { typedBlocks } from './values.ts';

export const FILE_DIALECT = 'file';

export function fileColumn({ name, type }: Pick<Column, 'name' | 'type'>, nullable: boolean = true): Column {
  return { name, type, native: spellFileType(type), nullable };
}

export function fileTable(name: string, columns: Column[]): Table {
  return { name, columns, indexes: [], foreignKeys: [], checks: [] };
}

/** All that a user should know about how a table was read. */
export function remarksOn({ grid, columns, remarks }: Survey): string[] {
  const reasons = columns.flatMap(({ name, reason }) =>
    reason ? [`${grid.label}: the column "${name}" stays text, because ${reason}.`] : [],
  );
  return [...remarks, ...reasons];
}

/** A date format for a column that does not exist is a slip, which would leave the column that was meant unchecked. */
export function checkFormatColumns(settings: TableSettings, tables: Survey[]): void {
  const names = tables.flatMap(({ columns }) => columns.map(({ name }) => name));
  const stray = parseDateFormats(settings.dateFormats).find(
    ({ column }) => column !== undefined && !names.some((name) => sameName(name, column)),
  );
  if (!stray) return;
  const message = `A date format is for the column "${stray.column}", but the columns are ${nameList(names)}.`;
  throw new DataPortalError('usage', message);
}

async function snapshotOf(grids: [string, Grid][], settings: TableSettings, whole: boolean): Promise<Snapshot> {
  const surveys = new Map<string, Survey>();
  for (const [name, grid] of grids) {
    const found = await survey(grid, settings);
    if (!found)
      throw badFile(
        `${grid.label} is empty${settings.firstLine ? ` from ${grid.unit} ${settings.firstLine} on` : ''}.`,
      );
    surveys.set(name, found);
  }
  if (whole) checkFormatColumns(settings, [...surveys.values()]);
  return {
    tables: [...surveys].map(([name, { columns, rows }]) => ({
      ...fileTable(
        name,
        columns.map((column) => ({ ...fileColumn(column), untyped: column.nulls === rows || undefined })),
      ),
      estimatedRows: rows,
    })),
    notes: [...surveys].flatMap(([table, found]): Note[] => [
      ...remarksOn(found).map((message): Note => ({ kind: 'caution', message, table })),
      ...found.changes.map((change): Note => ({ kind: 'values-changed', ...change, table })),
    ]),
    streams: 2,
    read(request) {
      const table = surveys.get(request.table.name);
      if (!table) throw new DataPortalError('not-found', `The source has no table "${request.table.name}".`);
      const wanted = [...request.columns, ...(request.conditions ?? []).map(({ column }) => column)];
      const columns = table.columns.filter(({ name }) => wanted.includes(name));
      return select(typedBlocks(table, columns), columns, request);
    },
  };
}

/** A source whose tables are grids, by name. Their types come from a first pass over the chosen ones. */
export function gridSource(path: string, grids: Map<string, Grid>, settings: TableSettings): Source {
  return {
    dialect: FILE_DIALECT,
    fingerprint: fingerprintOf(path),
    runsSql: false,
    list: () =>
      Promise.resolve({ tables: [...grids.keys()].map((name) => ({ name, kind: 'table' })), notes: [], partial: true }),
    snapshot({ tables }) {
      const chosen = tables.map(({ name }): [string, Grid] => {
        const grid = grids.get(name);
        if (!grid) throw new DataPortalError('not-found', `The source has no table "${name}".`);
        return [name, grid];
      });
      return snapshotOf(chosen, settings, chosen.length === grids.size);
    },
    close: () => Promise.resolve(),
  };
}
