import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import type { Destination } from '../destination.ts';
import type { RefusedInput } from '../feed.ts';
import type { Borrower } from '../lending.ts';
import { sameDatabase } from '../plan/options.ts';
import { Ownership } from '../plan/ownership.ts';
import { findScope } from '../plan/scope.ts';
import type { Ends, Planning } from '../plan/types.ts';
import type { Session } from '../session.ts';
import type { Source } from '../source.ts';
import { locateCopy, locateTables } from './locate.ts';
import { objectRequest } from './objects/request.ts';
import { spared } from './sparing.ts';

const LOCK_TIMEOUT_SECONDS = 15;

type Opened = Omit<Ends, 'snapshot' | 'targets'>;

interface Purpose {
  peek?: boolean;
  /** As in a snapshot's request. */
  refused?: RefusedInput[];
  trial?: boolean;
  atLogPosition?: boolean;
}

function refuseSelf(source: Source, destination: Destination): void {
  if (source.fingerprint === destination.fingerprint) throw sameDatabase();
}

/** Connects to the destination and finds what the transfer takes. A fault of the source is reported first. */
export async function openEnds(session: Session, source: Source, transfer: Transfer, input: RunInput): Promise<Opened> {
  const opening = session.openDestination(transfer.to);
  opening.catch(() => undefined);
  const scope = await findScope(transfer, source, input.values);
  const destination = await opening;
  refuseSelf(source, destination);
  return { source: spared(source, transfer, session.signal), scope, destination };
}

/** Looks at the destination as it stands, and only then fixes the view of the source, which lies at `address`. */
export async function inspectEnds(
  ends: Opened,
  transfer: Transfer,
  address: string,
  { definition, definitionId, resetWatermarks, peek, refused, trial, atLogPosition }: RunInput & Purpose,
): Promise<Planning> {
  const { scope, inventory, toSchema } = await locateCopy(ends.scope, ends.destination, address);
  const { names } = ends.destination.capabilities;
  const modes = ends.scope.chosen.map(({ load }) => load.mode);
  const adds = modes.every((mode) => mode === 'append' || mode === 'upsert');
  const targets = locateTables(scope, inventory, address, names);
  const continued = adds ? targets : [];
  const ownership = new Ownership(inventory, { source: address, definition, definitionId, toSchema }, names, continued);
  const [own, inherited] = [ownership.memory(), ownership.inheritedMemory()];
  const { dialect } = ends.destination;
  const snapshot = await ends.source.snapshot({
    ...ends.scope.request,
    ...objectRequest(ends, transfer, inventory.ledger),
    reset: resetWatermarks,
    peek,
    atLogPosition,
    borrower: peek ? undefined : borrowerFor(ends, transfer),
    dialect,
    memory: own ?? inherited,
    intake: { appends: modes.every((mode) => mode === 'append'), inherited: own === undefined, refused, trial },
  });
  return {
    ...ends,
    scope,
    snapshot,
    targets,
    transfer,
    inventory,
    ownership,
    resetWatermarks,
    lockTimeoutMs: lockTimeoutOf(transfer),
    olderValues: new Map(),
  };
}

/** The destination's offer, if the transfer takes every table just as it is. */
function borrowerFor(
  { source, scope, destination }: Pick<Ends, 'source' | 'scope' | 'destination'>,
  { shapes = {}, casts = {}, names, verify, maxBytesPerSecond }: Transfer,
): Borrower | undefined {
  const isShaped = Object.keys({ ...shapes, ...casts }).length > 0 || names !== undefined;
  const isPlain =
    !isShaped && !verify && !maxBytesPerSecond && scope.chosen.every(({ load }) => load.mode === 'snapshot');
  return isPlain && source.lends && source.dialect === destination.dialect ? destination.borrower : undefined;
}

/** In milliseconds. */
export function lockTimeoutOf({
  lockTimeoutSeconds = LOCK_TIMEOUT_SECONDS,
}: Pick<Transfer, 'lockTimeoutSeconds'>): number {
  return lockTimeoutSeconds * 1000;
}
