import type { RecentRequest } from '../../../src-shared/listeners.ts';
import type { Run } from '../../../src-shared/runs.ts';
import { shortened } from '../../../src-shared/wording.ts';
import type { Log } from '../../platform/log.ts';
import type { Parameters } from './parameters.ts';
import type { Reply } from './protocol.ts';
import { replyOf } from './reply.ts';

const KEPT = 200;

function subjectOf(parameters: Parameters): string {
  const [definition, from, to] = ['TransferDef', 'DSName', 'DestDB'].map((name) =>
    shortened(parameters.get(name) ?? '', 80),
  );
  return definition || (from || to ? `${from || '?'} → ${to || '?'}` : '');
}

/** The latest requests for a transfer, refused ones too. The log keeps the refusals, and the history the runs. */
export class RecentRequests {
  #requests: RecentRequest[] = [];

  constructor(private readonly log: Log) {}

  /** Newest first. */
  list(): RecentRequest[] {
    return this.#requests;
  }

  add(
    from: Pick<RecentRequest, 'secure' | 'address' | 'user'>,
    parameters: Parameters,
    { status, message, runId }: Pick<Reply, 'status' | 'message' | 'runId'>,
  ): void {
    const id = (this.#requests[0]?.id ?? 0) + 1;
    const request = { ...from, id, at: new Date().toISOString(), subject: subjectOf(parameters), status, message };
    if (status === 'refused') this.log.warn({ address: from.address }, `A listener refused a request. ${message}`);
    this.#requests = [{ ...request, runId }, ...this.#requests.slice(0, KEPT - 1)];
  }

  update(run: Run): void {
    if (run.trigger.kind !== 'listener') return;
    const { status, message } = replyOf(run);
    this.#requests = this.#requests.map((each) =>
      each.runId === run.id ? { ...each, status, message, refusedFiles: run.refusedFiles } : each,
    );
  }
}
