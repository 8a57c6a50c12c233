import {
  type Effect,
  type Permission,
  type Permissions,
  permissions,
  unpermitted,
} from '../../../src-shared/effects.ts';
import { differ } from '../../../src-shared/objects.ts';
import { permissionsOf } from '../../../src-shared/permissions.ts';
import { client, refresh, trpc } from '../../api.ts';
import { draft, edit } from '../../draft/draft.ts';
import { finished } from '../../draft/finished.ts';
import { requireCurrent } from '../../draft/follow-stored.ts';
import { isAsStored, requestOf, type Request } from '../../draft/request.ts';
import { failureOf } from '../../parts/failure.ts';
import { showRun } from '../../parts/navigation.ts';
import type { Submission } from '../../parts/submit.ts';

/** A run with the list of what it destroys. It may destroy nothing else that needs a permission. */
export interface PlannedRun extends Request {
  confirmed: Effect[];
}

export function permissionsNeeded({ confirmed }: PlannedRun): Permission[] {
  return permissions.filter((permission) => confirmed.some(({ needs }) => needs === permission));
}

async function start(run: Request, submission: Submission): Promise<undefined> {
  await requireCurrent();
  const fields = draft.get();
  const { from, to } = fields.transfer;
  // Unedited fields run as the definition itself, though they may spell its tables otherwise.
  const isStored = isAsStored(fields) && !differ(run.transfer, finished(fields.transfer));
  const { id } = await client.transfer.start.mutate(isStored ? { ...run, transfer: undefined } : run, submission);
  draft.change({ resetWatermarks: false, started: { id, from, to } });
  showRun(id);
}

/** A fault of the fields is shown beside them. Any other is left to the run, so that the history has it. */
async function effectsOf(request: Request): Promise<Effect[]> {
  try {
    return (await client.transfer.plan.query(request)).effects;
  } catch (error) {
    if (failureOf(error).kind === 'usage') throw error;
    return [];
  }
}

/** A permission holds only while it is stored, and for the transfer that it is stored with. */
async function storedPermissions({ definition, transfer }: Request): Promise<Permissions> {
  if (definition === undefined || permissionsOf(transfer).length === 0) return {};
  const stored = await client.definitions.get.query({ name: definition });
  return differ(finished(stored.transfer), transfer) ? {} : stored.transfer;
}

/** Starts the fields as they stand. Gives the run instead if the user has to confirm it first. */
export async function transferNow(submission: Submission): Promise<PlannedRun | undefined> {
  await requireCurrent();
  const request = requestOf(draft.get());
  const run = { ...request, confirmed: await effectsOf(request) };
  return unpermitted(run.confirmed, await storedPermissions(request)).length > 0 ? run : start(run, submission);
}

/** Keeps the permissions that the run needs in the fields and, if they are a stored definition's own, in that too. */
async function allowInLaterRuns(run: PlannedRun): Promise<void> {
  const fields = draft.get();
  const granted = permissionsNeeded(run);
  const permitted = Object.fromEntries(granted.map((permission) => [permission, true]));
  if (fields.stored && isAsStored(fields)) {
    const { name, id = null } = fields.stored;
    const stored = await client.definitions.permit.mutate({ name, id, to: run.transfer.to, granted });
    draft.change({ stored, unedited: { ...fields.unedited, ...permitted } });
    void refresh(trpc.definitions);
  }
  edit(permitted);
}

export async function startConfirmed(run: PlannedRun, remember: boolean, submission: Submission): Promise<void> {
  if (remember) await allowInLaterRuns(run);
  await start(run, submission);
}
