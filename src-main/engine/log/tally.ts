/** Adds up the steps of a run from the log, and reports on them. */
import type { Lag } from '../../../src-shared/log.ts';
import type { Note, ProgressEvent, TableResult, TransferResult } from '../../../src-shared/report.ts';
import { counted, nameList } from '../../../src-shared/wording.ts';
import { gather, listed } from '../notes.ts';
import { NO_CHANGES, type Outcome } from '../run/result.ts';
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
  private rest = { bytes: 0, createdDatabase: false, verified: false } as Partial<Outcome> & { bytes: number };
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

  add({ tables, notes, bytes, effects, dropped, createdDatabase, ...others }: Outcome): void {
    const { rest } = this;
    this.steps++;
    this.note(notes);
    for (const table of tables) {
      const { source, rows, inserted, updated, deleted, unchanged } = table;
      const sum = this.tables.get(source) ?? { ...NO_CHANGES, rows: 0, unchanged };
      this.tables.set(source, {
        ...table,
        ...{ rows: sum.rows + rows, inserted: sum.inserted + inserted },
        ...{ updated: sum.updated + updated, deleted: sum.deleted + deleted, unchanged: sum.unchanged && unchanged },
      });
    }
    const distinct = <Item>(items: Item[]): Item[] => [
      ...new Map(items.map((item) => [JSON.stringify(item), item])).values(),
    ];
    this.rest = {
      ...{ ...rest, ...others, bytes: rest.bytes + bytes, createdDatabase: rest.createdDatabase || createdDatabase },
      ...{
        effects: distinct([...(rest.effects ?? []), ...effects]),
        dropped: distinct([...(rest.dropped ?? []), ...dropped]),
      },
    };
  }

  /** Lists tables in the result even if no step changes them. */
  include(tables: TableResult[]): void {
    for (const table of tables) if (!this.tables.has(table.source)) this.tables.set(table.source, table);
  }

  /** The copy has everything up to a transaction that committed at `next`, or has caught up. */
  caughtUp(next?: number): void {
    this.slowestMs = Math.max(this.slowestMs, Date.now() - (this.behindSince ?? Infinity));
    this.behindSince = next;
  }

  startReporting(): void {
    this.timer ??= setInterval(() => this.report(), LAG_INTERVAL_MS).unref();
  }

  stopReporting(): void {
    clearInterval(this.timer);
  }

  result(): TransferResult {
    const tables = [...this.tables.values()];
    const total = (field: 'rows' | 'inserted' | 'updated' | 'deleted'): number =>
      tables.reduce((sum, table) => sum + table[field], 0);
    return {
      ...{ createdDatabase: false, verified: false, effects: [], dropped: [], ...this.rest, tables },
      ...{ rows: total('rows'), inserted: total('inserted'), updated: total('updated'), deleted: total('deleted') },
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
