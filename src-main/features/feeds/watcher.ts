import type { Definition } from '../../../src-shared/definitions.ts';
import { type ErrorKind, toFailure } from '../../../src-shared/errors.ts';
import { findConnector } from '../../connectors/endpoints.ts';
import { type FeedSettings, quietMs } from '../../connectors/files/feed/fields.ts';
import { filesIn, versionOf } from '../../connectors/files/feed/folder.ts';
import { type Log, openLog } from '../../connectors/files/feed/log.ts';
import { Loop } from '../../platform/loop.ts';
import type { Core } from '../runs/index.ts';
import { feedSettings } from './open.ts';

/** Folders are polled, since network shares and mounted volumes send no events. */
const POLL_MS = 1000;
const RETRY_MS = { first: 15_000, most: 15 * 60_000 };
/** Until a file or the definition changes, another run would end in the same way. */
const LASTING: ErrorKind[] = ['usage', 'mismatch', 'value', 'constraint', 'not-owner', 'cancelled'];

/** One definition's drop folder. */
class Watch {
  readonly #log: Log;
  /** By name and version: since when a file has been as it is, or null once a run has seen it so. */
  #files = new Map<string, number | null>();
  #busy = false;
  #failed = false;
  #readable = true;
  #retry?: { at: number; delay: number };

  constructor(
    private readonly settings: FeedSettings,
    private readonly start: () => Promise<ErrorKind | undefined>,
  ) {
    this.#log = openLog(settings, () => undefined);
  }

  /** Never rejects. */
  async poll(): Promise<void> {
    if (this.#busy) return;
    this.#busy = true;
    if (await this.#isDue()) {
      const failure = await this.start().catch((): ErrorKind => 'interrupted');
      this.#failed = failure !== undefined;
      const delay = Math.min(this.#retry ? this.#retry.delay * 2 : RETRY_MS.first, RETRY_MS.most);
      this.#retry = failure && !LASTING.includes(failure) ? { at: Date.now() + delay, delay } : undefined;
    }
    this.#busy = false;
  }

  async #isDue(): Promise<boolean> {
    const { folder, pattern } = this.settings;
    const files = await filesIn(folder, pattern).catch((error: Error) => {
      if (this.#readable) this.#log('error', `The drop folder cannot be watched. ${error.message}`);
    });
    this.#readable = files !== undefined;
    if (!files) return false;
    const now = Date.now();
    let due = files.length > 0 && now >= (this.#retry?.at ?? Infinity);
    const next = files.map(({ name, stats }): [string, number | null] => {
      const key = `${name}\0${versionOf(stats)}`;
      const since = this.#files.get(key);
      if (since === undefined) return [key, now];
      if (since === null || now - since < quietMs(this.settings)) return [key, since];
      due = true;
      return [key, null];
    });
    // The file that made the last run fail may be the one that is gone.
    const names = new Set(files.map(({ name }) => name));
    const isRelieved = this.#failed && [...this.#files.keys()].some((key) => !names.has(key.split('\0')[0]!));
    this.#files = new Map(next);
    due ||= isRelieved && files.length > 0;
    return due;
  }
}

/** Starts a stored feed's run whenever a file in its watched folder has stopped growing. */
export function watchFeeds({ store, runs, log }: Core): { close(): Promise<void> } {
  const known = new Map<string, { version?: string; watch?: Watch }>();

  function watchOf({ name, transfer: { from } }: Definition): Watch | undefined {
    if (from.settings.watch !== true || !findConnector(from.connector).feed) return undefined;
    return new Watch(feedSettings(from), async () => {
      const { finished } = await runs.start({ definition: name, trigger: { kind: 'watch' }, share: true });
      return (await finished).failure?.kind;
    });
  }

  async function round(): Promise<void> {
    const versions = new Map((await store.definitions.list()).map(({ name, updatedAt }) => [name, updatedAt]));
    for (const [name, { version }] of known) if (versions.get(name) !== version) known.delete(name);
    const changed = [...versions.keys()].filter((name) => !known.has(name));
    for (const each of changed.length > 0 ? await store.definitions.export(changed) : [])
      known.set(each.name, { version: versions.get(each.name), watch: watchOf(each) });
    for (const { watch } of known.values()) void watch?.poll();
  }

  const loop = new Loop(POLL_MS, round, (error) =>
    log.error(`Drop folders are not watched. ${toFailure(error).message}`),
  );
  return { close: () => loop.stop() };
}
