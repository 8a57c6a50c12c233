import { DataPortalError } from '../../../src-shared/errors.ts';
import { sameName } from '../../../src-shared/names.ts';
import { differ } from '../../../src-shared/objects.ts';
import { withoutPermissions } from '../../../src-shared/permissions.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import { bindPermissions, type Definitions, plainPart } from '../definitions/index.ts';
import { runOf } from '../shares/index.ts';
import type { Repeat, RunStore } from './history.ts';

/** The engine's arguments. */
export interface Resolved {
  /** With its secrets. */
  transfer: Transfer;
  input: RunInput;
}

async function withSecrets(definitions: Definitions, transfer: Transfer, loadedFrom?: string): Promise<Transfer> {
  const from = await definitions.fillSecrets(loadedFrom, 'from', transfer.from);
  return { ...transfer, from, to: await definitions.fillSecrets(loadedFrom, 'to', transfer.to) };
}

/** Completes a request to plan, run or verify from the store: the definition's transfer, its secrets and its id. */
export async function resolveRequest(definitions: Definitions, request: RunInput & Repeat): Promise<Resolved> {
  const { definition, loadedFrom = definition, values, resetWatermarks, confirmed } = request;
  const transfer = request.transfer
    ? await withSecrets(definitions, request.transfer, loadedFrom)
    : await definitions.open(definition ?? '');
  const definitionId = definition === undefined ? undefined : (await definitions.get(definition)).id;
  if (request.definitionId !== undefined && request.definitionId !== definitionId)
    throw new DataPortalError('usage', `Another definition has taken the name "${definition}". Load it again.`);
  // A confirmed list takes the place of the permissions, so those cannot have come along from another destination.
  const original = request.transfer && !confirmed && loadedFrom ? await definitions.find(loadedFrom) : undefined;
  return {
    transfer: bindPermissions(transfer, original?.transfer),
    input: { definition, definitionId, values, resetWatermarks, confirmed },
  };
}

/** The settings that decide what the copy holds: no secrets, no permissions, and nothing about how the run goes. */
function substanceOf(transfer: Transfer): object {
  const { from, to, verify, streams, maxBytesPerSecond, lockTimeoutSeconds, proofTimeoutSeconds, follow, ...rest } =
    withoutPermissions(transfer);
  return { ...rest, from: plainPart(from), to: plainPart(to) };
}

/** Whether a request runs under a definition's name, but copies something else or to somewhere else. */
export async function isEdited(
  definitions: Definitions,
  { definition, transfer, shareTables }: Repeat,
): Promise<boolean> {
  if (definition === undefined || !transfer || shareTables) return false;
  return differ(substanceOf(transfer), substanceOf((await definitions.get(definition)).transfer));
}

/** The request that repeats a run, with its values for the parameters that its definition still has. */
export async function repeatRequest(store: RunStore, id: number): Promise<Repeat> {
  const repeat = await store.history.repeatOf(id);
  const { definition, shareTables } = repeat;
  if (definition === undefined) return repeat;
  const stored = await store.definitions.find(definition);
  if (!stored) throw new DataPortalError('not-found', `Run ${id} cannot be repeated: "${definition}" was deleted.`);
  const { parameters = [] } = stored.transfer;
  // A definition that declares no parameters takes any.
  const isKnown = (name: string): boolean =>
    parameters.length === 0 || parameters.some((parameter) => sameName(parameter.name, name));
  const values = Object.fromEntries(Object.entries(repeat.values ?? {}).filter(([name]) => isKnown(name)));
  const part = shareTables && (await runOf(store, definition, shareTables));
  return { definition, values, ...part };
}
