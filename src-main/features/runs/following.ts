/** A run that follows its source's log has no end, so it must keep no other run waiting. */
import type { Trigger } from '../../../src-shared/runs.ts';
import { connections } from '../../connectors/endpoints.ts';
import { readerName } from '../../engine/log-reader.ts';
import type { Claim, History, Order } from './history.ts';

const FOLLOWING = 'following ';

/** Those who wait for a run's end. For them a transfer that follows runs once, until the copy has caught up. */
const WAITING: Trigger['kind'][] = ['listener', 'schedule', 'watch'];

/** Runs of one line take turns. That is their destination, but each copy that is followed has a line of its own. */
export function lineOf(order: Order): string {
  const { transfer } = order;
  return transfer.follow ? FOLLOWING + readerName(connections, transfer, order) : connections.address(transfer.to);
}

export function isFollowing({ destination }: Pick<Claim, 'destination'>): boolean {
  return destination.startsWith(FOLLOWING);
}

/** The order as it is carried out. It does not follow where another run already does. */
export async function withoutSecondFollower(history: History, order: Order, { kind }: Trigger): Promise<Order> {
  if (!order.transfer.follow || kind === 'follow') return order;
  const isOnce =
    WAITING.includes(kind) || (await history.claims()).some(({ destination }) => destination === lineOf(order));
  return isOnce ? { ...order, transfer: { ...order.transfer, follow: undefined } } : order;
}
