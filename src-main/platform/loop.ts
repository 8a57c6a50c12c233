import { setImmediate } from 'node:timers/promises';

/** Does a round of work at once, and then again and again. Rounds never overlap, and a failed one ends nothing. */
export class Loop {
  readonly #done: Promise<void>;
  #wake = (): void => undefined;
  #woken = false;
  #stopped = false;

  /** `onProblem` hears of a failure once, until a round has gone well again. */
  constructor(pauseMs: number, round: () => Promise<void>, onProblem: (error: unknown) => void) {
    this.#done = this.#run(pauseMs, round, onProblem);
  }

  /** Makes sure that a round starts after now, without the pause. */
  wake(): void {
    this.#woken = true;
    this.#wake();
  }

  /** Waits for the round that is under way. */
  stop(): Promise<void> {
    this.#stopped = true;
    this.wake();
    return this.#done;
  }

  async #run(pauseMs: number, round: () => Promise<void>, onProblem: (error: unknown) => void): Promise<void> {
    let failing = false;
    for (await setImmediate(); !this.#stopped; await this.#pause(pauseMs)) {
      this.#woken = false;
      try {
        await round();
        failing = false;
      } catch (error) {
        if (!failing) onProblem(error);
        failing = true;
      }
    }
  }

  async #pause(ms: number): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    if (!this.#woken) await new Promise<void>((resolve) => (timer = setTimeout((this.#wake = resolve), ms)));
    clearTimeout(timer);
    // SQLite's driver is synchronous, so rounds in a row would keep the event loop from all else.
    await setImmediate();
  }
}
