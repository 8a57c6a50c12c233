// .NET's custom date and time format strings, in its invariant culture.
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { LogicalType } from '../../../src-shared/schema.ts';
import { type DateParts, spellDate } from './date-parts.ts';

export interface DateFormat {
  /** The only column that it is for. */
  column?: string;
  pattern: string;
  type: LogicalType;
  read(text: string): string | undefined;
}

const TOKEN = /([yMdHhmsfFtzK])\1*|'[^']*'|"[^"]*"|\\.|\.F+|[^]/g;
/** .NET's calendar puts a year of two digits in the century that ends with this one. */
const LAST_SHORT_YEAR = 2049;

const digits = (length: number): string => (length === 1 ? String.raw`\d\d?` : String.raw`\d\d`);

/** For each letter: the part that it stands for, and what it matches, by how often it is repeated. */
const letters: Record<string, (length: number) => [keyof DateParts | undefined, string]> = {
  y: (length) => ['year', length <= 2 ? digits(length) : String.raw`\d{4}`],
  M: (length) => ['month', length <= 2 ? digits(length) : length === 3 ? '[a-z]{3}' : '[a-z]{3,9}'],
  d: (length) => (length <= 2 ? ['day', digits(length)] : [undefined, length === 3 ? '[a-z]{3}' : '[a-z]{3,6}day']),
  H: (length) => ['hour', digits(length)],
  h: (length) => ['hour', digits(length)],
  m: (length) => ['minute', digits(length)],
  s: (length) => ['second', digits(length)],
  f: (length) => ['fraction', String.raw`\d{${length}}`],
  F: (length) => ['fraction', String.raw`\d{0,${length}}`],
  t: (length) => ['half', length === 1 ? '[ap]' : '[ap]m'],
  z: (length) => ['zone', length <= 2 ? `[+-]${digits(length)}` : String.raw`[+-]\d\d:?\d\d`],
  K: () => ['zone', String.raw`Z|[+-]\d\d:?\d\d|`],
  Z: () => ['zone', 'Z'],
};

export function compileDateFormat(pattern: string): Pick<DateFormat, 'type' | 'read'> {
  const wrong = (problem: string): DataPortalError =>
    new DataPortalError('usage', `The date format "${pattern}" ${problem}.`);
  const lengths = new Map<string, number>();
  const expression = pattern.replace(TOKEN, (token) => {
    const optional = token.startsWith('.F');
    const run = optional ? token.slice(1) : token;
    const [part, matches] = letters[run.charAt(0)]?.(run.length) ?? [];
    if (matches === undefined) {
      const literal = /^['"]./.test(token) ? token.slice(1, -1) : token.replace(/^\\(?=.)/, '');
      return literal.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    }
    if (part === undefined) return matches;
    if (lengths.has(part)) throw wrong(`has the ${part} twice. Put ";" between formats, and write the month as MM`);
    lengths.set(part, run.length);
    return optional ? `(?:\\.(?<${part}>${matches}))?` : `(?<${part}>${matches})`;
  });
  const dated = lengths.has('year') && lengths.has('month');
  if (!dated && (!lengths.has('hour') || ['year', 'month', 'day', 'zone'].some((part) => lengths.has(part)))) {
    throw wrong('needs a year and a month, or a time alone. Use .NET letters, as in dd/MM/yyyy HH:mm:ss');
  }
  const regex = new RegExp(`^${expression}$`, 'i');
  const kind = !dated ? 'time' : lengths.has('zone') ? 'instant' : 'timestamp';
  return {
    type: lengths.has('hour') ? { kind, precision: lengths.get('fraction') ?? 0 } : { kind: 'date' },
    read(text) {
      const parts: DateParts | undefined = regex.exec(text)?.groups;
      if (!parts?.year || parts.year.length > 2) return parts && spellDate(parts);
      const year = 2000 + Number(parts.year);
      return spellDate({ ...parts, year: String(year > LAST_SHORT_YEAR ? year - 100 : year) });
    },
  };
}

/** Reads `dd/MM/yy; DOB|yyyy-MM-ddTHH:mm:ss.fffZ`. */
export function parseDateFormats(list: string = ''): DateFormat[] {
  return list
    .split(/[;\r\n]/)
    .filter((entry) => entry.trim() !== '')
    .map((entry) => {
      const bar = entry.lastIndexOf('|');
      const pattern = entry.slice(bar + 1).trim();
      return { column: bar < 0 ? undefined : entry.slice(0, bar).trim(), pattern, ...compileDateFormat(pattern) };
    });
}
