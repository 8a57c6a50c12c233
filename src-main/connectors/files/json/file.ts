import type { DataPortalError } from '../../../../src-shared/errors.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { STRING_OR_NUMBER } from '../../../engine/values/json.ts';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import { ENCODING_ADVICE, TextFile } from '../csv/text.ts';
import type { Settings, Style } from './index.ts';
import { Splitter, type Splitting } from './splitter.ts';

export const JSON_ENDINGS = /\.(jsonl?|ndjson)(\.gz)?$/i;
const MOST_RECORD_MB = 16;
const BYTE_ORDER_MARK = Buffer.from('\ufeff');

/** What people and programs write that JSON forbids, as it shows outside the strings. */
const SLIPS: [RegExp, string][] = [
  [/^```/, 'a Markdown fence'],
  [/\/[/*]|#/, 'a comment'],
  [/'/, 'single quotes'],
  [/,\s*[}\]]/, 'a comma before a closing bracket'],
  [/NaN|Infinity/, 'NaN or Infinity within a list or an object'],
];

export type JsonSettings = Pick<Settings, 'records' | 'columns' | 'encoding'>;

/** Records as text, not yet checked, and the line on which each starts. */
export interface Records {
  texts: string[];
  lines: number[];
}

/** A JSON file's records, in any encoding, gzipped or not. */
export class JsonFile {
  readonly name: string;
  /** Whether the records were those of an array. Known after a reading. */
  hasArray = false;
  readonly #text: TextFile;

  constructor(
    file: PinnedFile,
    private readonly style: Style,
    private readonly settings: JsonSettings,
    signal: AbortSignal,
    private readonly mostBytes: number = MOST_RECORD_MB * 2 ** 20,
  ) {
    this.name = file.name;
    this.#text = new TextFile(file, settings.encoding, signal);
  }

  remarks(): string[] {
    return this.#text.remarks();
  }

  /** The error for a record that starts on this line. */
  invalid(line: number, text: string): DataPortalError {
    const what = text.includes('\n') ? 'starts a record that is not valid JSON' : 'is not valid JSON';
    const bare = text.replace(STRING_OR_NUMBER, '0');
    const [, cause] = SLIPS.find(([pattern]) => pattern.test(bare)) ?? [];
    return badFile(`${this.name}, line ${line} ${what}${cause ? `, since it has ${cause}` : ''}: ${shown(text)}.`);
  }

  async *records(): AsyncGenerator<Records> {
    let found: Records = { texts: [], lines: [] };
    const onRecord: Splitting['onRecord'] = (bytes, start, end, line) => {
      const text = bytes.toString('utf8', start, end);
      if (text.includes('\ufffd') && !this.#text.isSound(bytes.subarray(start, end)))
        throw this.#text.unsound(`${this.name}, line ${line}`);
      found.texts.push(text);
      found.lines.push(line);
    };
    let splitter: Splitter | undefined;
    for await (let chunk of this.#text.read()) {
      if (!splitter && chunk.subarray(0, 3).equals(BYTE_ORDER_MARK)) chunk = chunk.subarray(3);
      splitter ??= this.#splitterFor(chunk, onRecord);
      splitter.push(chunk);
      if (found.texts.length > 0) yield found;
      found = { texts: [], lines: [] };
    }
    splitter?.finish();
    if (found.texts.length > 0) yield found;
    this.hasArray = splitter?.hasArray ?? false;
    if (this.settings.records !== undefined && !splitter?.hasFound)
      throw badFile(`${this.name} has no records at "${this.settings.records}". Check the setting records.`);
  }

  #splitterFor(first: Buffer, onRecord: Splitting['onRecord']): Splitter {
    const start = first.toString('latin1', 0, 1024);
    if (start.includes('\0'))
      throw badFile(`${this.name} is not JSON in the encoding ${this.#text.encoding}. ${ENCODING_ADVICE}.`);
    const path = this.settings.records?.replace(/^\$\.?|\[\*?\]$/g, '').split('.') ?? [];
    const problems = {
      'is not valid JSON': 'is not valid JSON',
      'has a stray mark': 'is not valid JSON, since a comma, a colon or a bracket is missing or out of place',
      'has an open string': 'is not valid JSON, since a string is not closed on it',
      'is cut short': 'starts a value that is never closed. The file may be cut short',
      'is too long': `starts a record of more than ${MOST_RECORD_MB} MB. If the records lie within it, give their path in the setting records`,
    };
    return new Splitter({
      path: path.filter(Boolean),
      // In JSON Lines, a line such as [1, 2] is one record.
      opensArrays: this.style === 'array' || path.length > 0 || /^\s*\[\s*[{\]]/.test(start),
      mostBytes: this.mostBytes,
      onRecord,
      fault: (line, problem) => badFile(`${this.name}, line ${line} ${problems[problem]}.`),
    });
  }
}
