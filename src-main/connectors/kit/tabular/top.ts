// Reads a file's first rows, and parts them into titles, header and data.
import { BAD_QUOTES, badFile, type Grid, MOST_COLUMNS, place, sliceBlock } from './grid.ts';
import { findHeader } from './header.ts';
import { allText, HEAD_ROWS, leftOut, quoteRow, type Row, rowsOf } from './layout.ts';
import { badQuotes } from './ragged.ts';
import type { TableSettings } from './settings.ts';
import { isRule, repeats } from './strays.ts';

const HEAD_BYTES = 4 * 1024 * 1024;

/** What a file's first rows show of its table. */
interface Top {
  /** The header's rows, and each column's cell in them. */
  header: Row[];
  cells: string[];
  /** How many of the grid's rows come before the data, and the first rows of the data. */
  skip: number;
  first: Row[];
  remarks: string[];
}

async function readHead(grid: Grid, firstLine: number): Promise<{ rows: Row[]; skip: number; broken: Set<number> }> {
  const head = { rows: [] as Row[], skip: 0, broken: new Set<number>() };
  let bytes = 0;
  for await (const block of grid.blocks()) {
    const from = block.lines.findLastIndex((line) => line < firstLine) + 1;
    const part = sliceBlock(block, from, Math.min(block.rows, from + HEAD_ROWS - head.rows.length));
    part.cells.forEach((cells, row) => {
      if (cells > MOST_COLUMNS) throw badFile(`${place(grid, part.lines[row])} has more than 16,384 cells.`);
      if (cells === BAD_QUOTES) head.broken.add(part.lines[row]!);
    });
    head.skip += from;
    head.rows.push(...rowsOf(part));
    if (head.rows.length >= HEAD_ROWS || (bytes += part.data.length) > HEAD_BYTES) break;
  }
  return head;
}

/** `isName` says which names a schema expects. Undefined if the grid is empty. */
export async function readTop(
  grid: Grid,
  settings: TableSettings,
  isName: (cell: string) => boolean,
): Promise<Top | undefined> {
  const head = await readHead(grid, Number(settings.firstLine ?? 1));
  const isDashes = (row: Row): boolean => !settings.allRows && isRule(row.cells);
  // Neither dashes nor a header that comes again say what the columns hold.
  const rows = head.rows.filter((row, at) => !isDashes(row) && !(allText(row) && repeats(row, head.rows.slice(0, at))));
  if (rows.length === 0) return undefined;
  const { start, count, names } = findHeader(grid, rows, settings, isName);
  const [top, header] = [rows[start]!, rows.slice(start, start + count)];
  if (head.broken.has(top.line)) throw badQuotes(grid, top.line);

  const titles = head.rows.slice(0, head.rows.indexOf(top));
  let end = head.rows.indexOf(header.at(-1) ?? top) + Math.min(count, 1);
  const underline = head.rows.slice(end, end + 1).filter((row) => count > 0 && isDashes(row));
  end += underline.length;
  const remarks = [
    ...leftOut(grid, titles, 'a title', 'firstLine'),
    ...leftOut(grid, underline, 'a line of dashes', 'allRows'),
  ];
  if (count === 0 && settings.header === undefined)
    remarks.push(
      `${place(grid, top.line)} (${quoteRow(top)}) holds values, so it is a row and no header. The setting header decides.`,
    );
  if (count > 1 && settings.headerRows === undefined)
    remarks.push(
      `${grid.label}: the header has two rows, ${header.map(quoteRow).join(' and ')}. The setting headerRows decides.`,
    );
  const cells = names.map((name) => grid.unwrap?.(name) ?? name);
  return { header, cells, skip: head.skip + end, first: rows.slice(start + count), remarks };
}
