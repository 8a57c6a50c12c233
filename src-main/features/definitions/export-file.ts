/** How a definition goes into an export, and what an imported one is to the stored one of its name. */
import type { DefinitionView, ExportedDefinition } from '../../../src-shared/definitions.ts';
import { fromFailure, toFailure } from '../../../src-shared/errors.ts';
import { permissionsOf, withoutPermissions } from '../../../src-shared/permissions.ts';
import { advised } from '../../../src-shared/remedies.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { connections } from '../../connectors/endpoints.ts';
import { asReference } from './connections/links.ts';
import { bindPermissions } from './permissions.ts';

export function toExported({ name, id, passwordRequired, transfer }: DefinitionView): ExportedDefinition {
  const permissionsFor = permissionsOf(transfer).length > 0 ? connections.address(transfer.to) : undefined;
  const ends = { from: asReference(transfer.from), to: asReference(transfer.to) };
  return { name, id, passwordRequired, transfer: { ...transfer, ...ends }, permissionsFor };
}

/** A step of an import, whose error then names the definition. */
export function importing<Result>(name: string, step: () => Promise<Result>): Promise<Result> {
  return step().catch((error: unknown) => {
    const failure = toFailure(error);
    throw fromFailure({ kind: failure.kind, ...advised`"${name}" cannot be imported, so nothing was. ${failure}` });
  });
}

/** Whether the file holds a version of the stored definition, rather than another definition of the same name. */
export function isSameDefinition({ id, transfer }: ExportedDefinition, stored: DefinitionView): boolean {
  if (id !== undefined) return id === stored.id;
  return (['from', 'to'] as const).every(
    (end) => connections.address(transfer[end]) === connections.address(stored.transfer[end]),
  );
}

/** The file's transfer, without the permissions that were given for another destination. */
export function importedTransfer({ transfer, permissionsFor }: ExportedDefinition, stored?: DefinitionView): Transfer {
  if (permissionsFor === undefined) return bindPermissions(transfer, stored?.transfer);
  return permissionsFor === connections.address(transfer.to) ? transfer : withoutPermissions(transfer);
}
