// A table as a worksheet (ECMA-376, part 1, 18.3), and back. Texts are inline, so that no row waits for a later one.
import { StringDecoder } from 'node:string_decoder';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { grouped } from '../../../../src-shared/wording.ts';
import { decodeField, encodeRows, linesOf, type Value } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import type { WrittenColumn } from '../../kit/files/format.ts';
import { escaped, unescaped } from './texts.ts';
import { HEADER_STYLE, numberCells, TEXT_STYLE } from './typed-cells.ts';

/** Below the header. */
const MOST_ROWS = 2 ** 20 - 1;

export const XML_START = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n';
export const SPREADSHEET = 'http://schemas.openxmlformats.org/spreadsheetml/2006/main';
const FROZEN_HEADER =
  '<sheetViews><sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };
const CHARACTERS = Object.fromEntries(Object.entries(ENTITIES).map(([character, entity]) => [entity, character]));

export const xmlText = (text: string): string => escaped(text).replace(/[&<>"]/g, (character) => ENTITIES[character]!);

/** `A` for 0, `AA` for 26. */
const lettersOf = (column: number): string =>
  (column < 26 ? '' : lettersOf(Math.floor(column / 26) - 1)) + String.fromCharCode(65 + (column % 26));

/** A text cell is never a formula, and its style keeps it text when someone edits it. */
const textCell = (place: string, text: string, style: number): string =>
  `<c r="${place}" s="${style}" t="inlineStr"><is><t xml:space="preserve">${xmlText(text)}</t></is></c>`;

export interface Tally {
  rows: number;
  /** For each column: its numbers, dates and times that became text. */
  asText: number[];
}

export async function* sheetXml(
  columns: WrittenColumn[],
  batches: AsyncIterable<Batch>,
  tally: Tally,
): AsyncGenerator<string> {
  const letters = columns.map((_, at) => lettersOf(at));
  const numbers = columns.map(({ type }) => numberCells(type));
  const widths = columns.map(({ name }, at) => {
    const width = Math.min(60, Math.max(name.length + 2, numbers[at]?.width ?? 20));
    return `<col min="${at + 1}" max="${at + 1}" width="${width}" customWidth="1"/>`;
  });
  const header = columns.map(({ name }, at) => textCell(`${letters[at]}1`, name, HEADER_STYLE));
  yield `${XML_START}<worksheet xmlns="${SPREADSHEET}">${FROZEN_HEADER}<cols>${widths.join('')}</cols><sheetData><row r="1">${header.join('')}</row>`;

  const cell = (value: string, at: number, place: string): string => {
    if (columns[at]!.type.kind === 'boolean') return `<c r="${place}" t="b"><v>${Number(value === 't')}</v></c>`;
    const typed = numbers[at]?.write(value);
    if (typed) return `<c r="${place}" s="${typed[1]}"><v>${typed[0]}</v></c>`;
    if (numbers[at]) tally.asText[at] = (tally.asText[at] ?? 0) + 1;
    return textCell(place, value, TEXT_STYLE);
  };
  for await (const batch of batches) {
    if (tally.rows + batch.rows > MOST_ROWS) {
      const limit = `A sheet holds ${grouped(MOST_ROWS)} rows below its header, and the table has more`;
      throw new DataPortalError('failed', `${limit}. Filter its rows, or write CSV or Parquet.`);
    }
    let xml = '';
    for (const line of linesOf(batch)) {
      const [row, fields] = [String(++tally.rows + 1), line.split('\t')];
      xml += `<row r="${row}">`;
      for (let at = 0; at < fields.length; at++) {
        const value = decodeField(fields[at]!);
        if (value !== null) xml += cell(value, at, letters[at]! + row);
      }
      xml += '</row>';
    }
    yield xml;
  }
  yield '</sheetData></worksheet>';
}

const CELL_OR_ROW_END = /<c r="([A-Z]+)\d+"[^>]*>(?:<v>([^<]*)|<is><t[^>]*>([^<]*))|<\/row>/g;

/** The inverse of `sheetXml`, for some of the columns. */
export async function* sheetRows(
  columns: WrittenColumn[],
  chunks: AsyncIterable<Buffer>,
  names: string[],
): AsyncGenerator<Batch> {
  const positions = names.map((name) => columns.findIndex((column) => column.name === name));
  const byLetters = new Map(columns.map((_, at) => [lettersOf(at), at]));
  const readers = columns.map(({ type }) => numberCells(type) ?? { read: (bit: string) => (bit === '1' ? 't' : 'f') });
  const decoder = new StringDecoder();
  let [rest, isHeader] = ['', true];
  for await (const chunk of chunks) {
    const xml = rest + decoder.write(chunk);
    const rows: Value[][] = [];
    let [cells, used] = [[] as string[], 0];
    for (const match of xml.includes('</row>', rest.length - 5) ? xml.matchAll(CELL_OR_ROW_END) : []) {
      const [whole, letters, number, text = ''] = match;
      const at = byLetters.get(letters ?? '');
      if (letters === undefined) {
        if (!isHeader) rows.push(positions.map((position) => cells[position] ?? null));
        [cells, used, isHeader] = [[], match.index + whole.length, false];
      } else if (at !== undefined && match.index + whole.length < xml.length) {
        const plain = (): string => unescaped(text.replace(/&\w+;/g, (entity) => CHARACTERS[entity] ?? entity));
        cells[at] = number === undefined ? plain() : readers[at]!.read(number);
      }
    }
    rest = xml.slice(used);
    if (rows.length > 0) yield encodeRows(rows);
  }
}
