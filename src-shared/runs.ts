import type { Failure } from './errors.ts';
import type { Lag } from './log.ts';
import type { RowChanges, TableProgress, TableResult, TransferResult } from './report.ts';
import { counted } from './wording.ts';

/** `cancelled`: someone asked for the run to stop. `interrupted`: its process was stopped, or died. */
export type RunStatus = 'queued' | 'running' | 'succeeded' | 'failed' | 'cancelled' | 'interrupted';

export function isActive(status: RunStatus): boolean {
  return status === 'queued' || status === 'running';
}

/** Who or what started a run. */
export interface Trigger {
  kind: 'window' | 'command-line' | 'listener' | 'watch' | 'schedule' | 'follow';
  user?: string;
  /** The network address that the request came from. */
  address?: string;
}

/** Times are ISO 8601, in UTC. The rows inserted, updated and deleted are known after a success. */
export interface RunSummary extends Partial<RowChanges> {
  /** Later runs have higher ids. */
  id: number;
  definition?: string;
  /** It ran with other settings than its definition has stored, so it is not that one's last result. */
  edited?: true;
  /** A URL or path, without secrets. */
  from: string;
  to: string;
  trigger: Trigger;
  status: RunStatus;
  queuedAt: string;
  startedAt?: string;
  endedAt?: string;
  /** Rows moved so far. They stay in the destination only if the run succeeds. */
  rows: number;
  bytes: number;
  /** For a feed's run that succeeded: how many files it refused, if any. */
  refusedFiles?: number;
  /** While it follows its source's log. */
  lag?: Lag;
  /** Why it ended, for every status but `succeeded`. */
  failure?: Failure;
  /** Whether Run Again can work: not when passwords came with a command or a URL, since those are not kept. */
  repeatable: boolean;
}

export interface LogLine {
  /** Counts from 0 within the run. The last line of a run starts with "FINISHED". */
  index: number;
  at: string;
  message: string;
}

/** A result in the history. One that version 0.1.0 recorded has neither effects nor the rows inserted, updated and deleted. */
export interface RecordedResult extends Optional<Omit<TransferResult, 'tables'>, keyof RowChanges | 'effects'> {
  tables: Optional<TableResult, keyof RowChanges>[];
}

type Optional<Whole, Keys extends keyof Whole> = Omit<Whole, Keys> & Partial<Pick<Whole, Keys>>;

/** Such as "16 files refused". Undefined for a run that refused none. */
export function describeRefusals({ refusedFiles }: Pick<RunSummary, 'refusedFiles'>): string | undefined {
  return refusedFiles ? `${counted(refusedFiles, 'file')} refused` : undefined;
}

/** Only the three counts, or undefined where they are not known. */
export function changesOf({ inserted, updated, deleted }: Partial<RowChanges>): RowChanges | undefined {
  return inserted === undefined || updated === undefined || deleted === undefined
    ? undefined
    : { inserted, updated, deleted };
}

/** Such as "12 inserted, 0 updated, 65 deleted". */
export function describeChanges({ inserted, updated, deleted }: RowChanges, format: (count: number) => string): string {
  return `${format(inserted)} inserted, ${format(updated)} updated, ${format(deleted)} deleted`;
}

/** A run in full. In a live update, `log` holds only the lines since the update before. */
export interface Run extends RunSummary {
  tables: TableProgress[];
  log: LogLine[];
  result?: RecordedResult;
}
