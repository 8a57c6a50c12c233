/** Syncing from a source's log. */

/** Starts the name of every replication slot and publication that DataPortal makes. */
export const READER_PREFIX = 'dataportal_';
export const READER_NAME = new RegExp(`^${READER_PREFIX}[0-9a-f]{20}$`);

/** What a source keeps for one copy that follows its log. */
export interface LogReader {
  /** The name of its replication slot and publication. */
  name: string;
  /** Absent where only the publication is left. */
  heldBytes?: number;
  /** A process is reading right now. */
  active: boolean;
}

/** How far a copy is behind its source. */
export interface Lag {
  /** How long ago the oldest transaction that the copy lacks committed, or how long the latest ones took to arrive. */
  seconds: number;
  /** The log that the source keeps for the copy. */
  heldBytes?: number;
}

export function megabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Such as "lag 0.2 s, the source holds 1.5 MB of log". */
export function describeLag({ seconds, heldBytes }: Lag): string {
  return `lag ${seconds.toFixed(1)} s${heldBytes === undefined ? '' : `, the source holds ${megabytes(heldBytes)} of log`}`;
}
