import type { Endpoint } from '../../../src-shared/endpoint.ts';
import type { ProgressEvent, RowDifference } from '../../../src-shared/report.ts';
import type { LoadOptions, RunInput, Transfer } from '../../../src-shared/transfer.ts';

/** A URL, a file's path or a connection string, as `--from` and `--to` take it, or a connector's settings. */
export type Location = string | URL | Endpoint;

/** What `transfer`, `plan` and `verify` take. `mode` and the other load options hold for every table. */
export interface TransferOptions
  extends
    Omit<Transfer, 'from' | 'to' | 'load'>,
    LoadOptions,
    Pick<RunInput, 'values' | 'resetWatermarks' | 'confirmed'> {
  from: Location;
  to: Location;
  /** Called with each line of the run's log, and with each table's progress up to ten times a second. */
  onProgress?: (event: ProgressEvent) => void;
  /** Aborting it stops the servers' queries, and rejects with the kind `cancelled`. */
  signal?: AbortSignal;
}

export interface VerifyOptions extends TransferOptions {
  /** How many differing rows the result may list, over all tables. Default: 100,000. */
  maxDifferences?: number;
  /** Called with every row that differs, with its values in full. If it throws, the comparison fails. */
  onDifference?: (difference: RowDifference & { table: string }) => void;
}
