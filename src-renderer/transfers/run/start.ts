import type { PlanReport } from '../../../src-shared/report.ts';
import { client, refresh, trpc } from '../../api.ts';
import { failureOf } from '../../parts/failure.ts';
import type { Submission } from '../../parts/submit.ts';
import { showRun } from '../../shell/navigation.ts';
import { draft, edit } from '../draft.ts';
import { isAsStored, requestOf, type Request } from '../request.ts';

/** A run that waits for leave to replace other tables. */
export interface Held {
  request: Request;
  /** Every table that it would overwrite or remove without having written it. */
  tables: string[];
}

const replacing = (request: Request, replaceExisting: boolean): Request => ({
  ...request,
  transfer: { ...request.transfer, replaceExisting: replaceExisting || undefined },
});

async function start(request: Request, submission: Submission): Promise<undefined> {
  const { id } = await client.transfer.start.mutate(request, submission);
  draft.change({ resetWatermarks: false });
  showRun(id);
}

/** A fault of the fields is shown beside them. Any other is left to the run, so that the history has it. */
async function tryPlan(request: Request): Promise<PlanReport | undefined> {
  try {
    return await client.transfer.plan.query(request);
  } catch (error) {
    if (failureOf(error).kind === 'usage') throw error;
    return undefined;
  }
}

/** Starts the fields as they stand, unless tables that they did not write need a confirmation first. */
export async function transferNow(submission: Submission): Promise<Held | undefined> {
  const fields = draft.get();
  const request = requestOf(fields);
  const { replaceExisting } = request.transfer;
  // Stored leave holds only for the transfer that it was given for.
  if (replaceExisting && isAsStored(fields)) return start(request, submission);

  const plan = await tryPlan(request);
  const tables = [...new Set(plan?.effects.flatMap(({ needs, table }) => (needs ? table : [])))];
  if (tables.length === 0) return start(replacing(request, false), submission);
  return { request, tables };
}

/** `remember` keeps the leave in the fields and, if they are a stored definition's own, in that too. */
export async function confirmReplacing({ request }: Held, remember: boolean, submission: Submission): Promise<void> {
  const fields = draft.get();
  if (remember) edit({ replaceExisting: true });
  if (remember && isAsStored(fields)) {
    const { name, passwordRequired, transfer } = await client.definitions.get.query({ name: fields.name });
    const allowed = { ...transfer, replaceExisting: true };
    draft.change({ stored: await client.definitions.store.mutate({ name, passwordRequired, transfer: allowed }) });
    void refresh(trpc.definitions);
  }
  await start(replacing(request, true), submission);
}
