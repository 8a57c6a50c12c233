import { isUtf8 } from 'node:buffer';
import type { PinnedFile } from '../tabular/files.ts';
import { badFile, type Block, type Grid, place, sliceBlock } from '../tabular/grid.ts';
import { delimiterOf, type TextSettings } from '../tabular/settings.ts';
import { findDialect } from './dialect.ts';
import { type Dialect, Scanner } from './scanner.ts';
import { findEncoding, isUtf8Subset, textOf } from './text.ts';

const MOST_ROW_MB = 16;
const SAMPLE_BYTES = 64 * 1024;
const LINE_END = Buffer.from('\n');
/** A byte order mark, then the line by which Excel is told the delimiter. Read as Latin-1. */
const PREAMBLE = /^(?:\xef\xbb\xbf)?(?:"?sep=([\t -~])"?(?=[\r\n]))?/i;
const OTHER_FORMATS: [RegExp, string][] = [
  [/^PK[^\s -\xff]{2}/, 'a ZIP archive or an Excel workbook'],
  [/^%PDF-/, 'a PDF file'],
  [/^SQLite format 3/, 'a SQLite database'],
  [/^\s*<(!doctype html|html|\?xml)/i, 'a web page or XML'],
];

/** The length of the whole lines. A CR at the very end may be half of a line end. */
function wholeLines(bytes: Buffer): number {
  return Math.max(bytes.lastIndexOf(10), bytes.subarray(0, -1).lastIndexOf(13)) + 1;
}

/** Without a dialect, the first lines show it. */
export function csvGrid(file: PinnedFile, settings: TextSettings, signal: AbortSignal, dialect?: Dialect): Grid {
  const where = { label: file.name, unit: 'line' } as const;
  let { encoding = '' } = settings;

  function checkEncoding(block: Block): void {
    const sound = ({ data }: Block): boolean => (isUtf8Subset(encoding) ? isUtf8(data) : !data.includes('\ufffd'));
    if (sound(block)) return;
    const line = block.lines.find((_, row) => !sound(sliceBlock(block, row, row + 1)));
    const advice = 'Give the right one in the setting encoding, such as windows-1252';
    throw badFile(
      `${place(where, line)} has bytes that the encoding ${isUtf8Subset(encoding) ? 'UTF-8' : encoding} lacks. ${advice}.`,
    );
  }

  /** Takes the preamble off the first lines, and learns the dialect from them. */
  function begin(bytes: Buffer): [Scanner, Buffer] {
    const opening = bytes.toString('latin1', 0, 100);
    const other = OTHER_FORMATS.find(([signature]) => signature.test(opening));
    if (other) throw badFile(`${file.name} is ${other[1]}, not CSV.`);
    const [preamble = '', announced] = PREAMBLE.exec(opening) ?? [];
    const rest = bytes.subarray(preamble.length);
    const sample = rest.subarray(0, wholeLines(rest.subarray(0, SAMPLE_BYTES)) || wholeLines(rest));
    dialect ??= findDialect(sample, delimiterOf(settings) ?? announced);
    return [new Scanner(dialect), rest];
  }

  async function* blocks(): AsyncGenerator<Block> {
    let scanner: Scanner | undefined;
    let pending: Buffer[] = [];
    let bytes = 0;
    let enough = SAMPLE_BYTES;
    const scan = (): Block => {
      let input: Buffer = Buffer.concat(pending);
      if (!scanner) [scanner, input] = begin(input);
      const { block, used } = scanner.scan(input.subarray(0, wholeLines(input)));
      pending = [input.subarray(used)];
      bytes = input.length - used;
      if (bytes >= MOST_ROW_MB * 2 ** 20) {
        throw badFile(
          `${place(where, scanner.line)} starts a row of more than ${MOST_ROW_MB} MB. Is a quote not closed?`,
        );
      }
      // An unfinished row is scanned again, so waiting until it has doubled keeps the work linear.
      enough = Math.min(bytes * 2, MOST_ROW_MB * 2 ** 20);
      checkEncoding(block);
      return block;
    };
    encoding ||= await findEncoding(file, signal);
    for await (const chunk of textOf(file, encoding, signal)) {
      signal.throwIfAborted();
      pending.push(chunk);
      if ((bytes += chunk.length) >= enough) yield scan();
    }
    if (bytes > 0 && pending.findLast(({ length }) => length > 0)?.at(-1) !== 10) pending.push(LINE_END);
    yield scan();
    if (bytes > 0) throw badFile(`${place(where, scanner?.line)}: a quote is not closed.`);
  }

  const guessed = (): boolean => !settings.encoding && !/^(utf|ascii)/i.test(encoding);
  const advice = 'If its letters look wrong, give the right one in the setting encoding';
  const remarks = (): string[] => (guessed() ? [`${file.name} was read in the encoding ${encoding}. ${advice}.`] : []);
  return { ...where, remarks, blocks };
}
