/** A definition's replication slot lasts no longer than the definition's use of it. */
import { toFailure } from '../../../src-shared/errors.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import { connections, formatEndpoint } from '../../connectors/endpoints.ts';
import type { Engine } from '../../engine/engine.ts';
import { readerName } from '../../engine/log-reader.ts';
import type { RunStore } from '../runs/index.ts';

/** A stored definition that reads its source's log. */
export interface LogDefinition {
  name: string;
  /** With its secrets. */
  transfer: Transfer;
  reader: string;
}

/** Default: among all definitions. */
export async function logDefinitions({ definitions }: RunStore, names?: string[]): Promise<LogDefinition[]> {
  const found: LogDefinition[] = [];
  for (const { name, id, log } of await definitions.list()) {
    if (!log || (names && !names.includes(name))) continue;
    const transfer = await definitions.open(name);
    const input: RunInput = { definition: name, definitionId: id };
    found.push({ name, transfer, reader: readerName(connections, transfer, input) });
  }
  return found;
}

/**
 * Changes or removes definitions, and drops the slots that they no longer use. `slots` has a sentence for each. A source
 * that cannot be reached does not stop the change.
 */
export async function droppingSlots<Result>(
  store: RunStore,
  engine: () => Promise<Pick<Engine, 'releaseLog'>>,
  names: string[] | undefined,
  change: () => Promise<Result>,
): Promise<{ result: Result; slots: string[] }> {
  const before = await logDefinitions(store, names);
  const result = await change();
  const after = before.length > 0 ? await logDefinitions(store, names) : [];
  const placeOf = ({ reader, transfer }: LogDefinition): string => `${reader} ${connections.address(transfer.from)}`;
  const slots: string[] = [];
  for (const { name, transfer, reader } of before.filter((each) => !after.map(placeOf).includes(placeOf(each)))) {
    for (const { id, definition } of await store.history.claims())
      if (definition === name) await store.history.requestCancel(id);
    try {
      if (await (await engine()).releaseLog(transfer.from, reader))
        slots.push(`Dropped the replication slot and the publication of "${name}".`);
    } catch (error) {
      slots.push(
        `${formatEndpoint(transfer.from)} may still keep its log for "${name}", in the slot ${reader}. ${toFailure(error).message} Drop the slot with "dataportal slots drop".`,
      );
    }
  }
  return { result, slots };
}
