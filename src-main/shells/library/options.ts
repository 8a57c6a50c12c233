import type { Endpoint } from '../../../src-shared/endpoint.ts';
import type { ProgressEvent } from '../../../src-shared/report.ts';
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
