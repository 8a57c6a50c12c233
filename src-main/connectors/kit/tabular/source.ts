import { DataPortalError } from '../../../../src-shared/errors.ts';
import { spellFileType } from '../../../../src-shared/file-types.ts';
import { sameName } from '../../../../src-shared/names.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { Column, Table } from '../../../../src-shared/schema.ts';
import { nameList } from '../../../../src-shared/wording.ts';
import type { Batch, Snapshot, Source } from '../../../engine/source.ts';
import { parseDateFormats } from '../../../engine/values/date-formats.ts';
import { fingerprintOf } from './files.ts';
import { type Grid, badFile } from './grid.ts';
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
export function checkFormatColumns(settings: TableSettings, tables: { columns: { name: string }[] }[]): void {
  const names = tables.flatMap(({ columns }) => columns.map(({ name }) => name));
  const stray = parseDateFormats(settings.dateFormats).find(
    ({ column }) => column !== undefined && !names.some((name) => sameName(name, column)),
  );
  if (!stray) return;
  const message = `A date format is for the column "${stray.column}", but the columns are ${nameList(names)}.`;
  throw new DataPortalError('usage', message);
}

/** One table of a file, ready to be read. */
export interface FileTable {
  columns: Column[];
  rows?: number;
  notes: Note[];
  /** All rows, with these columns in this order. */
  read(columns: string[]): AsyncIterable<Batch>;
}

export function snapshotOf(tables: Map<string, FileTable>): Snapshot {
  return {
    tables: [...tables].map(([name, { columns, rows }]) => ({ ...fileTable(name, columns), estimatedRows: rows })),
    notes: [...tables].flatMap(([table, { notes }]) => notes.map((note) => ({ ...note, table }))),
    streams: 2,
    read(request) {
      const table = tables.get(request.table.name);
      if (!table) throw new DataPortalError('not-found', `The source has no table "${request.table.name}".`);
      const wanted = [...request.columns, ...(request.conditions ?? []).map(({ column }) => column)];
      const columns = table.columns.filter(({ name }) => wanted.includes(name));
      return select(table.read(columns.map(({ name }) => name)), columns, request);
    },
  };
}

/** A source whose tables lie in files. Only those that a snapshot chooses are opened, and `check` sees them all. */
export function fileSource<Item, Opened extends FileTable>(
  path: string,
  items: Map<string, Item>,
  open: (item: Item) => Promise<Opened>,
  check?: (all: Opened[]) => void,
): Source {
  return {
    dialect: FILE_DIALECT,
    fingerprint: fingerprintOf(path),
    runsSql: false,
    list: () =>
      Promise.resolve({ tables: [...items.keys()].map((name) => ({ name, kind: 'table' })), notes: [], partial: true }),
    async snapshot({ tables }) {
      const opened = new Map<string, Opened>();
      for (const { name } of tables) {
        const item = items.get(name);
        if (!item) throw new DataPortalError('not-found', `The source has no table "${name}".`);
        opened.set(name, await open(item));
      }
      if (opened.size === items.size) check?.([...opened.values()]);
      return snapshotOf(opened);
    },
    close: () => Promise.resolve(),
  };
}

async function gridTable(grid: Grid, settings: TableSettings): Promise<FileTable> {
  const found = await survey(grid, settings);
  const from = settings.firstLine ? ` from ${grid.unit} ${settings.firstLine} on` : '';
  if (!found) throw badFile(`${grid.label} is empty${from}.`);
  const { columns, rows, changes } = found;
  return {
    columns: columns.map((column) => ({ ...fileColumn(column), untyped: column.nulls === rows || undefined })),
    rows,
    notes: [
      ...remarksOn(found).map((message): Note => ({ kind: 'caution', message })),
      ...changes.map((change): Note => ({ kind: 'values-changed', ...change })),
    ],
    read: (names) =>
      typedBlocks(
        found,
        names.map((name) => columns.find((column) => column.name === name)),
      ),
  };
}

/** A source whose tables are grids, by name. Their types come from a first pass over the chosen ones. */
export function gridSource(path: string, grids: Map<string, Grid>, settings: TableSettings): Source {
  const check = (all: FileTable[]): void => checkFormatColumns(settings, all);
  return fileSource(path, grids, (grid) => gridTable(grid, settings), check);
}
