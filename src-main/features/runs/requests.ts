import { withoutPermissions } from '../../../src-shared/permissions.ts';
import type { ProgressEvent } from '../../../src-shared/report.ts';
import type { Run, RunSummary, Trigger } from '../../../src-shared/runs.ts';
import { type RunInput, type Transfer, usesMode } from '../../../src-shared/transfer.ts';
import { formatEndpoint } from '../../connectors/endpoints.ts';
import { fieldsOf, secretNames } from '../definitions/index.ts';
import { lineOf } from './following.ts';
import type { NewRun, Order, Repeat } from './history.ts';
import type { Resolved } from './resolve.ts';

/** Without `transfer`, the stored definition that `definition` names is run. */
export interface RunRequest extends RunInput, Repeat {
  trigger: Trigger;
  /**
   * Lets identical requests from one trigger share a run that has not started yet. Transfers that append never do,
   * since each request is to add its own rows.
   */
  share?: boolean;
  /** Names an event that several processes may notice. Only the first request for it starts a run. */
  occasion?: string;
  /** Names what a user submitted. A repeat gets the first request's run, in any process and after a restart. */
  submission?: string;
  /** Set by the queue: `transfer` is not what the definition has stored. */
  edited?: boolean;
  onProgress?: (event: ProgressEvent) => void;
}

/** One request's hold on a run. */
export interface Ticket {
  id: number;
  /** The ended run, whatever its status. Never rejects, and stays pending if this node stops and others carry on. */
  finished: Promise<Run>;
  /** Gives the request up. The run is cancelled, unless other requests still share it; the answer says which. */
  withdraw(): boolean;
}

export function toOrder({ transfer, input }: Resolved): Order {
  return { transfer, ...input, idempotent: !usesMode(transfer, 'append') };
}

/** Whether an end is a file or a folder, whose path means something only on the machine where it was given. */
export function namesLocalFile({ from, to }: Transfer): boolean {
  return [from, to].some(({ connector }) => fieldsOf(connector).some(({ file, required }) => file && required));
}

/** Passwords are kept for Run Again only when the installation's owner typed them into the window. */
function repeatOf({ transfer, definition, loadedFrom, shareTables, values, trigger }: RunRequest): Repeat | undefined {
  if (definition !== undefined || !transfer) return { definition, shareTables, values };
  const ends = trigger.kind === 'window' ? [] : [transfer.from, transfer.to];
  if (ends.some((end) => secretNames(end).some((name) => end.settings[name]))) return undefined;
  // The permissions were given for the tables that were there at the time.
  return { transfer: withoutPermissions(transfer), loadedFrom, values };
}

/** What the history records of a request. Throws `usage` for an incomplete endpoint. */
export function toNewRun(request: RunRequest, order: Order, handler: NewRun['handler']): NewRun {
  const { from, to } = order.transfer;
  const { definition, trigger } = request;
  const occasion = request.occasion ?? request.submission;
  const repeat = repeatOf(request);
  const summary: Omit<RunSummary, 'id'> = {
    definition,
    ...(request.edited && { edited: true }),
    from: formatEndpoint(from),
    to: formatEndpoint(to),
    trigger,
    status: 'queued',
    queuedAt: new Date().toISOString(),
    rows: 0,
    bytes: 0,
    repeatable: repeat !== undefined,
  };
  return { summary, destination: lineOf(order), handler, repeat, occasion };
}
