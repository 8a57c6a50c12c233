import { type Permission, type Permissions, permissions } from './effects.ts';

/** Each permission's label in the window. */
export const permissionLabels: Record<Permission, string> = {
  replaceExisting: 'Replace existing tables',
  removeOthers: 'Remove other tables',
  dropColumns: 'Drop added columns',
  allowEmpty: 'Allow an empty source',
};

export function permissionsOf(holder: Permissions): Permission[] {
  return permissions.filter((permission) => holder[permission]);
}

/** A copy that lacks these permissions. Default: all of them. */
export function withoutPermissions<Holder extends Permissions>(
  holder: Holder,
  revoked: readonly Permission[] = permissions,
): Holder {
  return Object.fromEntries(Object.entries(holder).filter(([name]) => !revoked.includes(name as Permission))) as Holder;
}
