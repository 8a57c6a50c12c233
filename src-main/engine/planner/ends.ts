import type { RunInput, Transfer } from '../../../src-shared/transfer.ts';
import type { Intake } from '../feed.ts';
import type { Ledger } from '../ledger.ts';
import type { Borrower } from '../lending.ts';
import { sameDatabase } from '../plan/options.ts';
import { Ownership } from '../plan/ownership.ts';
import { findScope } from '../plan/scope.ts';
import type { OpenEnds, Planning } from '../plan/types.ts';
import type { Session } from '../session.ts';
import type { SnapshotRequest, Source } from '../source.ts';
import { carriesCode } from '../translator/translator.ts';
import { locateCopy, locateTables } from './locate.ts';
import { spared } from './sparing.ts';

const LOCK_TIMEOUT_SECONDS = 15;

type Purpose = Pick<SnapshotRequest, 'peek' | 'atLogPosition'> & Pick<Intake, 'refused' | 'trial'>;

/** Connects to the destination and finds what the transfer takes. A fault of the source is reported first. */
export async function openEnds(
  session: Session,
  transfer: Transfer,
  input: RunInput,
  opened?: Source,
): Promise<OpenEnds> {
  const source = opened ?? (await session.openSource(transfer.from));
  const opening = session.openDestination(transfer.to);
  opening.catch(() => undefined);
  const scope = await findScope(transfer, source, input.values);
  const destination = await opening;
  if (source.fingerprint === destination.fingerprint) throw sameDatabase();
  const address = session.address(transfer.from);
  return { transfer, source: spared(source, transfer, session.signal), address, scope, destination };
}

/** Looks at the destination as it stands, and only then fixes the view of the source. */
export async function inspectEnds(ends: OpenEnds, input: RunInput & Purpose): Promise<Planning> {
  const { transfer, source, address, destination } = ends;
  const { definition, definitionId, resetWatermarks, peek, refused, trial, atLogPosition } = input;
  const { scope, inventory, toSchema } = await locateCopy(ends);
  const { names } = destination.capabilities;
  const modes = scope.chosen.map(({ load }) => load.mode);
  const adds = modes.every((mode) => mode === 'append' || mode === 'upsert');
  const targets = locateTables(scope, inventory, address, names);
  const continued = adds ? targets : [];
  const ownership = new Ownership(inventory, { source: address, definition, definitionId, toSchema }, names, continued);
  const [own, inherited] = [ownership.memory(), ownership.inheritedMemory()];
  const snapshot = await source.snapshot({
    ...scope.request,
    ...objectRequest(ends, inventory.ledger),
    reset: resetWatermarks,
    peek,
    atLogPosition,
    borrower: peek ? undefined : borrowerFor(ends),
    dialect: destination.dialect,
    memory: own ?? inherited,
    intake: { appends: modes.every((mode) => mode === 'append'), inherited: own === undefined, refused, trial },
  });
  return {
    ...ends,
    scope,
    snapshot,
    // A source may settle its dialect only with its snapshot.
    sameVendor: source.dialect === destination.dialect,
    targets,
    inventory,
    ownership,
    resetWatermarks,
    lockTimeoutMs: lockTimeoutOf(transfer),
    olderValues: new Map(),
  };
}

/** Which of the source's objects a transfer asks for. */
function objectRequest(ends: OpenEnds, ledger: Ledger): Pick<SnapshotRequest, 'objects' | 'withCode'> {
  const { transfer, source, scope, destination } = ends;
  if (!carriesCode(ends) || !destination.objects) return {};
  // A share's workspace takes no code from other transfers either.
  if (ledger.some(({ shared }) => shared)) return {};
  // Another vendor's objects are asked for in order to translate the views, and to hand over the SQL of the rest.
  if (source.dialect !== destination.dialect && !(scope.whole && destination.translation)) return {};
  if (scope.whole) return { objects: 'all', withCode: transfer.withCode };
  return scope.request.tables.length > 0 ? { objects: 'needed', withCode: transfer.withCode } : {};
}

/** The destination's offer, if the transfer takes every table just as it is. */
function borrowerFor({ transfer, source, scope, destination }: OpenEnds): Borrower | undefined {
  const { shapes = {}, casts = {}, names, verify, maxBytesPerSecond } = transfer;
  const isShaped = Object.keys({ ...shapes, ...casts }).length > 0 || names !== undefined;
  const isPlain =
    !isShaped && !verify && !maxBytesPerSecond && scope.chosen.every(({ load }) => load.mode === 'snapshot');
  return isPlain && source.lends && source.dialect === destination.dialect ? destination.borrower : undefined;
}

/** In milliseconds. */
export function lockTimeoutOf(transfer?: Transfer): number {
  return (transfer?.lockTimeoutSeconds ?? LOCK_TIMEOUT_SECONDS) * 1000;
}
