import { type Failure, toFailure } from '../../../src-shared/errors.ts';
import { countRefusedFiles, type TableProgress, type TransferResult } from '../../../src-shared/report.ts';
import {
  changesOf,
  describeChanges,
  describeRefusals,
  type RecordedResult,
  type Run,
  type RunStatus,
} from '../../../src-shared/runs.ts';
import { counted, grouped } from '../../../src-shared/wording.ts';

export type Outcome =
  | { status: 'succeeded'; result: TransferResult }
  | { status: Exclude<RunStatus, 'queued' | 'running' | 'succeeded'>; failure: Failure };

export function describeSuccess(result: RecordedResult): string {
  const { rows, tables, seconds, verified, resumedRows } = result;
  const changes = changesOf(result);
  const detail = changes ? `: ${describeChanges(changes, grouped)}` : '';
  const checked = verified ? ', verified' : '';
  const resumed = resumedRows ? `, resumed with ${grouped(resumedRows)} from an earlier attempt` : '';
  const kept = tables.filter(({ unchanged }) => unchanged).length;
  const created = tables.filter((table) => table.created).length;
  const added = created > 0 ? ` (${created} created)` : '';
  const spared = kept > 0 ? ` (${kept} unchanged, and kept)` : '';
  const refusals = describeRefusals({ refusedFiles: countRefusedFiles(result.notes) });
  return `${counted(rows, 'row')} in ${counted(tables.length, 'table')}${added}${spared}${resumed}${checked}, in ${seconds.toFixed(2)} s${detail}.${refusals ? ` ${refusals}.` : ''}`;
}

/** The last line of a run's log. */
export function lastLine(outcome: Outcome): string {
  if (outcome.status === 'succeeded') return `FINISHED with success: ${describeSuccess(outcome.result)}`;
  return `FINISHED with failure: ${outcome.failure.message}`;
}

/** The run's state once it has ended. No table is left looking busy. */
export function ended(run: Run, outcome: Outcome): Run {
  const settle = (table: TableProgress): TableProgress =>
    outcome.status === 'succeeded'
      ? { ...table, stage: 'done' }
      : { ...table, stage: table.stage === 'waiting' || table.stage === 'done' ? table.stage : 'failed' };
  const totals = outcome.status === 'succeeded' && {
    rows: outcome.result.rows,
    bytes: outcome.result.bytes,
    refusedFiles: countRefusedFiles(outcome.result.notes),
    ...changesOf(outcome.result),
  };
  return {
    ...run,
    ...outcome,
    ...totals,
    lag: undefined,
    endedAt: new Date().toISOString(),
    tables: run.tables.map(settle),
  };
}

export const cancelledEarly: Outcome = {
  status: 'cancelled',
  failure: { kind: 'cancelled', message: 'The run was cancelled before it started.' },
};

/** For a run that ended because its process was told to stop. */
export const stopped: Outcome = {
  status: 'interrupted',
  failure: {
    kind: 'interrupted',
    message: 'DataPortal was stopped before the run ended. The destination holds either all of the run or none of it.',
  },
};

export function failedWith(error: unknown): Outcome {
  const failure = toFailure(error);
  return { status: failure.kind === 'cancelled' ? 'cancelled' : 'failed', failure };
}
