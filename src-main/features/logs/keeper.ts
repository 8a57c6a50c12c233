/** While the service runs: keeps each definition that follows running, and watches the slots of those that do not. */
import type { DefinitionSummary } from '../../../src-shared/definitions.ts';
import { isKind } from '../../../src-shared/errors.ts';
import { excessOf } from '../../engine/log-reader.ts';
import { Loop } from '../../platform/loop.ts';
import { type Core, isFollowing } from '../runs/index.ts';
import { logDefinitions } from './slots.ts';

const POLL_MS = 1000;
const SLOTS_MS = 60_000;
const RETRY_MS = { first: 5000, most: 5 * 60_000 };

/** What is known of one definition that follows. */
interface Known {
  /** When the definition was last changed, as of its latest start. */
  updatedAt: string;
  /** The run that followed when this was last looked at. */
  run?: number;
  /** Infinity once a user has stopped it, until it is changed or run again. */
  startAt: number;
  delay: number;
}

export class LogKeeper {
  /** What the slots of all definitions held at the last look. */
  heldBytes = 0;
  readonly #known = new Map<string, Known>();
  readonly #loops: Loop[];
  readonly #closing = new AbortController();

  constructor(private readonly core: Core) {
    const onProblem = (error: unknown): void => void core.runs.events.emit('problem', error);
    this.#loops = [
      new Loop(POLL_MS, () => this.#keepFollowing(), onProblem),
      new Loop(SLOTS_MS, () => this.#watchSlots(), onProblem),
    ];
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await Promise.all(this.#loops.map((loop) => loop.stop()));
  }

  async #keepFollowing(): Promise<void> {
    const { store, runs } = this.core;
    const wanted = (await store.definitions.list()).filter(({ log }) => log === 'follow');
    if (runs.closing || wanted.length + this.#known.size === 0) return;
    for (const [name, { run }] of this.#known) {
      if (wanted.some((each) => each.name === name)) continue;
      this.#known.delete(name);
      if (run !== undefined) await runs.cancel(run);
    }
    const following = (await store.history.claims()).filter(isFollowing);
    for (const definition of wanted)
      await this.#keep(definition, following.find((claim) => claim.definition === definition.name)?.id);
  }

  async #keep({ name, updatedAt, lastRun }: DefinitionSummary, active: number | undefined): Promise<void> {
    const { runs } = this.core;
    const fresh: Known = { updatedAt, startAt: 0, delay: RETRY_MS.first };
    let known = this.#known.get(name) ?? fresh;
    if (known.updatedAt !== updatedAt) {
      // The run has the definition as it was.
      if (active !== undefined) return runs.cancel(active);
      known = fresh;
    }
    this.#known.set(name, known);
    if (active === undefined && known.run !== undefined) await this.#noteEnd(known, known.run);
    known.run = active;
    if (active !== undefined || Date.now() < known.startAt) return;
    known.startAt = Date.now() + known.delay;
    // Every node of a cluster sees the same last run, and only one may start the next.
    const occasion = `follow ${name} ${updatedAt} ${lastRun?.id ?? 0}`;
    try {
      known.run = (await runs.start({ definition: name, trigger: { kind: 'follow' }, occasion })).id;
    } catch (error) {
      if (!isKind(error, 'locked', 'interrupted')) throw error;
    }
  }

  async #noteEnd(known: Known, id: number): Promise<void> {
    const run = await this.core.runs.get(id).catch(() => undefined);
    const lasted = Date.parse(run?.endedAt ?? '') - Date.parse(run?.startedAt ?? '');
    if (lasted > RETRY_MS.most) known.delay = RETRY_MS.first;
    const wasStopped = run?.status === 'succeeded' || run?.status === 'cancelled';
    known.startAt = wasStopped ? Infinity : Date.now() + known.delay;
    known.delay = Math.min(2 * known.delay, RETRY_MS.most);
  }

  /** A run gives up its own slot. This is for the time between runs. */
  async #watchSlots(): Promise<void> {
    const { store, engine, log } = this.core;
    const { signal } = this.#closing;
    let total = 0;
    for (const { name, transfer, reader } of await logDefinitions(store)) {
      const readers = await engine.logReaders(transfer.from, { signal }).catch(() => []);
      const slot = readers.find((each) => each.name === reader);
      const excess = slot?.active ? undefined : excessOf(transfer, slot?.heldBytes);
      if (excess === undefined) total += slot?.heldBytes ?? 0;
      else {
        await engine.releaseLog(transfer.from, reader, { signal });
        log.error({ definition: name }, `To spare the source's disk, ${excess}. The next run compares every table.`);
      }
    }
    this.heldBytes = total;
  }
}
