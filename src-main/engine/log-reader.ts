/** How much a source keeps for a copy that reads its log, and under which name. */
import { hash } from 'node:crypto';
import { READER_PREFIX } from '../../src-shared/log.ts';
import type { RunInput, Transfer } from '../../src-shared/transfer.ts';
import type { Connections } from './connector.ts';

const DEFAULT_MAX_LOG_GIGABYTES = 10;

export function digestOf(...parts: unknown[]): string {
  return hash('sha256', JSON.stringify(parts)).slice(0, 20);
}

/**
 * The name of a copy's replication slot and publication. It follows from the two ends, so that a copy which is dropped
 * and made again leaves no slot behind. Other transfers between the same ends differ by their definition, or else by
 * their choice of tables.
 */
export function readerName(connections: Pick<Connections, 'address'>, transfer: Transfer, input: RunInput): string {
  const { from, to, toSchema, tables = [], exclude = [] } = transfer;
  const owner = input.definition === undefined ? [tables, exclude] : [input.definition, input.definitionId];
  return READER_PREFIX + digestOf(from.settings.database, connections.address(to), toSchema, owner);
}

/** Why the source should stop keeping its log for a transfer, if it keeps too much. */
export function excessOf({ maxLogGigabytes = DEFAULT_MAX_LOG_GIGABYTES }: Transfer, heldBytes = 0): string | undefined {
  const isPast = heldBytes > maxLogGigabytes * 1e9;
  return isPast ? `the replication slot held more than ${maxLogGigabytes} GB of log, and was given up` : undefined;
}
