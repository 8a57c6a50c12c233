/** Looking at what a run has left behind. */
import { DataPortalError } from '../../../src-shared/errors.ts';
import type { Preview } from '../../../src-shared/report.ts';
import type { Transfer } from '../../../src-shared/transfer.ts';
import { formatEndpoint } from '../../connectors/endpoints.ts';
import { plainPart } from '../definitions/index.ts';
import type { Core } from './core.ts';
import type { RunStore } from './history.ts';
import { repeatRequest, type Resolved, resolveRequest } from './resolve.ts';

/** What would repeat the run, with secrets. It throws unless the chosen ends are still those that the run had. */
export async function resolveRun(store: RunStore, id: number, ends: ('from' | 'to')[]): Promise<Resolved> {
  const resolved = await resolveRequest(store.definitions, await repeatRequest(store, id));
  const run = await store.history.get(id, 2 ** 31 - 1);
  const other = ends.find((end) => formatEndpoint(resolved.transfer[end]) !== run[end]);
  if (other === undefined) return resolved;
  const role = other === 'from' ? 'source' : 'destination';
  throw new DataPortalError('usage', `"${run.definition}" is stored with another ${role} than run ${id} had.`);
}

/** The first rows that a table of the run's destination has now. `table` is its label there. */
export async function destinationRows(
  { store, engine }: Pick<Core, 'store' | 'engine'>,
  { id, table, rows }: { id: number; table: string; rows: number },
  signal?: AbortSignal,
): Promise<Preview> {
  const { transfer } = await resolveRun(store, id, ['to']);
  return engine.preview({ from: transfer.to }, table, { rows, signal });
}

/** The transfer of a run that had no definition, without secrets. */
export async function transferOf({ history }: RunStore, id: number): Promise<Transfer> {
  const { transfer } = await history.repeatOf(id);
  if (!transfer) throw new DataPortalError('usage', `Run ${id} was that of a definition.`);
  return { ...transfer, from: plainPart(transfer.from), to: plainPart(transfer.to) };
}
