import { sameName } from '../../../../src-shared/names.ts';
import { counted, shown } from '../../../../src-shared/wording.ts';
import { widest } from '../../../engine/values/types.ts';
import { findCodes } from './codes.ts';
import {
  conventionsOf,
  decide,
  decideDeclared,
  type Decision,
  type Declaration,
  declaredProfile,
  TEXT,
} from './columns.ts';
import { type DateFormat, parseDateFormats } from '../../../engine/values/date-formats.ts';
import { takeAllBut, takeAllButNotes } from './footer.ts';
import { type Block, type Grid, ReadAgain, rowRange, withoutLines } from './grid.ts';
import { allText, columnNames } from './layout.ts';
import { Observer } from './observer.ts';
import { Profile, readings } from './profile.ts';
import { Squarer } from './ragged.ts';
import type { TableSettings } from './settings.ts';
import { Strays } from './strays.ts';
import { readTop } from './top.ts';
import { summedColumns, Totals } from './totals.ts';

export interface SurveyedColumn extends Decision {
  name: string;
  /** Its place among a row's cells. */
  position: number;
  /** How many of its cells are NULL. In a stated table, only whether any may be. */
  nulls: number;
  /** It has no values that could show its type. */
  untyped?: boolean;
  /** Gives the text that a cell stands for. Present where some cell needs it. */
  unwrap?: (text: string) => string;
}

/** A table as a reading of all its rows has found it. */
export interface Survey {
  grid: Grid;
  columns: SurveyedColumn[];
  /** The cells of each row, which may be more than the columns. */
  width: number;
  rows: number;
  /** Sentences about what was left out, or guessed. */
  remarks: string[];
  /** The values that do not arrive as the file spells them, counted. */
  changes: { count: number; message: string }[];
  /** Present where the file states its columns and their types, so that its rows are spelt as a row's are. */
  stated?: { omitsEmptyColumns?: boolean };
  /** The rows, spelt as in the file. */
  blocks(withMarks?: boolean): AsyncIterable<Block>;
}

/** That of a file which a program wrote. */
const RECORDED_LAYOUT = {
  header: true,
  headerRows: '1',
  firstLine: '1',
  footerRows: '0',
  decimalMark: 'point',
} as const;

export type Declare = (name: string) => Declaration | undefined;

/** For each column: its type, if a schema or a date format gives it. */
export function declarationsOf(names: string[], formats: DateFormat[], declare?: Declare): (Declaration | undefined)[] {
  return names.map((name) => {
    const own = formats.filter(({ column }) => column !== undefined && sameName(column, name));
    const given = declare?.(name);
    if (given || own.length === 0) return given;
    return { formats: own, type: own.map(({ type }) => type).reduce(widest) };
  });
}

/** For each column: its declaration, and a profile that tries what it can be. */
function profilesFor(
  grid: Grid,
  names: string[],
  settings: TableSettings,
  declare?: Declare,
): [(Declaration | undefined)[], Profile[]] {
  const formats = parseDateFormats(settings.dateFormats);
  const declarations = declarationsOf(names, formats, declare);
  const general = formats.filter(({ column }) => column === undefined);
  const profiles = declarations.map((declared, position) => {
    const decimalMark = grid.numberColumns?.has(position) ? (settings.decimalMark ?? 'point') : undefined;
    const conventions = {
      decimalMark: decimalMark ?? declared?.decimalMark ?? settings.decimalMark,
      dateOrder: declared?.dateOrder ?? settings.dateOrder,
    };
    if (declared) return declaredProfile({ ...declared, ...conventions }, grid.unit === 'row');
    const isText = settings.allText || grid.recordedTypes?.[position]?.kind === 'text';
    return new Profile(isText ? [] : readings(conventions, general));
  });
  return [declarations, profiles];
}

function changesIn(
  grid: Grid,
  { name, position, type }: SurveyedColumn,
  { profiles, wrapped }: Observer,
): Survey['changes'] {
  const { nullWords, nullWord = '' } = profiles[position]!;
  const changes: [number, string][] = [
    [type.kind === 'text' ? 0 : nullWords, `such as ${shown(nullWord)} became NULL`],
    [wrapped[position]!, 'lost the apostrophe or the ="…" that guarded text from a spreadsheet'],
  ];
  return changes.flatMap(([count, fate]) =>
    count === 0
      ? []
      : { count, message: `${grid.label}: in the column "${name}", ${counted(count, 'value')} ${fate}.` },
  );
}

