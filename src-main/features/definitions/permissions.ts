import type { Permission } from '../../../src-shared/effects.ts';
import { permissionsOf, withoutPermissions } from '../../../src-shared/permissions.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { connections } from '../../connectors/endpoints.ts';

/**
 * A permission holds for the destination that it was given for. So a transfer that was made from `original` and leads
 * elsewhere loses the original's permissions, except those that the user has `granted` again.
 */
export function bindPermissions(
  edited: Transfer,
  original: Transfer | undefined,
  granted: Permission[] = [],
): Transfer {
  if (!original) return edited;
  const carried = permissionsOf(original).filter((permission) => edited[permission] && !granted.includes(permission));
  if (carried.length === 0 || connections.address(edited.to) === connections.address(original.to)) return edited;
  return withoutPermissions(edited, carried);
}
