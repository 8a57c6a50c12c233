/** Finds the inputs of a source, such as a feed's files, that the destination refuses. Nothing here commits. */
import { isKind, toFailure } from '../../../src-shared/errors.ts';
import type { Advised } from '../../../src-shared/remedies.ts';
import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import type { Connections } from '../connector.ts';
import type { RefusedInput } from '../feed.ts';
import type { Planning } from '../plan/types.ts';
import { inspectEnds, openEnds } from '../planner/ends.ts';
import { makePlan } from '../planner/plan.ts';
import { type Session, inSession } from '../session.ts';
import type { Batch, ReadRequest, Snapshot } from '../source.ts';
import { loadTables } from './load.ts';
import { takeLock } from './lock.ts';

/** With more refused inputs than this, the fault is hardly theirs. */
export const MOST_REFUSALS = 50;
/** Each trial loads this many times the rows of the one before, until one fails. */
const GROWTH = 32;

export const isRefusal = (error: unknown): boolean => isKind(error, 'value', 'constraint');

/** What the server itself said, without the advice for a whole run. */
function reasonOf(error: unknown): Advised {
  const { cause } = error as Error;
  if (cause instanceof Error) return reasonOf(cause);
  const { message, remedies } = toFailure(error);
  return { message: message.replace(/(?<!\.)$/, '.'), remedies };
}

export type Refusal = RefusedInput & Advised;

/** A source repeats a refusal as text alone. This gives its note or failure the remedies of the last one that it quotes. */
export function withRefusalRemedies<Told extends Advised>(told: Told, refusals: Refusal[]): Told {
  const quoted = refusals.filter(({ message, remedies }) => remedies && told.message.includes(message));
  const [last] = quoted.toSorted((a, b) => told.message.lastIndexOf(b.message) - told.message.lastIndexOf(a.message));
  return last ? { ...told, remedies: last.remedies } : told;
}

/** Loads the first rows of a snapshot's one table, as far as the destination can go without committing. */
class Trials {
  /** The most rows that the last trial read, and how it asked for them. */
  rows = 0;
  request?: ReadRequest;

  constructor(
    private readonly connections: Connections,
    private readonly planning: Planning,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves to the reason if the destination refuses the rows. */
  async run(limit: number): Promise<Advised | undefined> {
    const { tables, notes, streams } = this.planning.snapshot;
    this.rows = 0;
    try {
      const snapshot: Snapshot = { tables, notes, streams, read: (request) => this.read({ ...request, limit }) };
      await inSession(this.connections, this.signal, (session) => this.load(session, snapshot));
      return undefined;
    } catch (error) {
      if (isRefusal(error)) return reasonOf(error);
      throw error;
    }
  }

  private async *read(request: ReadRequest): AsyncGenerator<Batch> {
    this.request = request;
    let rows = 0;
    for await (const batch of this.planning.snapshot.read(request)) {
      this.rows = Math.max(this.rows, (rows += batch.rows));
      yield batch;
    }
  }

  private async load(session: Session, snapshot: Snapshot): Promise<void> {
    const { transfer, lockTimeoutMs } = this.planning;
    const destination = await session.openDestination(transfer.to);
    await takeLock(destination, lockTimeoutMs, session.signal, () => undefined);
    const inventory = await destination.inventory(this.planning.ownership.owner.toSchema);
    const planning: Planning = { ...this.planning, destination, snapshot, inventory, olderValues: new Map() };
    const { tables } = await makePlan(planning);
    await loadTables(tables, { ...planning, signal: session.signal, spool: session.spool, emit: () => undefined });
    if (!tables.some(({ merge }) => merge)) return;
    const [{ ledger }, { fireTriggers }] = [planning.inventory, transfer];
    await destination.rehearse?.({ drop: [], dropViews: false, ledger, lockTimeoutMs, fireTriggers });
  }
}

/** The number of the first row that the destination refuses, and why. */
async function firstRefused(trials: Trials): Promise<{ row: number; reason: Advised } | undefined> {
  let [taken, limit] = [0, GROWTH];
  let reason = await trials.run(limit);
  for (; reason === undefined; reason = await trials.run(limit)) {
    if (trials.rows < limit) return undefined;
    [taken, limit] = [limit, limit * GROWTH];
  }
  let row = trials.rows;
  while (row - taken > 1) {
    const middle = Math.floor((taken + row) / 2);
    const found = await trials.run(middle);
    if (found === undefined) taken = middle;
    else [row, reason] = [middle, found];
  }
  return { row, reason };
}

/** The inputs that are refused besides the `known` ones. None if the destination refuses the load whatever its rows. */
export async function findRefusals(
  connections: Connections,
  transfer: Transfer,
  { signal, ...input }: RunInput & { signal?: AbortSignal },
  known: RefusedInput[],
): Promise<Refusal[]> {
  const found: Refusal[] = [];
  const search = async (session: Session): Promise<void> => {
    const source = await session.openSource(transfer.from);
    await source.feed?.idle();

    // The source stays open for all trials, and each trial opens the destination anew.
    const planning = await inSession(connections, session.signal, async (inner) =>
      inspectEnds(await openEnds(inner, transfer, input, source), { ...input, refused: known, trial: true }),
    );
    const trials = new Trials(connections, planning, session.signal);
    if ((await trials.run(0)) !== undefined) return;
    while (known.length + found.length < MOST_REFUSALS) {
      const first = await firstRefused(trials);
      const refused =
        first &&
        (await planning.snapshot.inputs?.refuse?.({ ...trials.request!, limit: first.row }, first.reason.message));
      if (!refused) return;
      found.push({ ...refused, remedies: first.reason.remedies });
    }
  };
  // Any other failure ends the search. The run meets it again, or reports the one that it had.
  await inSession(connections, signal, search).catch((error: unknown) => {
    if (isKind(error, 'cancelled')) throw error;
  });
  return found;
}
