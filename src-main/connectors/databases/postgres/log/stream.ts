/** The streaming replication protocol: https://www.postgresql.org/docs/current/protocol-replication.html */
import { setTimeout as sleep } from 'node:timers/promises';
import { DataPortalError } from '../../../../../src-shared/errors.ts';
import { LogBusy, LogGone, type LogPosition, type LogStream } from '../../../../engine/change-log.ts';
import { LogQueue } from '../../../kit/log-queue.ts';
import { expectCopyBoth, socketOf } from '../internals.ts';
import { type PgSession, sqlState } from '../session.ts';
import { PgoutputDecoder } from './decoder.ts';
import { messageParser } from './internals.ts';
import { SLOT_IN_USE } from './slots.ts';

const [DATA, KEEPALIVE, STATUS] = [...'wkr'].map((letter) => letter.charCodeAt(0)) as [number, number, number];
const DATA_HEADER_BYTES = 25;
/** The server's clock counts microseconds from the year 2000. */
const EPOCH_MS = Date.UTC(2000, 0, 1);
const STATUS_INTERVAL_MS = 5000;
const GOODBYE_MS = 2000;

/** The slot or the publication is missing, the slot was invalidated, or a file of the log was removed. */
const GONE = ['42704', '55000', '58P01'];

function positionAt(chunk: Buffer, offset: number): LogPosition {
  return { at: `${chunk.toString('hex', offset, offset + 4)}/${chunk.toString('hex', offset + 4, offset + 8)}` };
}

function streamError(error: unknown): Error {
  if (sqlState(error) === SLOT_IN_USE) return new LogBusy();
  return GONE.includes(sqlState(error))
    ? new LogGone('the replication slot cannot be read any more')
    : (error as Error);
}

export async function startStream(
  session: PgSession,
  name: string,
  from: LogPosition,
  tables: ConstructorParameters<typeof PgoutputDecoder>[1],
): Promise<LogStream> {
  const queue = new LogQueue(socketOf(session.client));
  const decoder = new PgoutputDecoder(messageParser(), tables, queue.push);
  let received = from;

  /**
   * Only `flushed` moves the slot. A reader whose last report has none is never taken for a synchronous standby, and
   * does not keep the server from shutting down.
   */
  const report = (flushed?: LogPosition): void => {
    const status = Buffer.alloc(34);
    status[0] = STATUS;
    status.write(received.at.replace('/', ''), 1, 'hex');
    if (flushed) status.write(flushed.at.replace('/', ''), 9, 'hex');
    status.writeBigInt64BE(BigInt(Date.now() - EPOCH_MS) * 1000n, 25);
    // The answer shows that the connection is alive.
    status[33] = Number(isSilent);
    if (!session.closed && !isClosing) channel.send(status);
  };
  let [isSilent, isClosing] = [false, false];

  const channel = expectCopyBoth(session.client, (chunk) => {
    isSilent = false;
    if (isClosing) return;
    try {
      if (chunk[0] === DATA) decoder.decode(chunk, DATA_HEADER_BYTES);
      else if (chunk[0] === KEEPALIVE) {
        const position = positionAt(chunk, 1);
        if (position.at > received.at) received = position;
        if (!decoder.isInTransaction) queue.push({ kind: 'position', position });
        if (chunk[17]) report();
      }
    } catch (error) {
      queue.fail(error as Error);
    }
  });

  // A transaction is sent only once it is read, so the timeout must outlast the pauses between our reports.
  const { rows } = await session.query(`SET wal_sender_timeout = '60s';
    SELECT (extract(epoch FROM pg_catalog.clock_timestamp()) * 1000)::float8 AS now`);
  decoder.clockOffset = Date.now() - (rows[0] as { now: number }).now;
  const timer = setInterval(() => {
    report();
    isSilent = true;
  }, STATUS_INTERVAL_MS).unref();
  const ended = session
    .query(`START_REPLICATION SLOT ${name} LOGICAL ${from.at} (proto_version '1', publication_names '${name}')`)
    .then(() => new DataPortalError('interrupted', `${session.server} stopped sending its log.`), streamError)
    .then((error) => {
      clearInterval(timer);
      queue.fail(error);
      return error;
    });
  const refusal = await Promise.race([channel.started, ended]);
  if (refusal) {
    session.close();
    throw refusal;
  }

  return {
    next: (waitMs) => queue.next(waitMs),
    confirm(position) {
      report(position);
      report();
    },
    /** An orderly end makes sure that the server has taken the last confirmation, and has let go of the slot. */
    async close() {
      if (isClosing) return;
      isClosing = true;
      queue.fail(new Error('The stream was closed.'));
      if (!session.closed) channel.end();
      await Promise.race([ended, sleep(GOODBYE_MS, undefined, { ref: false })]);
      session.close();
    },
  };
}
