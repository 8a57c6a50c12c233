import { setMaxListeners } from 'node:events';
import type { Endpoint } from '../../src-shared/endpoint.ts';
import { DataPortalError, cancelled, toFailure } from '../../src-shared/errors.ts';
import { Spool } from './compare/spool.ts';
import type { Connections } from './connector.ts';
import type { Destination } from './destination.ts';
import type { Source } from './source.ts';

/** Opens ends that are closed when the work is over. */
export interface Session {
  /** Aborted when the caller cancels, and when the work fails. */
  signal: AbortSignal;
  /** Holds rows for as long as the work lasts. */
  spool: Spool;
  address(endpoint: Endpoint): string;
  openSource(endpoint: Endpoint): Promise<Source>;
  openDestination(endpoint: Endpoint): Promise<Destination>;
}

/** Runs some work, closes what it opened, and lets only a `DataPortalError` out. */
export async function inSession<Result>(
  connections: Connections,
  outer: AbortSignal | undefined,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(0, signal);
  const abort = (): void => controller.abort(cancelled());
  const opening: Promise<Source | Destination>[] = [];
  const keep = <End extends Source | Destination>(end: Promise<End>): Promise<End> => (opening.push(end), end);

  const spool = new Spool();
  let failure: string | undefined;
  outer?.addEventListener('abort', abort);
  try {
    outer?.throwIfAborted();
    return await work({
      signal,
      spool,
      address: (endpoint) => connections.address(endpoint),
      openSource: (endpoint) => keep(connections.openSource(endpoint, signal)),
      openDestination: (endpoint) => keep(connections.openDestination(endpoint, signal)),
    });
  } catch (error) {
    const wasCancelled = outer?.aborted;
    failure = toFailure(wasCancelled ? cancelled() : error).message;
    abort();
    if (wasCancelled) throw cancelled();
    throw error instanceof DataPortalError
      ? error
      : new DataPortalError('failed', toFailure(error).message, { cause: error });
  } finally {
    outer?.removeEventListener('abort', abort);
    await Promise.allSettled([...opening.map(async (end) => (await end).close(failure)), spool.close()]);
  }
}

/** Says which table an error is about, unless it does already. */
export function namingTable(error: unknown, label: string): unknown {
  if (!(error instanceof DataPortalError) || error.tables || error.kind === 'cancelled') return error;
  return new DataPortalError(error.kind, `Table "${label}": ${error.message}`, { cause: error, tables: [label] });
}
