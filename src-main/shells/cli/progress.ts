import { describeLag } from '../../../src-shared/log.ts';
import type { ProgressEvent, TableProgress } from '../../../src-shared/report.ts';
import { grouped } from '../../../src-shared/wording.ts';
import { printable } from './output.ts';

const FRAME_MS = 100;
const PLAIN_LINE_MS = 5000;
const MOST_BARS = 8;
const BAR_WIDTH = 20;
const NAME_WIDTH = 24;

type Output = Pick<NodeJS.WriteStream, 'isTTY' | 'rows' | 'write'>;

function bar({ table, stage, rows, estimatedRows }: TableProgress): string {
  const share =
    stage !== 'loading' && stage !== 'comparing' ? 1 : estimatedRows ? Math.min(rows / estimatedRows, 0.99) : 0;
  const filled = '█'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
  const name = printable(table).slice(0, NAME_WIDTH).padEnd(NAME_WIDTH);
  return `${name} ${filled} ${grouped(rows).padStart(11)} rows${stage === 'loading' ? '' : `, ${stage}`}`;
}

/** Shows a run's progress: its log, and below that bars on a terminal, or elsewhere a plain line now and then. */
export class Progress {
  readonly #animated: boolean;
  readonly #timer: NodeJS.Timeout;
  #tables = new Map<string, TableProgress>();
  #startedAt = performance.now();
  #drawnLines = 0;
  /** The latest line about a log that is being followed. */
  #following?: string;

  constructor(private readonly output: Output) {
    this.#animated = output.isTTY && process.env.TERM !== 'dumb';
    const tick = (): void => this.#draw(this.#animated ? [] : this.#summary());
    this.#timer = setInterval(tick, this.#animated ? FRAME_MS : PLAIN_LINE_MS).unref();
  }

  readonly show = (event: ProgressEvent): void => {
    if (event.type === 'status') this.#draw([printable(event.message)]);
    else if (event.type === 'lag') {
      const rows = event.tables.reduce((sum, table) => sum + table.rows, 0);
      this.#following = `Following: ${describeLag(event.lag)}, ${grouped(rows)} rows so far`;
      if (!this.#isBusy()) this.#tables.clear();
    } else if (event.type === 'table') this.#tables.set(event.table, event);
    else {
      this.#tables = new Map(event.tables.map((table) => [table.table, table]));
      this.#startedAt = performance.now();
    }
  };

  /** Takes the bars off the screen. */
  close(): void {
    clearInterval(this.#timer);
    this.#tables.clear();
    this.#following = undefined;
    this.#draw([]);
  }

  #isBusy(): boolean {
    return [...this.#tables.values()].some(({ stage }) => stage !== 'done' && stage !== 'failed');
  }

  #summary(): string[] {
    return [...(this.#tables.size > 0 ? [this.#total()] : []), ...(this.#following ? [this.#following] : [])];
  }

  #total(): string {
    const tables = [...this.#tables.values()];
    const done = tables.filter(({ stage }) => stage === 'done').length;
    const rows = tables.reduce((sum, table) => sum + table.rows, 0);
    const rate = (1000 * rows) / Math.max(performance.now() - this.#startedAt, 1);
    return `${done} of ${tables.length} tables, ${grouped(rows)} rows, ${grouped(rate)} rows/s`;
  }

  #draw(logLines: string[]): void {
    const above = logLines.map((line) => `${line}\n`).join('');
    const erase = this.#drawnLines > 0 ? `\x1b[${this.#drawnLines}F\x1b[J` : '';
    const busy = [...this.#tables.values()].filter(({ stage }) => !['waiting', 'done', 'failed'].includes(stage));
    const bars = busy.slice(0, Math.min(MOST_BARS, Math.max((this.output.rows || 24) - 3, 0))).map(bar);
    const lines = this.#animated ? [...bars, ...this.#summary()] : [];
    this.#drawnLines = lines.length;
    // With wrapping off, each line takes one row, however narrow the terminal or wide the characters.
    const below = lines.length > 0 ? `\x1b[?7l${lines.join('\n')}\x1b[?7h\n` : '';
    if (erase || above || below) this.output.write(erase + above + below);
  }
}
