/** The only file that reaches into tedious's private parts, which is why its version is pinned. */
import type { Socket } from 'node:net';
import { Transform } from 'node:stream';
import type { BulkLoad, Connection } from 'tedious';
import { DataPortalError } from '../../../../src-shared/errors.ts';

export const socketOf = (connection: Connection): Socket | undefined => connection.socket;

/** The driver would send the password in the clear to a server that declines to encrypt. */
export function insistOnEncryption(connection: Connection, server: string): void {
  const logIn = connection.sendLogin7Packet.bind(connection);
  connection.sendLogin7Packet = (): void => {
    if (connection.messageIo.tlsNegotiationComplete) return logIn();
    const message = `${server} offers no encryption. Set TLS to "off" if the network between is safe.`;
    throw new DataPortalError('unreachable', message);
  };
}

/** Makes a bulk load take encoded batches as its rows. The driver's own way sends each value through three streams. */
export function takeEncoded(load: BulkLoad): void {
  const tokens = new Transform({
    writableObjectMode: true,
    transform: ([data]: [Buffer], _, done) => done(null, data),
    flush: (done) => done(null, load.createDoneToken()),
  });
  tokens.push(load.getColMetaData());
  Object.assign(load, { rowToPacketTransform: tokens });
}
