import type { Transfer } from '../../../../src-shared/transfer.ts';
import type { SnapshotRequest } from '../../source.ts';
import type { Ends } from '../plan.ts';

/** Which of the source's objects a transfer asks for. */
export function objectRequest(
  { source, scope, destination }: Pick<Ends, 'source' | 'scope' | 'destination'>,
  transfer: Transfer,
): Pick<SnapshotRequest, 'objects' | 'withCode'> {
  // Code could show a share's reader what the share hides, or run with the rights of the share's owner.
  const isShare = transfer.independentTables || scope.chosen.some(({ shape }) => shape.allowedColumns);
  if (transfer.tablesOnly || isShare || !destination.objects || source.dialect !== destination.dialect) return {};
  if (scope.whole) return { objects: 'all', withCode: transfer.withCode };
  return scope.request.tables.length > 0 ? { objects: 'needed', withCode: transfer.withCode } : {};
}
