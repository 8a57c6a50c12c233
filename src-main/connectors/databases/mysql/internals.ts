/** The only file that reaches into mysql2's private parts, which is why its version is pinned. */
import type { Socket } from 'node:net';
import type { Connection, Query } from 'mysql2';

const CLIENT_SSL = 0x800;

export interface Packet {
  buffer: Buffer;
  offset: number;
  end: number;
  isEOF(): boolean;
}

type RowState = (this: unknown, packet: Packet, connection: unknown) => unknown;

export function socketOf(connection: Connection): Socket {
  return (connection as unknown as { stream: Socket }).stream;
}

/** The driver reads its `ssl` setting only after the server's greeting, which says whether the server has TLS. */
export function encryptIfOffered(connection: Connection): void {
  const { ssl } = connection.config;
  const greeted = connection as unknown as { serverCapabilityFlags: number };
  Object.defineProperty(connection.config, 'ssl', {
    get: () => (greeted.serverCapabilityFlags & CLIENT_SSL ? ssl : false),
  });
}

/** For an IP address the driver gives TLS no name, and Node would check the certificate against "localhost". */
export function nameHostForTls(connection: Connection): void {
  Object.assign(socketOf(connection), { _host: connection.config.host });
}

/** Gives a query's row packets to `take` instead of the driver's parser. It must be called before the first arrives. */
export function divertRows(query: Query, take: (packet: Packet) => void): void {
  const command = query as unknown as { row: RowState };
  const original = command.row;
  command.row = function next(packet, connection) {
    if (packet.isEOF()) return original.call(this, packet, connection);
    take(packet);
    return next;
  };
}

/** What the driver hands each packet of a reply to, until `execute` gives true. */
export interface Command {
  execute(packet: Packet | undefined, connection: unknown): boolean;
  onResult?(error: Error): void;
}

/** Lets `see` alter each command that is queued on a connection from now on. */
export function watchCommands(connection: Connection, see: (command: Command) => void): void {
  const driver = connection as unknown as { addCommand(command: Command): unknown };
  const addCommand = driver.addCommand.bind(driver);
  driver.addCommand = (command): unknown => {
    see(command);
    return addCommand(command);
  };
}
