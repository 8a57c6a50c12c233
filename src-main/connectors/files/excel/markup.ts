/** An .xls file that is really a web page with tables, or Excel 2003's XML. */
import type { CellObject } from '@e965/xlsx';
import { Parser } from 'htmlparser2';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { MOST_COLUMNS, badFile } from '../../kit/tabular/grid.ts';
import type { TextFile } from '../csv/text.ts';
import { type BookReader, MOST_BYTES, type SheetSink, stemOf, tooLarge } from './book.ts';
import { readWhole } from './xls.ts';

const BLOCKS = new Set(['br', 'p', 'div', 'li']);
const UNSEEN = new Set(['script', 'style']);

const spanOf = (given: string | undefined, most: number): number =>
  Math.min(Math.max(1, parseInt(given ?? '') || 1), most);

/** Turns one `<table>` into a sheet's rows. */
class PageTable {
  #line = 0;
  #column = 0;
  #cells: CellObject[] = [];
  /** By column: the last line that a cell from above covers. */
  readonly #covered: number[] = [];
  #cell?: { column: number; text: string };

  constructor(private readonly sink: SheetSink) {}

  open(name: string, { colspan, rowspan }: Record<string, string | undefined>): void {
    if (name === 'tr') this.#startRow();
    else if (BLOCKS.has(name) && this.#cell) this.#cell.text += '\n';
    if (name !== 'td' && name !== 'th') return;
    // A browser takes cells that stand outside any row.
    if (this.#line === 0) this.#startRow();
    while (this.#covered[this.#column]! >= this.#line) this.#column++;
    const [column, row] = [this.#column, this.#line - 1];
    const [columns, rows] = [spanOf(colspan, 1000), spanOf(rowspan, 65_534)];
    if ((this.#column += columns) > MOST_COLUMNS) throw new Error('A row has too many cells.');
    for (let at = column; at < this.#column; at++) this.#covered[at] = row + rows;
    this.sink.addMerge({ s: { r: row, c: column }, e: { r: row + rows - 1, c: this.#column - 1 } });
    this.#cell = { column, text: '' };
  }

  /** As in a browser, a run of white space is one space. */
  text(text: string): void {
    if (this.#cell) this.#cell.text += text.replace(/[ \t\r\n]+/g, ' ');
  }

  close(name: string): void {
    if (name === 'table') this.#startRow();
    if (!this.#cell || (name !== 'td' && name !== 'th')) return;
    const lines = this.#cell.text.trim().split('\n');
    this.#cells[this.#cell.column] = { t: 's', v: lines.map((line) => line.trim()).join('\n') };
    this.#cell = undefined;
  }

  #startRow(): void {
    if (this.#line > 0) this.sink.addRow(this.#line, this.#cells);
    [this.#line, this.#column, this.#cells] = [this.#line + 1, 0, []];
  }
}

/** Each table is a sheet. The first has the file's name, and later ones a number after it. */
function readPage(file: PinnedFile, page: string, begin: Parameters<BookReader>[1]): void {
  const open: PageTable[] = [];
  let [count, unseen] = [0, 0];
  const parser = new Parser({
    onopentag(name, attributes) {
      if (name === 'table') open.push(new PageTable(begin(`${stemOf(file)}${++count > 1 ? `_${count}` : ''}`, false)));
      else if (UNSEEN.has(name)) unseen++;
      else open.at(-1)?.open(name, attributes);
    },
    ontext(text) {
      if (unseen === 0) open.at(-1)?.text(text);
    },
    onclosetag(name) {
      open.at(-1)?.close(name);
      if (name === 'table') open.pop();
      else if (UNSEEN.has(name)) unseen--;
    },
  });
  parser.write(page);
  if (open.length > 0)
    throw badFile(`${file.name} is a web page that ends inside a table, so it seems to be cut short.`);
  if (count === 0) throw badFile(`${file.name} is a web page or XML without a table, not an Excel workbook.`);
}

async function wholeText(file: PinnedFile, text: TextFile): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of text.read()) {
    if ((bytes += chunk.length) > MOST_BYTES) throw tooLarge(file);
    chunks.push(chunk);
  }
  const whole = Buffer.concat(chunks);
  if (!text.isSound(whole)) throw text.unsound(file.name);
  return whole.toString().trim();
}

/** Undefined if the text is neither HTML nor XML. */
export async function markupReader(text: TextFile): Promise<BookReader | undefined> {
  for await (const chunk of text.read()) {
    if (!/^\s*<([!?]|(html|head|meta|body|style|table|div|h\d|p|(\w+:)?Workbook)[\s>])/i.test(String(chunk))) break;
    return async (file, begin) => {
      const content = await wholeText(file, text);
      if (!/^(<[?!][^>]*>\s*)*<(\w+:)?Workbook\b/.test(content)) readPage(file, content, begin);
      else if (/<\/(\w+:)?Workbook>$/.test(content)) readWhole(file, content, begin);
      else throw new Error('It is cut short.');
    };
  }
  return undefined;
}
