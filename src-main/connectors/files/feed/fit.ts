import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameName } from '../../../../src-shared/names.ts';
import { counted, nameList } from '../../../../src-shared/wording.ts';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { badFile, type Grid } from '../../kit/tabular/grid.ts';
import { type Survey, survey, type SurveyedColumn } from '../../kit/tabular/survey.ts';
import { typedBlocks } from '../../kit/tabular/values.ts';
import { csvGrid } from '../csv/grid.ts';
import type { FeedSettings } from './fields.ts';
import type { Field } from './layout.ts';

export function isWorkbook({ name }: PinnedFile): boolean {
  return /\.xls[xm]?$/i.test(name);
}

/** A CSV file's one grid, or a workbook's sheets. */
export async function gridsOf(file: PinnedFile, settings: FeedSettings, signal: AbortSignal): Promise<Grid[]> {
  if (!isWorkbook(file)) return [csvGrid(file, settings, signal)];
  const sheets = await (await import('../excel/sheets.ts')).sheetGrids(file, settings, signal);
  const chosen = [...sheets].filter(([name]) => sameName(name, settings.sheet ?? name)).map(([, grid]) => grid);
  if (chosen.length > 0) return chosen;
  const has = nameList([...sheets.keys()]);
  throw badFile(`${file.name} ${sheets.size === 0 ? 'is empty' : `has no sheet "${settings.sheet}", only ${has}`}.`);
}

/** A table of a file, with its column for each of the feed's fields. */
export interface Fitted {
  table: Survey;
  columns: (SurveyedColumn | undefined)[];
}

async function differences({ table, columns }: Fitted, fields: Field[]): Promise<string[]> {
  // A column without a name or values is not there to be found.
  const missing = fields.filter(({ name, required }, at) => !columns[at] && (required || !/^column\d+$/.test(name)));
  const extra = table.columns.filter((column) => !columns.includes(column));
  const names = (some: { name: string }[]): string => nameList(some.map(({ name }) => name));
  const found = [
    ...(missing.length > 0 ? [`it lacks ${names(missing)}`] : []),
    ...(extra.length > 0 ? [`it has ${names(extra)}, which the schema lacks`] : []),
  ];
  const doubtful = columns.flatMap((column, at) =>
    column && fields[at]?.required ? [{ ...column, required: true }] : column?.unproven ? [column] : [],
  );
  const misfits = new Map<SurveyedColumn, { first: string; count: number }>();
  const count = (column: SurveyedColumn, line: number, problem: string): void => {
    const misfit = misfits.get(column) ?? { first: `on ${table.grid.unit} ${line}, ${problem}`, count: 0 };
    misfits.set(column, { ...misfit, count: misfit.count + 1 });
  };
  if (doubtful.some(({ unproven, nulls, convert }) => unproven || nulls > 0 || convert)) {
    const blocks = typedBlocks(table, doubtful, count);
    while (!(await blocks.next()).done);
  }
  const values = [...misfits.values()].map(({ first, count }) =>
    count > 1 ? `${first} (and ${counted(count - 1, 'more value')} there)` : first,
  );
  return [...found, ...values];
}

/** Reads a file's tables by the feed's fields. If any of it does not fit, the error lists the differences. */
export async function fit(
  file: PinnedFile,
  fields: Field[],
  settings: FeedSettings,
  signal: AbortSignal,
): Promise<Fitted[]> {
  const all: Fitted[] = [];
  const grids = await gridsOf(file, settings, signal);
  for (const grid of grids) {
    const table = await survey(grid, settings, (name) => fields.find((field) => sameName(field.name, name)));
    if (!table) throw badFile(`${grid.label} is empty.`);
    const fitted = {
      table,
      columns: fields.map(({ name }) => table.columns.find((each) => sameName(each.name, name))),
    };
    const found = await differences(fitted, fields);
    if (found.length > 0) {
      const advice = grids.length > 1 ? ' The setting sheet chooses one sheet.' : '';
      throw new DataPortalError('mismatch', `${grid.label} does not fit the schema: ${found.join('; ')}.${advice}`);
    }
    all.push(fitted);
  }
  return all;
}
