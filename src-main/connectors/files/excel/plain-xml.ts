/**
 * Nearly all of a workbook is rows and shared texts in the few forms that spreadsheets write. Patterns read those several
 * times as fast as a parser does. Whatever they do not match, such as an entity or a formatted text, is left to the parser.
 */
import { unescaped } from './texts.ts';

const ATTRIBUTES = String.raw`(?: [\w:]+="[^"<>&]*")*`;
const TEXT = String.raw`<t(?: xml:space="preserve")?>([^<&]*)</t>`;
const FORMULA = String.raw`<f${ATTRIBUTES}(?:/>|>[^<]*</f>)`;
const ROW = new RegExp(String.raw`\s*<row r="(\d+)"${ATTRIBUTES}>`, 'y');
const CELL = new RegExp(
  String.raw`<c r="([A-Z]+\d+)"(?: s="(\d+)")?(?: t="(\w+)"(?: s="(\d+)")?)?` +
    String.raw`(?:/>|>(${FORMULA})?(?:<v(?: xml:space="preserve")?>([^<&]*)</v>|<is>${TEXT}</is>)?</c>)`,
  'y',
);
const SHARED_TEXT = new RegExp(String.raw`\s*<si>${TEXT}</si>`, 'y');

/** A cell as the XML has it. */
export interface XmlCell {
  place?: string;
  style?: string;
  type?: string;
  value?: string;
  hasFormula: boolean;
}

function matchAt(pattern: RegExp, xml: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(xml);
}

/** Hands over the whole, plain rows that follow each other from `at`. Gives the place where they end. */
export function takePlainRows(xml: string, at: number, take: (place: string, cells: XmlCell[]) => void): number {
  for (let row; (row = matchAt(ROW, xml, at));) {
    const cells: XmlCell[] = [];
    let end = ROW.lastIndex;
    for (let cell; (cell = matchAt(CELL, xml, end)); end = CELL.lastIndex) {
      const [type, stored, inline] = [cell[3], cell[6], cell[7]];
      const text = inline ?? (type === 'str' ? stored : undefined);
      const value = text === undefined ? stored : unescaped(text);
      cells.push({ place: cell[1], style: cell[2] ?? cell[4], type, value, hasFormula: cell[5] !== undefined });
    }
    if (!xml.startsWith('</row>', end)) break;
    take(row[1] as string, cells);
    at = end + '</row>'.length;
  }
  return at;
}

/** The same for shared texts. */
export function takePlainTexts(xml: string, at: number, take: (text: string) => void): number {
  for (let text; (text = matchAt(SHARED_TEXT, xml, at)); at = SHARED_TEXT.lastIndex) take(unescaped(text[1] as string));
  return at;
}
