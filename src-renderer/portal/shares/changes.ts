import { client, refresh, trpc } from '../../api.ts';
import { showRun } from '../../parts/navigation.ts';
import { notifyDone, notifyProblem } from '../../parts/notify.ts';
import { submitOnce } from '../../parts/submit.ts';

/** A share is a definition too. */
export const refreshShares = (): Promise<void> => refresh(trpc.shares.list, trpc.definitions);

export async function tablesChanged({ dropped }: { dropped: string[] }): Promise<void> {
  await refreshShares();
  if (dropped.length > 0)
    notifyDone(`Removed from the workspace: ${dropped.join(', ')}. A run loads those still shared.`);
}

/** Starts a run of these tables, or of all, and shows it. */
export function runShare(name: string, tables?: string[], onStarted?: () => void): void {
  const input = { name, tables };
  submitOnce(`run ${JSON.stringify(input)}`, (submission) => client.shares.run.mutate(input, submission)).then(
    ({ id }) => {
      onStarted?.();
      showRun(id);
    },
    notifyProblem,
  );
}
