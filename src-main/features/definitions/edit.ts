/** Adding and changing a definition, for every shell. */
import { type Definition, definitionSchema } from '../../../src-shared/definitions.ts';
import type { Permission } from '../../../src-shared/effects.ts';
import { DataPortalError } from '../../../src-shared/errors.ts';
import { permissionsOf } from '../../../src-shared/permissions.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { validate } from '../../../src-shared/validate.ts';
import { findConnector, refuseRole } from '../../connectors/endpoints.ts';
import { refuseStream } from '../../connectors/kit/files/connector.ts';
import { noLog } from '../../engine/log-reader.ts';
import { checkEnds, checkOptions } from '../../engine/check.ts';
import type { Engine } from '../../engine/engine.ts';
import type { Definitions, DefinitionStore } from './definitions.ts';

/** What an edit has removed besides. A run that nobody watches would fail for a lost secret or permission. */
export interface EditOutcome {
  /** The tables that left a share's workspace. */
  dropped: string[];
  lostSecrets: { end: 'from' | 'to'; secret: string }[];
  lostPermissions: Permission[];
}

/** Refuses what can never run. It connects to nothing, so a definition can be stored while its servers are away. */
async function check(given: Definition): Promise<void> {
  const { transfer } = validate(definitionSchema, given, 'The definition');
  const [from, to] = [findConnector(transfer.from.connector), findConnector(transfer.to.connector)];
  if (!from.openSource) refuseRole(from, 'source');
  if (!to.openDestination) refuseRole(to, 'destination');
  for (const { settings } of [transfer.from, transfer.to]) refuseStream(settings.path);
  if (from.noSql && transfer.query !== undefined)
    throw new DataPortalError('usage', `${from.label} runs no SQL. Choose tables and filter them instead.`);
  if (transfer.fromLog && !from.keepsLog) throw noLog();
  await checkOptions(transfer);
  await checkEnds(transfer, from, to);
}

export async function addDefinition(
  { definitions }: DefinitionStore,
  definition: Definition,
  options?: Parameters<Definitions['create']>[1],
): Promise<{ replaced: boolean }> {
  await check(definition);
  return definitions.create(definition, options);
}

/** `passwordRequired` stays unless it is given. The permissions that are `granted` hold for a new destination too. */
export async function editDefinition(
  { store, engine }: { store: DefinitionStore; engine: Engine },
  { name, transfer, passwordRequired }: { name: string; transfer: Transfer; passwordRequired?: boolean },
  granted?: Permission[],
): Promise<EditOutcome> {
  const before = await store.definitions.get(name);
  const edited = { name, transfer, passwordRequired: passwordRequired ?? before.passwordRequired };
  await check(edited);
  const { definition, dropped } = await store.prepareEdit(engine, edited);
  await store.definitions.save(definition, granted);
  const after = await store.definitions.get(name);
  const lostSecrets = (['from', 'to'] as const).flatMap((end) =>
    before.storedSecrets[end]
      .filter((secret) => !after.storedSecrets[end].includes(secret))
      .map((secret) => ({ end, secret })),
  );
  return { dropped, lostSecrets, lostPermissions: permissionsOf(transfer).filter((each) => !after.transfer[each]) };
}
