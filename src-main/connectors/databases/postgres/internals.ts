/** The only file that reaches into pg's private parts, which is why its version is pinned. */
import type { Socket } from 'node:net';
import type pg from 'pg';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { capitalised } from '../../../../src-shared/wording.ts';

export const socketOf = (client: pg.Client): Socket => client.connection.stream as Socket;

/** The process id that the server announced at the login. */
export function announcedProcess(client: pg.Client): number {
  return Number((client as pg.Client & { processID: number | null }).processID);
}

export interface Diversion {
  socket: Socket;
  /** Gives the socket back to the driver's parser, starting with these bytes. */
  end(rest: Buffer): void;
}

/** Sends a query, and gives the bytes of the reply to `take` instead of the driver's parser. */
export function divertReply(connection: pg.Connection, sql: string, take: (chunk: Buffer) => void): Diversion {
  const socket = connection.stream as Socket;
  const [parser] = socket.listeners('data') as [(chunk: Buffer) => void];
  socket.on('data', take).off('data', parser);
  connection.query(sql);
  const end = (rest: Buffer): void => {
    socket.off('data', take).on('data', parser).resume();
    parser(rest);
  };
  return { socket, end };
}

/** Makes a login fail, before it sends a password, unless the server proves that it is the other end of the TLS channel. */
export function requireChannelBinding(client: pg.Client, server: string): void {
  const { connection } = client;
  const refuse = (): void => {
    const message = `${capitalised(server)} offers no channel binding, which needs TLS and a SCRAM password. Set Channel Binding to "prefer" if the network between is safe.`;
    connection.stream.destroy();
    connection.emit('error', new DataPortalError('login', message));
  };
  let isProven = false;
  connection
    .on('authenticationCleartextPassword', refuse)
    .on('authenticationMD5Password', refuse)
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: string[] }) => {
      if (!client.ssl || !mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse();
    })
    // The driver fails the login if this message holds the wrong proof.
    .on('authenticationSASLFinal', () => (isProven = true))
    .on('readyForQuery', () => isProven || refuse());
}

/** The two-way stream that START_REPLICATION opens. */
export interface CopyBoth {
  /** Resolves once the server has begun it. */
  started: Promise<void>;
  send(message: Buffer): void;
  end(): void;
}

/** To be called before the command is sent. A message that `take` gets lies in a buffer that the driver uses again. */
export function expectCopyBoth(client: pg.Client, take: (message: Buffer) => void): CopyBoth {
  const connection = client.connection as pg.Connection & {
    sendCopyFromChunk(chunk: Buffer): void;
    endCopyFrom(): void;
  };
  connection.on('copyData', ({ chunk }: { chunk: Buffer }) => take(chunk));
  return {
    started: new Promise((resolve) => connection.once('replicationStart', () => resolve())),
    send: (message) => connection.sendCopyFromChunk(message),
    end: () => connection.endCopyFrom(),
  };
}
