import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';

/**
 * Sees each chunk before it is passed on. `cut` drops every connection; `cut-after` first lets this chunk arrive.
 * After `stall` this connection passes nothing more, not even its end.
 */
export type Tap = (chunk: Buffer, direction: 'up' | 'down') => 'cut' | 'cut-after' | 'stall' | undefined;

/** A loopback relay to one of the test's own servers, whose connections can be cut, or each held to a rate. */
export async function openRelay({ url }: { url: string }, roundTripMs = 0, bytesPerSecond = Infinity) {
  const later = (work: () => void) => (roundTripMs > 0 ? void setTimeout(work, roundTripMs / 2) : work());
  const target = new URL(url);
  const sockets = new Set<Socket>();
  const stalled = new WeakSet<Socket>();
  const stallAll = () => sockets.forEach((socket) => stalled.add(socket));
  const relay = { url: '', stallAll, tap: undefined as Tap | undefined, isDown: false, connections: 0 };
  const server = createServer({ noDelay: true, allowHalfOpen: true }, (client) => {
    if (relay.isDown) return void client.destroy();
    relay.connections++;
    const upstream = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    const isStalled = () => stalled.has(client);
    for (const [from, to, direction] of [
      [client, upstream, 'up'],
      [upstream, client, 'down'],
    ] as const) {
      sockets.add(from);
      from
        .on('error', () => {})
        .on('close', () => (sockets.delete(from), isStalled() || later(() => to.destroySoon())));
      from.on('end', () => isStalled() || from.end());
      let paidUntil = 0;
      const resume = () => to.writableNeedDrain || performance.now() < paidUntil - 2 || from.resume();
      to.on('drain', resume);
      from.on('data', (chunk: Buffer) => {
        const verdict = relay.tap?.(chunk, direction);
        if (verdict === 'stall') stalled.add(client);
        if (isStalled()) return void from.pause();
        if (verdict !== 'cut') later(() => to.write(chunk) || from.pause());
        if (bytesPerSecond < Infinity) {
          paidUntil = Math.max(paidUntil, performance.now() - 20) + (chunk.length / bytesPerSecond) * 1000;
          from.pause();
          setTimeout(resume, Math.max(paidUntil - performance.now(), 0));
        }
        if (!verdict) return;
        for (const socket of sockets) if (verdict === 'cut' || socket !== to) socket.destroy();
      });
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const relayed = Object.assign(new URL(url), { port: (server.address() as AddressInfo).port });
  // A tap reads the statements.
  if (/^(postgres|mysql):/.test(url) && !relayed.search) relayed.search = 'sslmode=disable';
  relay.url = relayed.href;
  function close() {
    for (const socket of sockets) socket.destroy();
    server.close();
  }
  return Object.assign(relay, { close });
}

/** A relay that lasts until the test ends. */
export async function startRelay(database: { url: string }) {
  const relay = await openRelay(database);
  onTestFinished(relay.close);
  return relay;
}

/** Cuts once, when so many bytes have passed. */
export function cutAfterBytes(bytes: number): Tap {
  return (chunk) => (bytes > 0 && (bytes -= chunk.length) <= 0 ? 'cut' : undefined);
}
