/** What the engine does about a connector that has never met its real server. */
import type { Note } from '../../src-shared/report.ts';
import type { Transfer } from '../../src-shared/transfer.ts';
import type { Connections } from './connector.ts';

export function untriedCautions(connections: Connections, { from, to }: Transfer): Note[] {
  const messages = [connections.untried?.(from, 'source'), connections.untried?.(to, 'destination')];
  return messages.flatMap((message) => (message === undefined ? [] : { kind: 'caution', message }));
}

/** A load into such a destination is verified, unless the transfer says otherwise. */
export function withDefaultVerify(connections: Connections, transfer: Transfer): Transfer {
  return { ...transfer, verify: transfer.verify ?? connections.untried?.(transfer.to, 'destination') !== undefined };
}
