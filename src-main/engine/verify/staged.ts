import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Column } from '../../../src-shared/schema.ts';
import { findDifferences } from '../compare/differences.ts';
import type { Side } from '../compare/spelling.ts';
import type { StageRequest } from '../destination.ts';
import { naturalKeyOf } from '../plan/key.ts';
import { type TablePlan, loadedColumns } from '../plan/types.ts';
import type { Session } from '../session.ts';
import type { Batch } from '../source.ts';
import { Findings } from './findings.ts';

/** Fails unless the rows that were staged for a request are those that were handed over. */
export async function verifyStaged(
  plan: TablePlan,
  { table, merge }: StageRequest,
  batches: Record<Side, AsyncIterable<Batch>>,
  { spool, signal }: Pick<Session, 'spool' | 'signal'>,
): Promise<void> {
  const loaded = loadedColumns(plan);
  const marker = table.columns.at(-1) as Column;
  const columns = merge?.changeSet ? [...loaded, { from: marker, to: marker }] : loaded;
  const key = merge?.changeSet ? [] : (naturalKeyOf({ ...plan, columns: loaded }) ?? []);
  const matching = { columns, key: key.map((column) => loaded.indexOf(column)), mayBeRounded: true };
  const findings = new Findings(matching);
  const { rows } = await findDifferences(matching, batches, { spool, signal, report: findings.report });
  const { differences } = findings.result(rows);
  if (differences.length === 0) return;
  const { label } = plan.chosen;
  const message = `The copy of "${label}" differs from the source, so nothing was changed. ${differences.join(' ')}`;
  throw new DataPortalError('mismatch', message, { tables: [label] });
}
