import { type BirpcReturn, createBirpc } from 'birpc';

/** A worker, its `parentPort`, a child process, or that child's `process`. */
interface Peer {
  on(event: 'message', listener: (message: unknown) => void): unknown;
}

/** The other side's functions, as promises. `$close` rejects the calls that are still waiting. */
export type Remote<Functions extends object> = BirpcReturn<Functions, object>;

/** Lets two threads or processes call each other's functions. Calls arrive in order, and may take any time. */
export function connectRpc<Functions extends object>(
  own: object,
  peer: Peer,
  post: (message: { a?: unknown[] }) => unknown,
): Remote<Functions> {
  return createBirpc<Functions, object>(own, {
    post,
    on: (listener) => void peer.on('message', listener),
    timeout: -1,
  });
}
