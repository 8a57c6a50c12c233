import type { ProgressEvent, TableProgress } from '../../../src-shared/report.ts';
import type { LogLine, Run } from '../../../src-shared/runs.ts';
import { ended, lastLine, type Outcome } from './ending.ts';

const UPDATE_MS = 150;
const RETRY_MS = 1000;

/** An update's `log` holds the new lines. */
interface Outlets {
  store(update: Run): Promise<unknown>;
  announce(update: Run): void;
}

/** Gathers one run's progress, and a few times a second stores it and then announces it. */
export class Recorder {
  readonly #outlets: Outlets;
  readonly #log: LogLine[];
  #run: Run;
  #tables = new Map<string, TableProgress>();
  #storedLines: number;
  #announcedLines: number;
  #timer?: NodeJS.Timeout;
  #flushed = Promise.resolve();
  #onStored = (): void => undefined;
  /** Resolves once the run's end is in the store, which may be long after `end` if the store is out of reach. */
  readonly stored = new Promise<void>((resolve) => (this.#onStored = resolve));

  /** `run` is as the store has it, with its whole log. */
  constructor(run: Run, outlets: Outlets) {
    this.#run = { ...run, log: [] };
    this.#log = [...run.log];
    this.#storedLines = this.#announcedLines = run.log.length;
    this.#outlets = outlets;
  }

  begin(): void {
    if (this.#run.startedAt) this.#say('The process that had this run has stopped. Starting over.');
    this.#run = { ...this.#run, status: 'running', startedAt: new Date().toISOString() };
    this.#say(`Transferring from ${this.#run.from} to ${this.#run.to}.`);
    this.#schedule(0);
  }

  progress(event: ProgressEvent): void {
    if (event.type === 'status') this.#say(event.message);
    else if (event.type === 'tables') this.#tables = new Map(event.tables.map((table) => [table.table, table]));
    else if (event.type === 'lag') {
      this.#run = { ...this.#run, lag: event.lag };
      for (const { table, rows } of event.tables) {
        const { stage = 'done', bytes = 0 } = this.#tables.get(table) ?? {};
        if (stage === 'done') this.#tables.set(table, { table, stage, rows, bytes });
      }
    } else {
      const { table, stage, rows, bytes, estimatedRows, error } = event;
      this.#tables.set(table, { table, stage, rows, bytes, estimatedRows, error });
    }
    this.#schedule(UPDATE_MS);
  }

  /** Never rejects: a store that cannot be written does not change how the run went. */
  async end(outcome: Outcome): Promise<Run> {
    this.#say(lastLine(outcome));
    this.#run = ended(this.#current(), outcome);
    await this.flush();
    return { ...this.#run, log: this.#log };
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#flushed = this.#flushed.then(async () => {
      const run = this.#current();
      const lines = this.#log.length;
      try {
        await this.#outlets.store({ ...run, log: this.#log.slice(this.#storedLines) });
        this.#storedLines = lines;
        if (run.endedAt) this.#onStored();
      } catch {
        this.#schedule(RETRY_MS);
      }
      // The last line comes with the end, so an ended run without new lines has been announced.
      if (run.endedAt && lines === this.#announcedLines) return;
      this.#outlets.announce({ ...run, log: this.#log.slice(this.#announcedLines, lines) });
      this.#announcedLines = lines;
    }));
  }

  #say(message: string): void {
    this.#log.push({ index: this.#log.length, at: new Date().toISOString(), message });
  }

  #current(): Run {
    if (this.#run.endedAt) return this.#run;
    const tables = [...this.#tables.values()];
    const total = (field: 'rows' | 'bytes'): number => tables.reduce((sum, table) => sum + table[field], 0);
    return { ...this.#run, tables, rows: total('rows'), bytes: total('bytes') };
  }

  #schedule(delay: number): void {
    this.#timer ??= setTimeout(() => void this.flush(), delay).unref();
  }
}
