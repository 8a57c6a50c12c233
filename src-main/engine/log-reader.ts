/** What a transfer's options alone say about its use of the source's log. */
import { hash } from 'node:crypto';
import { DataPortalError } from '../../src-shared/errors.ts';
import { READER_PREFIX } from '../../src-shared/log.ts';
import { type Advised, advised, remedy } from '../../src-shared/remedies.ts';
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

export function noLog(): DataPortalError {
  const otherwise = remedy('Sync by comparison', { option: 'fromLog', value: false });
  return new DataPortalError(
    'usage',
    advised`This source has no log to read: that takes a direct connection to PostgreSQL, MySQL or MariaDB. ${otherwise}.`,
  );
}

/** Refuses options for the log that cannot work together with the transfer's others. */
export function checkLogOptions({ fromLog, follow, maxLogGigabytes, query, load, shapes = {} }: Transfer): void {
  const refuse = (message: Advised): never => {
    throw new DataPortalError('usage', message);
  };
  if (!fromLog) {
    const needs = remedy('a sync from the log', { option: 'fromLog' });
    if (follow) refuse(advised`Following needs ${needs}.`);
    if (maxLogGigabytes !== undefined) refuse(advised`A limit on the log that is kept needs ${needs}.`);
  } else if (query !== undefined)
    refuse(
      advised`The log has the changes of tables, not of a query. ${remedy('Choose tables', { option: 'tables' })}.`,
    );
  else if (load?.mode !== 'sync' || Object.values(shapes).some((shape) => (shape.load?.mode ?? 'sync') !== 'sync'))
    refuse(advised`Only a sync can read the log. ${remedy('Sync every table', { option: 'mode', value: 'sync' })}.`);
}
