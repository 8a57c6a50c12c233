import { Readable } from 'node:stream';
import { DataPortalError, isKind } from '../../../src-shared/errors.ts';
import { advised } from '../../../src-shared/remedies.ts';
import type { Note } from '../../../src-shared/report.ts';
import { tableLabel } from '../../../src-shared/schema.ts';
import { counted } from '../../../src-shared/wording.ts';
import { Downgrade, type Staged } from '../destination.ts';
import { newRowFilter } from '../incremental/new-rows.ts';
import { findOutdated } from '../incremental/outdated.ts';
import { metInLoan } from '../lending.ts';
import { refuseLostAdditions } from '../lost-additions.ts';
import { weighed } from '../notes.ts';
import { demotePrimaryKey } from '../parts.ts';
import { frozenCopy } from '../plan/frozen.ts';
import { TableMeter } from '../plan/meter.ts';
import { retypingAdvice } from '../plan/shaper.ts';
import { type TablePlan, noteOn } from '../plan/types.ts';
import type { TableChanges } from '../sync/find-changes.ts';
import { type RefusedPart, refusalNote } from '../translation/types.ts';
import {
  type Verdicts,
  blameParts,
  partsLeftOut,
  proveParts,
  refusedParts,
  withoutTranslations,
} from '../translator/prove-parts.ts';
import type { Slots } from './large-table.ts';
import type { Loaded, Loading } from './loading.ts';
import type { References } from './references.ts';
import { TableRows, stageRequest } from './table-rows.ts';

/** One table's way into staging, through any downgrades, and on to its keys. */
export class TableLoad {
  readonly meter: TableMeter;
  readonly rows: TableRows;
  private readonly notes: Note[] = [];
  private readonly refused: RefusedPart[] = [];
  private staged?: Staged;

  constructor(
    public plan: TablePlan,
    private readonly loading: Loading,
    private readonly references: References,
    slots: Slots,
    /** Takes the place of the source's rows. */
    private readonly changes?: TableChanges,
  ) {
    this.meter = new TableMeter(plan, loading.emit);
    this.rows = new TableRows(this, loading, references, slots, changes);
  }

  result(): Loaded {
    const { rows, bytes } = this.changes ?? this.meter.progress;
    const lost = partsLeftOut(this.plan, this.notes);
    const notes = [...this.rows.valueNotes, ...this.notes, ...this.refused.map(refusalNote)];
    return {
      plan: lost.size > 0 ? withoutTranslations(this.plan, lost) : this.plan,
      refused: [...this.refused, ...refusedParts(this.plan, lost)],
      rows,
      bytes,
      resumedRows: this.rows.resumedRows,
      watermark: this.rows.watermark,
      staged: this.staged,
      notes: notes.map((note) => ({ table: this.plan.chosen.label, ...weighed(note, this.plan.target) })),
    };
  }

  keep(rows: number): void {
    this.meter.progress.rows = rows;
    this.meter.enter('done');
    const state = rows > 0 ? `is unchanged at both ends, and keeps its ${counted(rows, 'row')}` : 'needs no changes';
    const message = `Table "${tableLabel(this.plan.target)}" ${state}.`;
    this.loading.emit({ type: 'status', message });
  }

  async fill(): Promise<Staged> {
    const { label } = this.plan.chosen;
    const outdated = await findOutdated(this.plan, this.loading);
    this.rows.onlyNewRows = outdated?.filter ?? (await newRowFilter(this.plan, this.loading));
    if (outdated) {
      const { count } = outdated;
      const message = `Skipped ${counted(count, 'row')} of "${label}" whose key is there with a later date.`;
      this.notes.push({ ...noteOn(this.plan, 'not-carried', message), count });
    }
    const staged = (this.staged = await this.stageAndProve());
    const { rows } = this.meter.progress;
    if (staged.rows !== this.rows.sent) {
      const message = `${counted(this.rows.sent, 'row')} of "${label}" were read, but the destination took ${staged.rows}.`;
      throw new DataPortalError('mismatch', message, { tables: [label] });
    }
    const what = this.changes ? 'to change in table' : this.plan.merge ? 'read for table' : 'added to the new table';
    const message = `${counted(this.changes?.count ?? rows, 'row')} ${what} "${tableLabel(this.plan.target)}".`;
    this.loading.emit({ type: 'status', message });
    if (this.loading.transfer.verify) await this.rows.verify(staged);
    return staged;
  }

  async buildKeys(staged: Staged): Promise<void> {
    this.meter.enter('indexing');
    this.notes.push(...(await staged.buildKeys()));
  }

  async link(): Promise<void> {
    const [{ source, target }, { snapshot, destination }] = [this.plan, this.loading];
    if (target.foreignKeys.length > 0 && destination.link) {
      const met = [...this.references.met(this.plan), ...(await metInLoan(snapshot, source, target.foreignKeys))];
      this.notes.push(...(await destination.link(target, met)));
    }
    refuseLostAdditions(stageRequest(this.plan), this.notes);
    this.meter.enter('done');
  }

  private stage(): Promise<Staged> {
    return this.rows.stage().catch((error: unknown) => this.recover(error));
  }

  private async stageAndProve(): Promise<Staged> {
    const started = performance.now();
    const staged = await this.stage();
    if (!this.plan.translations?.length) return staged;
    this.meter.enter('verifying');
    const verdicts = await proveParts(this.plan, this.loading, (performance.now() - started) / 1000);
    return verdicts.size > 0 ? this.stageWithout(verdicts) : staged;
  }

  private stageWithout(verdicts: Verdicts): Promise<Staged> {
    this.refused.push(...refusedParts(this.plan, verdicts));
    this.plan = withoutTranslations(this.plan, verdicts);
    return this.stage();
  }

  private async recover(error: unknown): Promise<Staged> {
    const isDuplicate = isKind(error, 'constraint') && this.plan.target.primaryKey !== undefined;
    const stageEmpty = (plan: TablePlan): Promise<Staged> =>
      this.loading.destination.stage(stageRequest(plan), Readable.from([]));
    const blamed = isDuplicate ? undefined : await blameParts(this.plan, error, stageEmpty);
    if (blamed?.size) return this.stageWithout(blamed);
    if (error instanceof Downgrade) {
      return this.downgrade(error.notes, ({ target }) => {
        for (const column of target.columns) if (error.plainColumns.includes(column.name)) delete column.generatedSql;
      });
    }
    const hasAddedKey = this.plan.additions?.some(({ kind }) => kind === 'primary-key');
    if (isKind(error, 'constraint') && !hasAddedKey && this.plan.target.primaryKey) {
      const message = `The primary key of "${this.plan.chosen.label}" arrives as a plain index: its values are not unique in the destination's types.`;
      const notes = [noteOn(this.plan, 'not-carried', message)];
      return this.downgrade(notes, ({ target, parts }) => demotePrimaryKey(target, false, parts));
    }
    // A destination seldom says which value it refused. A second read that checks each one does.
    if (isKind(error, 'value') && !error.tables) {
      await this.rows.diagnose();
      const message = advised`${error} ${retypingAdvice(this.plan)}, or filter such rows out.`;
      throw new DataPortalError('value', message, { cause: error });
    }
    throw error;
  }

  /** Stages the table again, by a lesser plan. */
  private downgrade(notes: Note[], edit: (plan: TablePlan) => void): Promise<Staged> {
    this.plan = frozenCopy(this.plan, edit);
    this.notes.push(...notes);
    return this.stage();
  }
}
