import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameName } from '../../../../src-shared/names.ts';
import { counted, nameList } from '../../../../src-shared/wording.ts';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { type Grid, badFile } from '../../kit/tabular/grid.ts';
import { type StatedTable, statedSurvey } from '../../kit/tabular/stated.ts';
import { type Declare, type Survey, type SurveyedColumn, survey } from '../../kit/tabular/survey.ts';
import { typedBlocks } from '../../kit/tabular/values.ts';
import { CsvGrid } from '../csv/grid.ts';
import { JSON_ENDINGS, JsonFile } from '../json/file.ts';
import { jsonTable } from '../json/table.ts';
import type { FeedSettings } from './fields.ts';
import type { Field } from './layout.ts';

export function isWorkbook({ name }: PinnedFile): boolean {
  return /\.xls[xm]?$/i.test(name);
}

/** A workbook's sheets that the feed loads. */
function chosenSheets<Sheet>({ name }: PinnedFile, sheets: Map<string, Sheet>, { sheet }: FeedSettings): Sheet[] {
  const chosen = [...sheets].flatMap(([each, found]) => (sameName(each, sheet ?? each) ? [found] : []));
  if (chosen.length > 0) return chosen;
  const has = nameList([...sheets.keys()]);
  throw badFile(`${name} ${sheets.size === 0 ? 'is empty' : `has no sheet "${sheet}", only ${has}`}.`);
}

/** A file's ending says its format. Any other file is CSV. */
async function tablesOf(
  file: PinnedFile,
  settings: FeedSettings,
  signal: AbortSignal,
  declare?: Declare,
): Promise<(Grid | StatedTable)[]> {
  if (/\.parq(uet)?$/i.test(file.name)) return [(await import('../parquet/reading.ts')).parquetTable(file, signal)];
  const [, ending] = JSON_ENDINGS.exec(file.name) ?? [];
  if (ending !== undefined) {
    const json = new JsonFile(file, ending.toLowerCase() === 'json' ? 'array' : 'lines', settings, signal);
    return [await jsonTable(json, undefined, (name) => declare?.(name)?.type.kind === 'json')];
  }
  if (!isWorkbook(file)) return [new CsvGrid(file, settings, signal)];
  const { ownSheets, ownTable } = await import('../excel/own-book.ts');
  const own = await ownSheets(file, signal);
  if (own)
    return chosenSheets(file, new Map(own.map((sheet) => [sheet.name, ownTable(file, sheet, signal)])), settings);
  return chosenSheets(file, await (await import('../excel/sheets.ts')).sheetGrids(file, settings, signal), settings);
}

/** A file's tables, each as a reading of all its rows finds it. One that is empty has no survey. */
export async function* surveysOf(
  file: PinnedFile,
  settings: FeedSettings,
  signal: AbortSignal,
  declare?: Declare,
): AsyncGenerator<{ label: string; table?: Survey; isOneOfSeveral: boolean }> {
  const tables = await tablesOf(file, settings, signal, declare);
  for (const each of tables) {
    const table = 'blocks' in each ? await survey(each, settings, declare) : statedSurvey(each, settings, declare);
    // A JSON file without records fits any schema, and shows none.
    const isEmpty = table?.columns.length === 0 && table.stated && (!declare || table.rows > 0);
    yield { label: each.label, table: isEmpty ? undefined : table, isOneOfSeveral: tables.length > 1 };
  }
}

/** A table of a file, with its column for each of the feed's fields. */
export interface Fitted {
  table: Survey;
  columns: (SurveyedColumn | undefined)[];
}

async function differences({ table, columns }: Fitted, fields: Field[]): Promise<string[]> {
  // A column without a name or values is not there to be found.
  const mayLack = ({ name, required }: Field): boolean =>
    table.stated?.omitsEmptyColumns ? !required || table.rows === 0 : !required && /^column\d+$/.test(name);
  const missing = fields.filter((field, at) => !columns[at] && !mayLack(field));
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
  const declare: Declare = (name) => fields.find((field) => sameName(field.name, name));
  for await (const { label, table, isOneOfSeveral } of surveysOf(file, settings, signal, declare)) {
    if (!table) throw badFile(`${label} is empty.`);
    const fitted = {
      table,
      columns: fields.map(({ name }) => table.columns.find((each) => sameName(each.name, name))),
    };
    const found = await differences(fitted, fields);
    if (found.length > 0) {
      const advice = isOneOfSeveral ? ' The setting sheet chooses one sheet.' : '';
      throw new DataPortalError('mismatch', `${label} does not fit the schema: ${found.join('; ')}.${advice}`);
    }
    all.push(fitted);
  }
  return all;
}
