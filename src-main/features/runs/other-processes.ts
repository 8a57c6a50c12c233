import { setTimeout } from 'node:timers/promises';
import { isActive, type Run } from '../../../src-shared/runs.ts';
import { ended, lastLine, type Outcome } from './ending.ts';
import type { Claim, History, RunStore } from './history.ts';

const interruption: Outcome = {
  status: 'interrupted',
  failure: {
    kind: 'interrupted',
    message:
      'DataPortal stopped before the run ended. The destination holds either all of the run or none of it. The next run cleans up.',
  },
};

/** Ends a run that nobody is carrying out. Undefined if it has ended, or changed hands, in the meantime. */
export async function endUnattended(
  history: History,
  { id, process }: Pick<Claim, 'id' | 'process'>,
  outcome: Outcome,
): Promise<Run | undefined> {
  const run = ended(await history.get(id), outcome);
  const line = { index: run.log.length, at: new Date().toISOString(), message: lastLine(outcome) };
  return (await history.update({ ...run, log: [line] }, process)) ? { ...run, log: [...run.log, line] } : undefined;
}

/** Puts a run that has lost its process back into the queue if it has not begun, or may start over. Else it is interrupted. */
export async function recover(history: History, claim: Claim): Promise<Run | undefined> {
  if (claim.process !== null && (await history.queue?.giveBack(claim.id, claim.process, 'died'))) return undefined;
  if (!history.queue && (await history.handOver(claim.id, claim.process, null))) return undefined;
  return endUnattended(history, claim, interruption);
}

/** Recovers those of the runs whose process has died, and gives the ones that it ended. Default: every active run. */
export async function markInterrupted({ history, presence }: RunStore, among?: Claim[]): Promise<Run[]> {
  const absent = async (claims: Claim[]): Promise<Claim[]> => {
    const living = new Set(claims.length > 0 ? await presence.living() : []);
    return claims.filter(({ process }) => process !== null && !living.has(process));
  };
  // A process announces itself before it claims a run, so the claims are read first.
  const suspects = await absent(among ?? (await history.claims()));
  if (suspects.length > 0) await setTimeout(presence.graceMs);
  const runs: Run[] = [];
  for (const claim of await absent(suspects)) {
    const run = await recover(history, claim);
    if (run) runs.push(run);
  }
  return runs;
}

/** Announces other processes' runs as this one's own are announced, by reading what they store. */
export class Follower {
  readonly #followed = new Map<number, { nextLine: number; version: number }>();

  constructor(
    private readonly history: History,
    private readonly announce: (update: Run) => void,
  ) {}

  /** `claims` are the other processes' runs that are new or have not ended. */
  async catchUp(claims: Claim[]): Promise<void> {
    const versions = new Map(claims.map(({ id, version }) => [id, version]));
    for (const id of new Set([...this.#followed.keys(), ...versions.keys()])) {
      const [known, version = -1] = [this.#followed.get(id), versions.get(id)];
      if (known?.version === version) continue;
      this.#followed.delete(id);
      const run = await this.history.get(id, known?.nextLine);
      if (isActive(run.status)) this.#followed.set(id, { nextLine: (known?.nextLine ?? 0) + run.log.length, version });
      this.announce(run);
    }
  }

  /** For a run that has become this process's own. */
  forget(id: number): void {
    this.#followed.delete(id);
  }
}
