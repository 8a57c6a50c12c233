import type { Transfer } from '../../../../src-shared/transfer.ts';
import type { Ledger } from '../../ledger.ts';
import type { Ends } from '../../plan/types.ts';
import type { SnapshotRequest } from '../../source.ts';
import { carriesCode } from '../../translator/translator.ts';

/** Which of the source's objects a transfer asks for. */
export function objectRequest(
  { source, scope, destination }: Pick<Ends, 'source' | 'scope' | 'destination'>,
  transfer: Transfer,
  ledger: Ledger,
): Pick<SnapshotRequest, 'objects' | 'withCode'> {
  if (!carriesCode({ scope }, transfer) || !destination.objects) return {};
  // A share's workspace takes no code from other transfers either.
  if (ledger.some(({ shared }) => shared)) return {};
  // Another vendor's objects are asked for in order to translate the views, and to hand over the SQL of the rest.
  if (source.dialect !== destination.dialect && !(scope.whole && destination.translation)) return {};
  if (scope.whole) return { objects: 'all', withCode: transfer.withCode };
  return scope.request.tables.length > 0 ? { objects: 'needed', withCode: transfer.withCode } : {};
}
