/** Which service, and where. */
export interface Target {
  name: string;
  manager: 'systemd' | 'windows';
  /** systemd: the caller's own manager rather than the system's. */
  user: boolean;
  account?: string;
}

/** What a service runs. */
export interface Program {
  description: string;
  /** Absolute paths, and the arguments. */
  command: string[];
  /** Where relative paths count from. */
  folder: string;
  /** Variables that hold secrets, and so go into a file that only its owner reads. */
  secrets: Record<string, string>;
  /** How long it may take to stop. */
  stopSeconds: number;
}

export type Step =
  | { write: string; content: string }
  | { write: string; content: string; secretNames: string[] }
  | { remove: string }
  /** `advice` follows a failure's message. Without it, a failure does not matter. */
  | { run: string[]; advice?: string };
