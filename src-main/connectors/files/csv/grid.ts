import type { PinnedFile } from '../../kit/tabular/files.ts';
import { BAD_QUOTES, type Block, type Grid, ReadAgain, badFile, place, sliceBlock } from '../../kit/tabular/grid.ts';
import { unwrapped } from '../../kit/tabular/guard.ts';
import { type TextSettings, delimiterOf } from '../../kit/tabular/settings.ts';
import { findDialect } from './dialect.ts';
import { type Ending, findQuotes, quoteRemarks } from './quotes.ts';
import { type Dialect, Scanner } from './scanner.ts';
import { ENCODING_ADVICE, TextFile } from './text.ts';

const MOST_ROW_MB = 16;
const MOST_ROW_BYTES = MOST_ROW_MB * 2 ** 20;
const SAMPLE_BYTES = 64 * 1024;
const LINE_END = Buffer.from('\n');
/** A byte order mark, then the line by which Excel is told the delimiter. Read as Latin-1. */
const PREAMBLE = /^(?:\xef\xbb\xbf)?(?:"?sep=([\t -~])"?(?=[\r\n]))?/i;
/** How a file starts that DataPortal wrote with its guard against formulas: a byte order mark, and CRLF. */
const GUARDED = /^\xef\xbb\xbf[^\r\n]*\r\n/;
const OTHER_FORMATS: [RegExp, string, scheme?: string][] = [
  [/^PK[^\s -\xff]{2}/, 'a ZIP archive or an Excel workbook'],
  [/^PAR1[^\s -\xff]/, 'a Parquet file', 'parquet'],
  [/^%PDF-/, 'a PDF file'],
  [/^SQLite format 3/, 'a SQLite database'],
  [/^\s*(<(!doctype html|html|\?xml)|MIME-Version:)/i, 'a web page or XML'],
  [/^(\[\s*)?\{\s*"[^"\n]*"\s*:/, 'JSON', 'json'],
];
const OTHER_GZIPPED = /\.(jsonl?|ndjson|xml|html?|sql|tar|parquet|xls[xm]?)\.gz$/i;

/** The length of the whole lines. A CR at the very end may be half of a line end. */
function wholeLines(bytes: Buffer): number {
  return Math.max(bytes.lastIndexOf(10), bytes.subarray(0, -1).lastIndexOf(13)) + 1;
}

const hasLineEnd = (bytes: Buffer): boolean => bytes.includes(10) || bytes.includes(13);

/** What a file's first lines show. */
interface Opening {
  /** The bytes before the first row. */
  preamble: number;
  dialect: Dialect;
  /** Its writer quotes values: the first is quoted, or the file starts as those of Excel and DataPortal do. */
  isQuoting: boolean;
}

export class CsvGrid implements Grid {
  readonly label: string;
  readonly unit = 'line';
  unwrap?: Grid['unwrap'];
  unendedLine?: number;
  readonly #text: TextFile;
  #opening?: Opening;

  constructor(
    file: PinnedFile,
    private readonly settings: Partial<TextSettings>,
    signal: AbortSignal,
    /** Without a dialect, the file shows it. */
    private readonly given?: Dialect,
  ) {
    this.label = file.name;
    this.#text = new TextFile(file, settings.encoding, signal);
  }

  remarks(): string[] {
    const found = this.settings.quotes ? undefined : quoteRemarks[this.#opening?.dialect.quotes ?? 'doubled'];
    return [...this.#text.remarks(), ...(found ? [`${this.label} ${found}. The setting quotes decides.`] : [])];
  }

  async *blocks(withMarks?: boolean): AsyncGenerator<Block> {
    const { dialect } = (this.#opening ??= await this.#open());
    const scanner = new Scanner(dialect, withMarks);
    const blocks: AsyncGenerator<Block, Ending> = this.#read(scanner);
    try {
      let next = await blocks.next();
      for (; !next.done; next = await blocks.next()) {
        if (scanner.joined || next.value.cells.includes(BAD_QUOTES)) await this.#settleQuotes();
        this.#checkEncoding(next.value);
        yield next.value;
      }
      if (next.value === 'whole') return;
      const where = place(this, scanner.line);
      if (next.value === 'endless line') throw badFile(`${where} starts a row of more than ${MOST_ROW_MB} MB.`);
      await this.#settleQuotes();
      const advice = 'If quotes are plain text in this file, set quotes to none';
      throw badFile(
        next.value === 'too long'
          ? `${where} starts a row of more than ${MOST_ROW_MB} MB. Is a quote not closed? ${advice}.`
          : `${where}: a quote is not closed. ${advice}.`,
      );
    } finally {
      await blocks.return('whole');
    }
  }

  async #open(): Promise<Opening> {
    const [, gzipped] = OTHER_GZIPPED.exec(this.label) ?? [];
    if (gzipped) throw badFile(`${this.label} is a gzipped .${gzipped} file, not CSV.`);
    let start = Buffer.alloc(0);
    for await (const chunk of this.#text.read()) {
      start = Buffer.concat([start, chunk]);
      if (start.length >= SAMPLE_BYTES * (hasLineEnd(start) ? 1 : 16)) break;
    }
    const first = start.toString('latin1', 0, SAMPLE_BYTES);
    const [{ length: preamble } = '', announced] = PREAMBLE.exec(first) ?? [];
    const rest = first.slice(preamble);
    const isGuarded = GUARDED.test(first);
    if (this.settings.formulaGuard !== false) this.unwrap = (text) => unwrapped(text, isGuarded);
    if (this.given)
      return { preamble: first.startsWith('\xef\xbb\xbf') ? 3 : 0, dialect: this.given, isQuoting: false };
    const other = OTHER_FORMATS.find(([signature]) => signature.test(rest));
    const advice = other?.[2] ? ` Put ${other[2]}:// in front to read it as that.` : '';
    if (other) throw badFile(`${this.label} is ${other[1]}, not CSV.${advice}`);
    if (/^[^\r\n]*\0/.test(rest))
      throw badFile(`${this.label} is not text in the encoding ${this.#text.encoding}. ${ENCODING_ADVICE}.`);

    const lines = start.subarray(preamble);
    const whole = lines.length < SAMPLE_BYTES ? 0 : wholeLines(lines.subarray(0, SAMPLE_BYTES)) || wholeLines(lines);
    const sample = whole > 0 ? lines.subarray(0, whole) : Buffer.concat([lines, LINE_END]);
    const { quotes } = this.settings;
    const dialect = { ...findDialect(sample, delimiterOf(this.settings) ?? announced), quotes };
    return { preamble, dialect, isQuoting: isGuarded || rest.startsWith('"') };
  }

  async *#read(scanner: Scanner): AsyncGenerator<Block, Ending> {
    let skip = this.#opening?.preamble ?? 0;
    let pending: Buffer[] = [];
    let [bytes, enough, hasLine] = [0, 0, false];
    const scan = (): Block => {
      const input = Buffer.concat(pending);
      const { block, used } = scanner.scan(input.subarray(0, wholeLines(input)));
      // A copy, so that the rest does not keep the whole input in memory.
      const rest = Buffer.from(input.subarray(used));
      [pending, bytes, hasLine] = [[rest], rest.length, hasLineEnd(rest)];
      // An unfinished row is scanned again, so waiting until it has doubled keeps the work linear.
      enough = Math.min(bytes * 2, MOST_ROW_BYTES);
      return block;
    };
    for await (const whole of this.#text.read()) {
      const chunk = whole.subarray(skip);
      skip -= whole.length - chunk.length;
      pending.push(chunk);
      bytes += chunk.length;
      hasLine ||= hasLineEnd(chunk);
      if (hasLine && bytes >= enough) yield scan();
      if (bytes >= MOST_ROW_BYTES) return hasLine ? 'too long' : 'endless line';
    }
    const lastByte = pending.findLast(({ length }) => length > 0)?.at(-1);
    const isEnded = lastByte === undefined || lastByte === 10 || lastByte === 13;
    if (lastByte !== undefined && lastByte !== 10) pending.push(LINE_END);
    const last = scan();
    this.unendedLine = isEnded ? undefined : last.lines.at(-1);
    yield last;
    return bytes === 0 ? 'whole' : isEnded ? 'open quote' : 'cut short';
  }

  /** Throws `ReadAgain` if the file turns out to write its quotes in another way. */
  async #settleQuotes(): Promise<void> {
    const { dialect, isQuoting } = this.#opening!;
    if (dialect.quotes) return;
    dialect.quotes = await findQuotes(this.label, (scanner) => this.#read(scanner), dialect, isQuoting);
    if (dialect.quotes !== 'doubled') throw new ReadAgain();
  }

  #checkEncoding(block: Block): void {
    const text = this.#text;
    if (text.isSound(block.data)) return;
    const line = block.lines.find((_, row) => !text.isSound(sliceBlock(block, row, row + 1).data));
    throw text.unsound(place(this, line));
  }
}
