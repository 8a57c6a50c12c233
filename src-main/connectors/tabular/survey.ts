import { sameName } from '../../../src-shared/names.ts';
import { decodeField, linesOf, NULL_FIELD } from '../../engine/rows/codec.ts';
import { widest } from '../../engine/values/types.ts';
import { counted } from '../../engine/wording.ts';
import { conventionsOf, decide, decideDeclared, type Decision, type Declaration, declaredProfile } from './columns.ts';
import { parseDateFormats } from './date-formats.ts';
import { BAD_QUOTES, badFile, type Block, blockOf, type Grid, place, rowRange, sliceBlock } from './grid.ts';
import {
  areNotes,
  columnNames,
  findHeader,
  FOOT_ROWS,
  HEAD_ROWS,
  looksLikeValues,
  quoteRow,
  type Row,
  rowsOf,
  sparseRows,
} from './layout.ts';
import { Observer } from './observer.ts';
import { Profile, readings } from './profile.ts';
import type { TableSettings } from './settings.ts';

/** As in a spreadsheet. */
const MOST_COLUMNS = 16_384;
/** Filling in more would let a small file grow without bounds. */
const MOST_ABSENT = 100;
const HEAD_BYTES = 4 * 1024 * 1024;

export interface SurveyedColumn extends Decision {
  name: string;
  /** Its place among a row's cells. */
  position: number;
  /** How many of its cells are NULL. */
  nulls: number;
}

/** A table as one pass over all its rows has found it. */
export interface Survey {
  grid: Grid;
  columns: SurveyedColumn[];
  /** The cells of each row, which may be more than the columns. */
  width: number;
  rows: number;
  /** Sentences about what was left out, or guessed. */
  remarks: string[];
  /** The rows, spelt as in the file. */
  blocks(): AsyncIterable<Block>;
}

async function readHead(grid: Grid, firstLine: number): Promise<{ rows: Row[]; skip: number; broken: Set<number> }> {
  const head = { rows: [] as Row[], skip: 0, broken: new Set<number>() };
  let bytes = 0;
  for await (const block of grid.blocks()) {
    const from = block.lines.findLastIndex((line) => line < firstLine) + 1;
    const part = sliceBlock(block, from, Math.min(block.rows, from + HEAD_ROWS - head.rows.length));
    part.cells.forEach((cells, row) => {
      if (cells > MOST_COLUMNS) throw badFile(`${place(grid, part.lines[row])} has more than 16,384 cells.`);
      if (cells === BAD_QUOTES) head.broken.add(head.rows.length + row);
    });
    head.skip += from;
    head.rows.push(...rowsOf(part));
    if (head.rows.length >= HEAD_ROWS || (bytes += part.data.length) > HEAD_BYTES) break;
  }
  return head;
}

function badQuotes(grid: Grid, line: number | undefined): Error {
  const advice = 'Inside quotes, a quote is written twice ("")';
  return badFile(`${place(grid, line)}: text follows a closing quote, or a quote is not closed. ${advice}.`);
}

/** Gives every row `width` cells. Only empty cells past the last name may be absent, or too many. */
function squared(grid: Grid, block: Block, width: number, named: number): Block {
  if (block.cells.every((cells) => cells === width)) return block;
  const rows = linesOf(block).map((row, index) => {
    const cells = row.split('\t');
    const line = block.lines[index];
    if (block.cells[index] === BAD_QUOTES) throw badQuotes(grid, line);
    if (
      cells.length < Math.max(named, width - MOST_ABSENT) ||
      cells.slice(width).some((cell) => decodeField(cell)?.trim())
    ) {
      throw badFile(
        `${place(grid, line)} has ${counted(cells.length, 'cell')}, but the table has ${counted(cells.length < named ? named : width, 'column')}. ` +
          'Mend the row, or see the settings delimiter, firstLine and footerRows.',
      );
    }
    return Array.from({ length: width }, (_, column) => cells[column] ?? NULL_FIELD).join('\t');
  });
  return blockOf(rows, block.lines, width);
}

/** Passes on all but the last `count` rows, and returns those, one to a block. */
async function holdBack(blocks: AsyncIterable<Block>, count: number, take: (block: Block) => void): Promise<Block[]> {
  const held: Block[] = [];
  let rows = 0;
  for await (const block of blocks) {
    held.push(block);
    rows += block.rows;
    for (let first = held[0]; first && rows > count; first = held[0]) {
      const passed = Math.min(first.rows, rows - count);
      take(sliceBlock(first, 0, passed));
      held.splice(0, 1, ...(passed < first.rows ? [sliceBlock(first, passed)] : []));
      rows -= passed;
    }
  }
  return held.flatMap((block) => Array.from(block.lines, (_, row) => sliceBlock(block, row, row + 1)));
}

function leftOut(grid: Grid, rows: Row[], as: string, setting: string): string[] {
  const [first] = rows;
  if (!first) return [];
  const what = `${counted(rows.length, grid.unit)} from ${grid.unit} ${first.line} (${quoteRow(first)})`;
  return [`${grid.label}: left out ${what} as ${as}. The setting ${setting} decides.`];
}

