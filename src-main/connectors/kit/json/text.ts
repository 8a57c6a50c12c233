// JSON is taken apart as text, because `JSON.parse` rounds long numbers, reorders keys and hides a repeated one.

export const JSON_NUMBER = String.raw`-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?`;

/** The index just past the string whose opening quote is at `start`. */
function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); ; quote = text.indexOf('"', quote + 1)) {
    if (quote < 0) return text.length;
    let before = quote - 1;
    while (text[before] === '\\') before--;
    if ((quote - before) % 2 === 1) return quote + 1;
  }
}

/** The text of each item of an array, or of each key and value in turn of an object. `json` must be valid. */
export function partsOf(json: string): string[] {
  const parts: string[] = [];
  for (let at = 0, depth = 0, start = 0; at < json.length; at++) {
    const character = json[at];
    if (character === '"') at = endOfString(json, at) - 1;
    else if (character === '{' || character === '[') {
      if (depth++ === 0) start = at + 1;
    } else if (
      character === '}' || character === ']' ? --depth === 0 : depth === 1 && (character === ',' || character === ':')
    ) {
      const part = json.slice(start, at).trim();
      if (part !== '') parts.push(part);
      start = at + 1;
    }
  }
  return parts;
}

/** The value of a JSON string. */
export function unquoted(json: string): string {
  return json.includes('\\') ? (JSON.parse(json) as string) : json.slice(1, -1);
}

/** An object's keys in their order, each with its value's text. `json` must be valid. */
export function membersOf(json: string): [key: string, value: string][] {
  const parts = partsOf(json);
  const members: [string, string][] = [];
  for (let at = 0; at < parts.length; at += 2) members.push([unquoted(parts[at] ?? ''), parts[at + 1] ?? '']);
  return members;
}

/** A string's value, or the text of anything else. Undefined for null. */
export function plainText(json: string | undefined): string | undefined {
  if (json === undefined || json === 'null') return undefined;
  return json.startsWith('"') ? unquoted(json) : json;
}

/** Changes what lies between the strings. */
export function outsideStrings(json: string, change: (text: string) => string): string {
  let changed = '';
  let from = 0;
  for (let quote = json.indexOf('"'); quote >= 0; quote = json.indexOf('"', from)) {
    const end = endOfString(json, quote);
    changed += change(json.slice(from, quote)) + json.slice(quote, end);
    from = end;
  }
  return changed + change(json.slice(from));
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
