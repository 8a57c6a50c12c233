/**
 * Asks the server for its binary log, on a connection that we logged in ourselves. This is the only file that reaches
 * into the private parts of @vlasky/zongji, which is why its version is pinned. The library sends the request and
 * parses the events that it is handed; the frequent ones never reach it.
 * https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_replication.html
 */
import { randomInt } from 'node:crypto';
import ZongJi from '@vlasky/zongji';
import type { Connection } from 'mysql2';
import { type Command, type Packet, watchCommands } from '../internals.ts';
import type { WireType } from './fields.ts';

interface DumpCommand extends Command {
  _callback(error: Error | undefined, event: unknown): void;
}

/** An event's members, as far as they are used. Each belongs to some types only. */
export interface ParsedEvent {
  binlogName: string;
  schema: string;
  query: string;
  schemaName: string;
  tableName: string;
  columnTypes: number[];
  columnsMetadata: WireType['metadata'][];
  onePhase: boolean;
}

export interface DumpListener {
  /** The event lies in `bytes` from `start` to `end`, which is before its checksum. Both it and `parse` last only for the call. */
  onEvent(bytes: Buffer, start: number, end: number, parse: () => ParsedEvent): void;
  onEnd(error: Error): void;
}

/** An idle server sends a heartbeat this often, so that both sides notice when the other has gone. */
const HEARTBEAT_NANOSECONDS = 2e9;
const [FORMAT_DESCRIPTION, CHECKSUM_BYTES] = [15, 4];

/** The log was written under another `binlog_checksum` than the server has now. */
export class ChecksumChanged extends Error {}

export function dump(connection: Connection, file: string, offset: number, listener: DumpListener): void {
  const zongji = new ZongJi({});
  const internals = zongji as unknown as { useChecksum: boolean };

  const intercept = (command: DumpCommand): void => {
    const execute = command.execute.bind(command);
    let current: Packet | undefined;
    let outcome: [Error | undefined, unknown] = [undefined, undefined];
    command._callback = (...result): void => void (outcome = result);
    command.onResult = (error): void => listener.onEnd(error);
    const parse = (): ParsedEvent => {
      execute(current, connection);
      if (outcome[0]) throw outcome[0];
      return outcome[1] as ParsedEvent;
    };
    command.execute = (packet): boolean => {
      // A packet that does not begin with a zero is an error, or the end.
      if (packet?.buffer[packet.offset] !== 0) {
        const isOver = execute(packet, connection);
        if (isOver) listener.onEnd(new Error('The server stopped sending its log.'));
        return isOver;
      }
      current = packet;
      const { buffer, offset: marker, end } = packet;
      try {
        const isFormat = buffer[marker + 5] === FORMAT_DESCRIPTION;
        if (isFormat && Boolean(buffer[end - CHECKSUM_BYTES - 1]) !== internals.useChecksum)
          throw new ChecksumChanged();
        listener.onEvent(buffer, marker + 1, end - (internals.useChecksum ? CHECKSUM_BYTES : 0), parse);
      } catch (error) {
        listener.onEnd(error as Error);
      }
      return false;
    };
  };

  watchCommands(connection, (command) => '_callback' in command && intercept(command as DumpCommand));
  // The library runs its few queries before the request, so one connection serves for both.
  Object.assign(zongji, { connection, ctrlConnection: connection, _warnUnsupportedEvent: () => undefined });
  zongji.on('error', (error: Error) => listener.onEnd(error));
  const heartbeat = `SET @master_heartbeat_period = ${HEARTBEAT_NANOSECONDS}, @source_heartbeat_period = ${HEARTBEAT_NANOSECONDS}`;
  connection.query(heartbeat, (error) => {
    if (error) return listener.onEnd(error);
    // The server ends an earlier request with the same id, so no two readers may share one, nor one with a replica.
    zongji.start({ serverId: randomInt(2 ** 31, 2 ** 32), filename: file, position: offset });
  });
}
