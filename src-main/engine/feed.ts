/** The capability of a source that loads each of its inputs once, such as a folder into which files are dropped. */
import { z } from 'zod';
import type { Note } from '../../src-shared/report.ts';

/** One of a source's separate inputs, such as a feed's file, that has a row which the destination refuses. */
export const refusedInputSchema = z.object({ id: z.string().max(100), message: z.string().max(10_000) });
export type RefusedInput = z.infer<typeof refusedInputSchema>;

/** What a run tells a source that loads each of its inputs once. */
export const intakeSchema = z.object({
  /** The rows are added to those of earlier runs, without a key, so one that comes again would be there twice. */
  appends: z.boolean().optional(),
  /** `memory` is that of another definition, which loaded the same table from this source. */
  inherited: z.boolean().optional(),
  /** The inputs to leave out. */
  refused: z.array(refusedInputSchema).optional(),
  /** The rows are only tried, so the source fetches, moves and logs nothing. */
  trial: z.boolean().optional(),
});
export type Intake = z.infer<typeof intakeSchema>;

export interface FeedSource {
  /** The mode of a transfer that names none. */
  readonly defaultMode?: 'append' | 'upsert';
  /** Another machine has chosen that mode, and the table's name. */
  readonly isRemote?: boolean;
  /** A transfer asks this first. Notes mean that there is nothing to load: the run succeeds and changes nothing. */
  idle(): Promise<Note[] | undefined>;
}

/** The inputs of one snapshot. `Request` is a request to read it. */
export interface FeedInputs<Request> {
  /** Asked after the reads. If nothing has arrived since the last run, no mode removes the destination's rows. */
  nothingNew(): Promise<boolean>;
  /** Text for the next run, such as which files are loaded. It is asked for last, and commits with the rows. */
  memory(): Promise<string>;
  /** Leaves the input that has this request's last row out of later reads, and says so with `reason`. */
  refuse?(request: Request, reason: string): Promise<RefusedInput>;
  /** Called once the rows are live. It cannot fail the run any more. */
  committed(): Promise<Note[]>;
}