/** Takes those of the last rows that are no notes. Says what it left out, and what it kept in doubt. */
function takeLastRows(
  grid: Grid,
  last: Block[],
  observer: Observer,
  width: number,
  take: (block: Block) => void,
): string[] {
  const rows = last.flatMap(rowsOf);
  const end = rows.length - sparseRows(rows, width);
  last.slice(0, end).forEach(take);
  const sparse = rows.slice(end);
  const { lastLine, fewest, typed } = observer;
  const notes = observer.rows > 0 && areNotes(sparse, { lastLine, width, fewest, typed }) ? sparse : [];
  if (notes.length === 0) last.slice(end).forEach(take);
  const remarks = leftOut(grid, notes, 'notes below the table', 'footerRows');

  const final = rows.at(-1 - notes.length);
  if (!final) return remarks;
  const isTotal = /^((grand )?totals?|sum|summe|gesamt):?$/i.test(final.cells.find(Boolean) ?? '');
  const isApart = lastLine > 0 && final.line > lastLine + 1 && final.filled < fewest;
  if (!isTotal && !isApart) return remarks;
  const kept = `looks like ${isTotal ? 'a total' : 'a note'} (${quoteRow(final)}) and was kept as a row`;
  return [...remarks, `${place(grid, final.line)} ${kept}. The setting footerRows leaves rows out.`];
}

/** Finds the header, the end and the types of a table, reading all of it. Undefined if the grid is empty. */
export async function survey(
  grid: Grid,
  settings: TableSettings,
  declare?: (name: string) => Declaration | undefined,
): Promise<Survey | undefined> {
  const formats = parseDateFormats(settings.dateFormats);
  const head = await readHead(grid, Number(settings.firstLine ?? 1));
  const titles = settings.header && settings.firstLine === undefined ? findHeader(head.rows) : 0;
  const top = head.rows[titles];
  if (!top) return undefined;
  if (head.broken.has(titles)) throw badQuotes(grid, top.line);
  const header = top.cells.map((cell) => (settings.header ? cell : ''));
  const names = columnNames(header);
  const [width, named] = [names.length, top.cells.findLastIndex(Boolean) + 1];
  const skip = head.skip + titles + Number(settings.header);

  const declarations = names.map((name): Declaration | undefined => {
    const own = formats.filter(({ column }) => column !== undefined && sameName(column, name));
    const given = declare?.(name);
    if (given || own.length === 0) return given;
    return { formats: own, type: own.map(({ type }) => type).reduce(widest) };
  });
  const general = formats.filter(({ column }) => column === undefined);
  const profiles = declarations.map((declared, position) => {
    const decimalMark = grid.numberColumns?.has(position) ? (settings.decimalMark ?? 'point') : undefined;
    const conventions = {
      decimalMark: decimalMark ?? declared?.decimalMark ?? settings.decimalMark,
      dateOrder: declared?.dateOrder ?? settings.dateOrder,
    };
    if (declared) return declaredProfile({ ...declared, ...conventions }, grid.unit === 'row');
    return new Profile(settings.allText ? [] : readings(conventions, general));
  });
  const observer = new Observer(profiles);
  const take = (block: Block): void => observer.observe(squared(grid, block, width, named));

  const given = settings.footerRows === undefined ? undefined : Number(settings.footerRows);
  const last = await holdBack(rowRange(grid.blocks(), skip, Infinity), given ?? FOOT_ROWS, take);
  const remarks = [...grid.remarks()];
  if (settings.firstLine === undefined)
    remarks.push(...leftOut(grid, head.rows.slice(0, titles), 'a title', 'firstLine'));
  if (given === undefined) remarks.push(...takeLastRows(grid, last, observer, named, take));
  if (settings.header && looksLikeValues(top, observer.typed)) {
    const advice = 'If the file has none, set header to false';
    remarks.push(
      `${place(grid, top.line)} looks like values (${quoteRow(top)}) and was taken as the header. ${advice}.`,
    );
  }

  const { rows, nulls } = observer;
  const conventions = conventionsOf(profiles);
  const columns = profiles.flatMap((profile, position): SurveyedColumn[] => {
    // A delimiter at the end of each line, or a sheet's empty margin, makes no column.
    if (header[position] === '' && nulls[position] === rows && (settings.header || position >= named)) return [];
    const declared = declarations[position];
    const decision = declared
      ? decideDeclared(profile, declared, conventions)
      : decide(profile, conventions, grid.unit);
    return [{ ...decision, name: names[position] ?? '', position, nulls: nulls[position] ?? 0 }];
  });
  async function* blocks(): AsyncGenerator<Block> {
    for await (const block of rowRange(grid.blocks(), skip, rows)) yield squared(grid, block, width, named);
  }
  return { grid, columns, width, rows, remarks, blocks };
}
