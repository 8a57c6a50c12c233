import type { Value } from '../../../engine/rows/codec.ts';

/**
 * Cuts a line whose writer did not escape the quotes in its values. `"He said "hi" to me"` loses its outer quotes,
 * and `"Quiet" Street` keeps all. Undefined if a quote is not closed.
 */
export function splitUnescaped(line: string, delimiter: string = '\n'): Value[] | undefined {
  const text = line + delimiter;
  const values: Value[] = [];
  for (let start = 0; start < text.length;) {
    const cell = text[start] === '"' ? quotedCell(text, start, delimiter) : plainCell(text, start, start, delimiter);
    if (!cell) return undefined;
    values.push(cell.value);
    start = cell.end + 1;
  }
  return values;
}

interface Cell {
  value: Value;
  /** The position of the delimiter after it. */
  end: number;
}

function plainCell(text: string, start: number, from: number, delimiter: string): Cell {
  const end = text.indexOf(delimiter, from);
  return { value: text.slice(start, end) || null, end };
}

function quotedCell(text: string, start: number, delimiter: string): Cell | undefined {
  let closing = text.indexOf('"', start + 1);
  while (closing > 0 && text[closing + 1] === '"') closing = text.indexOf('"', closing + 2);
  if (closing < 0) return undefined;
  if (text[closing + 1] === delimiter)
    return { value: text.slice(start + 1, closing).replaceAll('""', '"'), end: closing + 1 };
  // That quote opens the next cell.
  if (text[closing - 1] === delimiter) return undefined;

  const isPaired = (end: number): boolean => text.slice(start + 1, end).split('"').length % 2 === 1;
  const first = text.indexOf(`"${delimiter}`, closing + 1);
  const second = text.indexOf(`"${delimiter}`, first + 1);
  const upTo = (end: number): Cell => ({ value: text.slice(start + 1, end), end: end + 1 });
  if (first < 0) return plainCell(text, start, closing, delimiter);
  // The inner quote opens a quotation, whose end may stand before a delimiter: "He said "hi", once".
  if (/^[\s([:]"\S/.test(text.slice(closing - 1, closing + 2)))
    return upTo(!isPaired(first) && second > 0 && isPaired(second) ? second : first);
  // The inner quote has no partner: "12" pipe".
  const isLone = !isPaired(first) && !text.slice(closing, first).includes(delimiter);
  return isLone ? upTo(first) : plainCell(text, start, closing, delimiter);
}