async function surveyOnce(grid: Grid, settings: TableSettings, declare?: Declare): Promise<Survey | undefined> {
  const top = await readTop(grid, settings, (cell) => declare?.(cell) !== undefined);
  if (!top) return undefined;
  const { header, skip, first } = top;
  const names = columnNames(top.cells);
  const width = names.length;
  const lastFilled = (cells: string[]): number => cells.findLastIndex(Boolean) + 1;
  const named =
    header.length > 0
      ? lastFilled(top.cells)
      : Math.min(width, Math.max(...first.map(({ cells }) => lastFilled(cells))));

  const [declarations, profiles] = profilesFor(grid, names, settings, declare);
  const observer = new Observer(profiles, grid.unwrap);
  const squarer = new Squarer(grid, width, named, first);
  const strays = settings.allRows ? undefined : new Strays(header, width, !first.every(allText));
  const totals = settings.allRows || settings.footerRows === '0' ? undefined : new Totals();
  let [taken, lastLine] = [0, 0];
  const take = (block: Block): void => {
    taken += block.rows;
    const data = squarer.square(strays?.remove(block, true) ?? block);
    lastLine = data.lines.at(-1) ?? lastLine;
    observer.observe(totals?.withhold(data) ?? data);
  };
  async function* blocks(withMarks?: boolean): AsyncGenerator<Block> {
    for await (const block of rowRange(grid.blocks(withMarks), skip, taken)) {
      const data = squarer.square(!strays || strays.isEmpty ? block : strays.remove(block, false));
      yield totals ? withoutLines(data, totals.lines) : data;
    }
  }

  const body = (): AsyncIterable<Block> => rowRange(grid.blocks(true), skip, Infinity);
  const remarks = [...top.remarks];
  if (settings.footerRows === undefined) remarks.push(...(await takeAllButNotes(grid, body(), observer, named, take)));
  else await takeAllBut(Number(settings.footerRows), body, take);
  remarks.unshift(...grid.remarks());
  remarks.push(...squarer.finish(), ...(strays?.remarks(grid) ?? []));
  if (totals?.hasCandidates) {
    observer.observe(await totals.settle(blocks(), summedColumns(profiles)));
    remarks.push(...totals.remarks(grid, lastLine));
  }

  const conventions = conventionsOf(profiles);
  const decisions = profiles.map((profile, position) => {
    const declared = declarations[position];
    return declared ? decideDeclared(profile, declared, conventions) : decide(profile, conventions, grid.unit);
  });
  const numberColumns = settings.numberColumns?.split(',') ?? [];
  const isGiven = (position: number): boolean =>
    (declarations[position] ?? grid.recordedTypes) !== undefined ||
    numberColumns.some((name) => sameName(name.trim(), names[position]!));
  const codes = await findCodes(
    decisions.map((each, position) => (isGiven(position) ? undefined : each)),
    observer,
    blocks,
  );
  const { rows, nulls, wrapped } = observer;
  const columns = decisions.flatMap((found, position): SurveyedColumn[] => {
    // A delimiter at the end of each line, or a sheet's empty margin, makes no column.
    if (top.cells[position] === '' && nulls[position] === rows && (header.length > 0 || position >= named)) return [];
    const code = codes.get(position);
    const decision = code ? { ...TEXT, reason: `${code}. The setting numberColumns decides` } : found;
    const unwrap = wrapped[position]! > 0 ? grid.unwrap : undefined;
    return [{ ...decision, name: names[position] ?? '', position, nulls: nulls[position] ?? 0, unwrap }];
  });
  const changes = columns.flatMap((column) => changesIn(grid, column, observer));
  return { grid, columns, width, rows, remarks, changes, blocks };
}

/** Finds the header, the end and the types of a table, reading all of it. Undefined if the grid is empty. */
export async function survey(grid: Grid, given: TableSettings, declare?: Declare): Promise<Survey | undefined> {
  const settings = grid.recordedTypes ? { ...RECORDED_LAYOUT, ...given, allRows: true } : given;
  try {
    return await surveyOnce(grid, settings, declare);
  } catch (error) {
    if (error instanceof ReadAgain) return surveyOnce(grid, settings, declare);
    throw error;
  }
}
