/** Reads an .xlsx file row by row (ECMA-376, part 1, 18.2, 18.3 and 18.8), since its sheets would not fit in memory. */
import { type CellObject, SSF, utils } from '@e965/xlsx';
import { MOST_COLUMNS } from '../../kit/tabular/grid.ts';
import { type BookReader, MOST_BYTES, type SheetSink, tooLarge } from './book.ts';
import { WorkbookParts } from './parts.ts';
import { type XmlCell, takePlainRows, takePlainTexts } from './plain-xml.ts';
import { RichText, unescaped } from './texts.ts';

const MOST_UNPACKED_BYTES = 2 * 2 ** 30;

/** East Asia's and Thailand's own dates and times, which a file names by number alone (18.8.30). */
function builtInFormat(id: number): string {
  const isRegionalDate = (id >= 27 && id <= 36) || (id >= 50 && id <= 58) || (id >= 71 && id <= 81);
  return isRegionalDate
    ? 'yyyy-mm-dd'
    : ((SSF as { get_table(): Record<number, string> }).get_table()[id] ?? 'General');
}

/** The number format of each style. */
async function readFormats(parts: WorkbookParts, part?: string): Promise<string[]> {
  const [own, ids] = [new Map<number, string>(), [] as number[]];
  let list = '';
  if (part)
    await parts.read(part, {
      open(name, { numFmtId = 0, formatCode = '' }) {
        if (name === 'numFmts' || name === 'cellXfs') list = name;
        else if (name === 'numFmt' && list === 'numFmts') own.set(Number(numFmtId), formatCode);
        else if (name === 'xf' && list === 'cellXfs') ids.push(Number(numFmtId));
      },
      close(name) {
        if (name === list) list = '';
      },
    });
  return ids.map((id) => own.get(id) ?? builtInFormat(id));
}

const TEXTS_PER_PAGE = 1024;

/** The texts that cells refer to by number. They are kept as bytes, which take a fraction of the room of strings. */
async function readSharedTexts(parts: WorkbookParts, part?: string): Promise<(index: number) => string> {
  const pages: { bytes: Buffer; ends: Uint32Array }[] = [];
  const [rich, waiting] = [new RichText(), [] as string[]];
  function turnPage(): void {
    const texts = waiting.splice(0).map((text) => Buffer.from(text));
    let end = 0;
    pages.push({ bytes: Buffer.concat(texts), ends: Uint32Array.from(texts, ({ length }) => (end += length)) });
  }
  function add(text: string): void {
    if (waiting.push(text) === TEXTS_PER_PAGE) turnPage();
  }
  if (part)
    await parts.read(part, {
      open: (name) => rich.open(name),
      close(name, text) {
        if (name !== 'si') rich.close(name, text);
        else add(rich.take());
      },
      shortcut: { element: 'si', take: (xml, at) => takePlainTexts(xml, at, add) },
    });
  turnPage();
  return (index) => {
    const [page, at] = [pages[Math.floor(index / TEXTS_PER_PAGE)], index % TEXTS_PER_PAGE];
    if (page?.ends[at] === undefined) throw new Error(`The text ${index} is missing.`);
    return page.bytes.toString('utf8', page.ends[at - 1] ?? 0, page.ends[at]);
  };
}

/** From 0, of a cell such as `AB12`. */
function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) > 64; at++) column = column * 26 + (reference.charCodeAt(at) & 31);
  return column - 1;
}

interface Lookups {
  formats: string[];
  sharedText(index: number): string;
}

function cellOf({ type, style = '0', value }: XmlCell, book: Lookups): CellObject {
  if (value === undefined || (value === '' && type !== 'str' && type !== 'inlineStr')) return { t: 'z' };
  switch (type) {
    case 's':
      return { t: 's', v: book.sharedText(Number(value)) };
    case 'b':
      return { t: 'b', v: value === '1' || value === 'true' };
    case 'd':
      return { t: 's', v: value.replace(/Z$/, '').replace(/T00:00:00(\.0+)?$/, '') };
    case 'str':
    case 'inlineStr':
    case 'e':
      return { t: 's', v: value };
    default: {
      const number = Number(value);
      if (!Number.isFinite(number)) throw new Error('A number is not one.');
      return { t: 'n', v: number, z: book.formats[Number(style)] ?? 'General' };
    }
  }
}

/** Rows and cells need not say where they are, and then follow the one before. */
function readSheet(parts: WorkbookParts, part: string, book: Lookups, sink: SheetSink): Promise<void> {
  const rich = new RichText();
  let [line, column, cells] = [0, -1, [] as CellObject[]];
  let cell: XmlCell | undefined;
  function startRow(place?: string): void {
    const next = Number(place ?? line + 1);
    if (!(next > line) || !Number.isSafeInteger(next)) throw new Error(`Row ${place} is out of order.`);
    [line, column, cells] = [next, -1, []];
  }
  function addCell(found: XmlCell): void {
    column = found.place === undefined ? column + 1 : columnOf(found.place);
    if (column < 0 || column >= MOST_COLUMNS) throw new Error(`There is no cell ${found.place}.`);
    const added = (cells[column] = cellOf(found, book));
    if (found.hasFormula) added.f = '';
  }
  function addRow(place: string, all: XmlCell[]): void {
    startRow(place);
    for (const each of all) addCell(each);
    sink.addRow(line, cells);
  }
  return parts.read(part, {
    open(name, { r: place, s: style, t: type, ref: range }) {
      if (name === 'c') cell = { place, style, type, hasFormula: false };
      else if (name === 'row') startRow(place);
      else if (name === 'mergeCell' && range) sink.addMerge(utils.decode_range(range));
      else rich.open(name);
    },
    close(name, text) {
      if (name === 'row') sink.addRow(line, cells);
      else if (!cell) return;
      else if (name === 'v') cell.value ??= cell.type === 'str' ? unescaped(text) : text;
      else if (name === 'c') {
        addCell(cell);
        cell = undefined;
      } else if (name === 'f') cell.hasFormula = true;
      else if (name === 'is') cell.value = rich.take();
      else rich.close(name, text);
    },
    shortcut: { element: 'row', take: (xml, at) => takePlainRows(xml, at, addRow) },
  });
}

export const readXlsx: BookReader = (file, begin, signal) =>
  WorkbookParts.use(file.path, signal, async (parts) => {
    if (parts.bytes() > MOST_UNPACKED_BYTES) throw tooLarge(file);
    const { main, sheets, from1904 } = await parts.outline();
    const related = await parts.relationships(main);
    const [styles, texts] = ['styles', 'sharedStrings'].map(
      (wanted) => related.find(({ kind }) => kind === wanted)?.part,
    );
    if ([styles, texts].some((part) => part && parts.bytes(part) > MOST_BYTES)) throw tooLarge(file);

    const book = { formats: await readFormats(parts, styles), sharedText: await readSharedTexts(parts, texts) };
    for (const { name, id } of sheets) {
      const sheet = related.find((each) => each.id === id);
      // A module of macros is listed without a part.
      if (id && !sheet) throw new Error(`The sheet "${name}" is missing.`);
      if (sheet?.kind === 'worksheet') await readSheet(parts, sheet.part, book, begin(name, from1904));
    }
  });
