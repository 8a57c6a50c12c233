/** Adds up the steps of a run from the log, and reports on them. */
import type { Lag } from '../../../src-shared/log.ts';
import { distinctBy } from '../../../src-shared/objects.ts';
import type { Note, ProgressEvent, TableResult, TransferResult } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { counted, nameList } from '../../../src-shared/wording.ts';
import { gather, listed } from '../notes.ts';
import { EMPTY_OUTCOME, type Outcome, totalsOf } from '../run/result.ts';
import type { Tracked } from './tracking.ts';

const LAG_INTERVAL_MS = 1000;
/** A run that follows says the same thing no more often than this. */
const REPEAT_MS = 10 * 60_000;
const MOST_NOTES = 1000;
const COUNT = /\d[\d,]* ((?:\S+ )?(?:value|date))s?(?= (became|had) )/;

export class Tally {
  private readonly started = performance.now();
  private readonly tables = new Map<string, TableResult>();
  private readonly notes = new Map<string, Note>();
  private readonly said = new Map<string, number>();
  private outcome = EMPTY_OUTCOME;
  private timer?: NodeJS.Timeout;
  /** The longest that a transaction took to arrive since the last report. */
  private slowestMs = 0;
  /** How many steps have been committed. */
  steps = 0;
  /** The earliest time at which a transaction that the copy lacks may have committed. */
  behindSince?: number;
  heldBytes?: number;

  constructor(private readonly emit: (event: ProgressEvent) => void) {}

  say(message: string): void {
    if (Date.now() - (this.said.get(message) ?? 0) < REPEAT_MS) return;
    if (this.said.size > MOST_NOTES) this.said.clear();
    this.said.set(message, Date.now());
    this.emit({ type: 'status', message });
  }

  note(notes: Note[]): void {
    for (const note of notes) {
      // Counts of changed values add up, and all else is said once.
      const id = note.message.replace(COUNT, '$1');
      const count = (this.notes.get(id)?.count ?? 0) + (note.count ?? 0);
      const message = note.message.replace(COUNT, (_, noun: string) => counted(count, noun));
      if (this.notes.size < MOST_NOTES) this.notes.set(id, note.count ? { ...note, count, message } : note);
    }
  }

  /** Says which tables are compared for once, and why. `reasons` are by label. */
  sayMending(reasons: Iterable<[label: string, reason: string]>): void {
    const all = [...reasons];
    for (const reason of new Set(all.map(([, each]) => each))) {
      const labels = all.flatMap(([label, each]) => (each === reason ? label : []));
      this.say(`Mending ${nameList(labels)} by comparison, because ${reason}.`);
      this.note(
        labels.map((label) => listed('caution', `Mended by comparison, because ${reason}`, `"${label}"`, label)),
      );
    }
  }

  /** Names the tables that cost more than their changes for as long as they stay as they are. */
  noteCoverage(tables: Pick<Tracked, 'plan' | 'coverage'>[]): void {
    const how = {
      nothing: 'Compared in every step',
      touches: 'Compared whenever it changes',
      keys: 'Its changed rows are read from a snapshot',
    };
    for (const { plan, coverage } of tables) {
      const [{ label }, { detail, reason }] = [plan.chosen, coverage];
      if (detail === 'rows') continue;
      this.say(`"${label}": ${how[detail].toLowerCase()}, because ${reason}.`);
      this.note([listed('caution', `${how[detail]}, because ${reason}`, `"${label}"`, label)]);
    }
  }

  add(step: Outcome): void {
    const { outcome: earlier } = this;
    this.steps++;
    this.note(step.notes);
    for (const table of step.tables) {
      const sum = this.tables.get(table.source) ?? { ...table, ...totalsOf([]) };
      this.tables.set(table.source, {
        ...table,
        ...totalsOf([sum, table]),
        unchanged: sum.unchanged && table.unchanged,
      });
    }
    this.outcome = {
      ...earlier,
      ...step,
      bytes: earlier.bytes + step.bytes,
      createdDatabase: earlier.createdDatabase || step.createdDatabase,
      effects: distinctBy([...earlier.effects, ...step.effects], (effect) => JSON.stringify(effect)),
      dropped: [...new Set([...earlier.dropped, ...step.dropped])],
    };
  }

  /** Lists tables in the result even if no step changes them. */
  include(tables: Tracked[]): void {
    for (const { chosen, target } of tables.map(({ plan }) => plan)) {
      const table = { source: chosen.label, destination: tableLabel(target), mode: chosen.load.mode };
      if (!this.tables.has(chosen.label)) this.tables.set(chosen.label, { ...table, ...totalsOf([]), unchanged: true });
    }
  }

  caughtUp(): void {
    this.slowestMs = Math.max(this.slowestMs, Date.now() - (this.behindSince ?? Infinity));
    this.behindSince = undefined;
  }

  startReporting(): void {
    this.timer ??= setInterval(() => this.report(), LAG_INTERVAL_MS).unref();
  }

  stopReporting(): void {
    clearInterval(this.timer);
  }

  result(): TransferResult {
    const tables = [...this.tables.values()];
    return {
      ...this.outcome,
      tables,
      ...totalsOf(tables),
      notes: gather([...this.notes.values()]),
      seconds: (performance.now() - this.started) / 1000,
      heldBytes: this.heldBytes,
    };
  }

  private report(): void {
    const milliseconds = Math.max(this.slowestMs, Date.now() - (this.behindSince ?? Infinity));
    const lag: Lag = { seconds: Math.round(milliseconds) / 1000, heldBytes: this.heldBytes };
    this.slowestMs = 0;
    const tables = [...this.tables.values()].map(({ source, rows }) => ({ table: source, rows }));
    this.emit({ type: 'lag', lag, tables });
  }
}
