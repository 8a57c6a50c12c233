import { type Permission, type Permissions, permissions } from './effects.ts';

/** Each permission's option on the command line, and its label in the window. */
export const permissionNames: Record<Permission, { flag: string; label: string }> = {
  replaceExisting: { flag: '--replace-existing', label: 'Replace existing tables' },
  removeOthers: { flag: '--remove-others', label: 'Remove other tables' },
  dropColumns: { flag: '--drop-columns', label: 'Drop added columns' },
  allowEmpty: { flag: '--allow-empty', label: 'Allow an empty source' },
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
