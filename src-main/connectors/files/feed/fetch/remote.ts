/** A file that a feed can fetch. */
export interface RemoteFile {
  /** The name that it gets. It comes from elsewhere, and is not trusted. */
  name: string;
  /** Names it in messages, without secrets. */
  label: string;
  /** Changes with its content. Absent where only downloading tells. */
  version?: string;
  /** Milliseconds since 1970. */
  modified?: number;
  /** Ends only after the last byte: a download cut short throws. */
  read(): AsyncIterable<Buffer>;
}

/** A place that files are fetched from. It connects at first use, and changes nothing there. */
export interface Remote {
  label: string;
  /** Oldest first. */
  list(): Promise<RemoteFile[]>;
  /** Makes sure that the files can be reached, where listing them does not. */
  test?(): Promise<void>;
  /** Never throws. */
  close(): Promise<void>;
}

/** How long a server may stay silent in the middle of an answer. */
export const SILENCE_MS = 60_000;

export function byAge(a: RemoteFile, b: RemoteFile): number {
  return (a.modified ?? 0) - (b.modified ?? 0) || a.label.localeCompare(b.label, 'en', { numeric: true });
}
