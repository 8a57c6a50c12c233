import { shortened } from '../../../src-shared/wording.ts';
import type { Converter } from './convert.ts';
import { plainNumber } from './numbers.ts';

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
export const STRING_OR_NUMBER = new RegExp(String.raw`${STRING}|-?\d[\d.e+-]*`, 'gi');
const KEY_OR_BRACE = new RegExp(String.raw`(${STRING})(\s*:)?|[{}]`, 'g');

/** A key that one of a document's objects has twice. It throws if a key is not a JSON string. */
function repeatedKey(text: string): string | undefined {
  const open: Set<string>[] = [];
  for (const [token, string, colon] of text.matchAll(KEY_OR_BRACE)) {
    if (token === '{') open.push(new Set());
    else if (token === '}') open.pop();
    else if (string && colon) {
      const key = JSON.parse(string) as string;
      if (open.at(-1)?.has(key)) return key;
      open.at(-1)?.add(key);
    }
  }
  return undefined;
}

/** For a type that stores a document parsed, and so keeps only the last value of a key. */
export const toSingleKeys: Converter = (value) => {
  try {
    const key = repeatedKey(value);
    return key === undefined ? value : { cause: `has the key "${shortened(key, 40)}" twice, and would lose one` };
  } catch {
    return { cause: 'is not JSON' };
  }
};

/** One spelling for a JSON document, whatever its spacing, order of keys and spelling of numbers. */
export function plainJson(text: string): string {
  // Numbers travel as strings, so that none is rounded. A letter keeps the two apart.
  const tagged = text.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') ? `"s${token.slice(1)}` : `"n${plainNumber(token)}"`,
  );
  const spelt = (value: unknown): string => {
    if (typeof value === 'string') return value.startsWith('n') ? value.slice(1) : JSON.stringify(value.slice(1));
    if (Array.isArray(value)) return `[${value.map(spelt).join()}]`;
    if (typeof value !== 'object' || value === null) return String(value);
    const members = Object.entries(value).map(([key, each]) => `${spelt(key)}:${spelt(each)}`);
    return `{${members.sort().join()}}`;
  };
  try {
    return repeatedKey(text) === undefined ? spelt(JSON.parse(tagged)) : text;
  } catch {
    return text;
  }
}
