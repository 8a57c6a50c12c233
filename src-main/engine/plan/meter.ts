import type { ProgressEvent, TableProgress, TableStage } from '../../../src-shared/report.ts';
import type { Batch } from '../source.ts';
import { isNarrowed, type TablePlan } from './types.ts';

const INTERVAL_MS = 100;

/** Keeps one table's counts and reports them. */
export class TableMeter {
  readonly progress: TableProgress;
  private reportedAt = 0;

  constructor(
    plan: TablePlan,
    private readonly emit: (event: ProgressEvent) => void,
  ) {
    const estimatedRows = isNarrowed(plan) ? undefined : plan.source.estimatedRows;
    this.progress = { table: plan.chosen.label, stage: 'waiting', rows: 0, bytes: 0, estimatedRows };
  }

  enter(stage: TableStage, error?: string): void {
    Object.assign(this.progress, { stage, error }, stage === 'loading' && { rows: 0, bytes: 0 });
    this.report();
  }

  count({ rows, data }: Batch): void {
    this.progress.rows += rows;
    this.progress.bytes += data.length;
    if (performance.now() - this.reportedAt >= INTERVAL_MS) this.report();
  }

  private report(): void {
    this.reportedAt = performance.now();
    this.emit({ type: 'table', ...this.progress });
  }
}
