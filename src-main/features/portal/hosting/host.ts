import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { packDigests, unpackBuckets } from '../../../connectors/web/portal/digests.ts';
import { frames, packed } from '../../../connectors/web/portal/frames.ts';
import { type Call, MAX_LOG_LINES } from '../../../connectors/web/portal/protocol.ts';
import { digestsOf } from '../../../engine/compare/buckets.ts';
import type { Buckets, RowDigests } from '../../../engine/compare/digests.ts';
import { summarize } from '../../../engine/rows/hashes.ts';
import type { ReadRequest, Snapshot, Source } from '../../../engine/source.ts';
import { type TaskContext, serveTasks } from '../../../platform/threads.ts';
import type { HostTasks, Remark } from './threads.ts';

type Frame = Buffer<ArrayBuffer>;

/** An error whose words are meant for the client. Its cause is not, nor is any other error: they may name a login. */
export class Refusal extends DataPortalError {}

export interface Surroundings {
  /** Aborts when the session ends. */
  signal: AbortSignal;
  /** A line for the client's log, and the owner's. */
  log: (message: string) => void;
}

/** What one session serves. */
export interface Hosted {
  open(): Promise<Source>;
  /** What the client is told of an error that is not a `Refusal`. `call` is absent while opening. */
  conceal(error: unknown, call?: Call): DataPortalError;
  /** Called last, also when opening failed. */
  closed?(outcome: { rows: number; failed: boolean }): Promise<void> | void;
}

const valueOf = (answer: unknown): Frame[] => (answer === undefined ? [] : [frames.value(answer)]);

function greetingOf(source: Source): object {
  const { dialect, fingerprint, runsSql, feed } = source;
  const [idles, defaultMode] = [feed !== undefined, feed?.defaultMode];
  return { dialect, fingerprint, runsSql, defaultMode, idles, takesIntake: idles, offersObjects: true };
}

function checkNames({ tables, sliceable }: Snapshot, { table, columns, conditions = [], slice }: ReadRequest): void {
  if (slice && !sliceable?.some((each) => tableKey(each) === tableKey(table)))
    throw new Refusal('usage', `"${tableLabel(table)}" cannot be read in slices.`);
  const found = tables.find((each) => tableKey(each) === tableKey(table));
  if (!found) throw new Refusal('not-found', `The snapshot has no table "${tableLabel(table)}".`);
  const known = new Set(found.columns.map(({ name }) => name));
  const unknown = [...columns, ...conditions.map(({ column }) => column)].find((name) => !known.has(name));
  if (unknown !== undefined) throw new Refusal('not-found', `"${tableLabel(table)}" has no column "${unknown}".`);
  if (columns.length > Math.max(known.size, 1000)) throw new Refusal('usage', 'The request repeats too many columns.');
}

function bucketsOf({ request, digesting, buckets }: Extract<Call, { buckets: unknown }>): Buckets {
  const unsuited = (cause?: unknown): Refusal =>
    new Refusal('usage', 'The buckets or the forms do not suit the request.', { cause });
  if (buckets.bits > digesting.bits || digesting.forms.length !== request.columns.length) throw unsuited();
  try {
    return unpackBuckets(buckets);
  } catch (cause) {
    throw unsuited(cause);
  }
}

/** One session on this thread. */
class Host {
  /** Settles once the source is closed. */
  readonly ended: Promise<{ rows: number; last: Frame }>;
  #end?: (closing: Host['ended']) => void;
  readonly #controller = new AbortController();
  readonly #tell: (event: Frame | Remark) => void;
  readonly #hosted: Hosted;
  readonly #compress: boolean;
  readonly #source: Promise<Source>;
  #snapshot?: Promise<Snapshot>;
  #digests?: RowDigests;
  #rows = 0;
  #failed = false;

  constructor(
    { signal, emit }: TaskContext<Frame | Remark>,
    compress: boolean,
    describe: (surroundings: Surroundings) => Hosted,
  ) {
    let lines = 0;
    const log = (message: string): void => {
      if (lines++ < MAX_LOG_LINES) this.#tell(frames.log(message));
      this.#tell({ type: 'log', message });
    };
    this.ended = new Promise((resolve) => (this.#end = resolve));
    this.#tell = (event) => void emit(event);
    this.#compress = compress;
    this.#hosted = describe({ signal: this.#controller.signal, log });
    this.#source = this.#hosted.open();
    this.#source.then(
      (source) => this.#tell(frames.value(greetingOf(source))),
      (error: unknown) => this.#close(this.#failure(error)),
    );
    signal.addEventListener('abort', () => this.#close());
  }

  /** Sends each frame once the one before has been taken, and makes the next meanwhile. Gives the last frame. */
  async reply(call: Call, { signal, emit }: TaskContext<Frame>): Promise<Frame> {
    let taken: Promise<void> | undefined;
    try {
      for await (const plain of this.#answer(call)) {
        const frame = this.#compress ? await packed(plain) : plain;
        await taken;
        if (signal.aborted) break;
        taken = emit(frame, frame.buffer);
      }
      return frames.end();
    } catch (error) {
      return this.#failure(error, call);
    }
  }

  async *#answer(call: Call): AsyncGenerator<Frame> {
    if (call.call === 'close') {
      this.#close();
      await this.ended;
      return;
    }
    const source = await this.#source;
    switch (call.call) {
      case 'idle':
        yield* valueOf(await source.feed?.idle());
        return;
      case 'list':
        yield* valueOf(await source.list());
        return;
      case 'snapshot': {
        if (this.#snapshot) throw new Refusal('usage', 'A session takes one snapshot.');
        const snapshot = await (this.#snapshot = source.snapshot(call.request));
        const { tables, notes, streams } = snapshot;
        yield frames.value({
          tables,
          notes,
          streams,
          sliceable: snapshot.sliceable,
          dialect: source.dialect,
          remembers: snapshot.inputs !== undefined,
          refuses: snapshot.inputs?.refuse !== undefined,
          summarizes: true,
          digests: true,
          confirms: snapshot.confirm !== undefined,
          properties: snapshot.properties,
          objects: await snapshot.objects?.list(),
        });
        return;
      }
      case 'read':
      case 'readBuckets': {
        const snapshot = await this.#taken(call.request);
        const batches =
          'buckets' in call
            ? this.#digestsOf(snapshot).read(call.request, call.digesting, bucketsOf(call))
            : snapshot.read(call.request);
        for await (const batch of batches) {
          yield frames.rows(batch);
          this.#rows += batch.rows;
        }
        return;
      }
      case 'digest': {
        const snapshot = await this.#taken(call.request);
        const digests = await this.#digestsOf(snapshot).digest(call.request, call.digesting, bucketsOf(call));
        yield frames.value(packDigests(digests));
        return;
      }
      case 'sample': {
        const { request, digesting, step } = call;
        const snapshot = await this.#taken(request);
        if (digesting.forms.length !== request.columns.length)
          throw new Refusal('usage', 'The forms do not suit the request.');
        yield frames.value(packDigests(await this.#digestsOf(snapshot).sample(request, digesting, step)));
        return;
      }
      case 'summarize':
        yield frames.value(await summarize(await this.#taken(call.request), call.request));
        return;
      case 'refuse': {
        const snapshot = await this.#taken(call.request);
        yield* valueOf(await snapshot.inputs?.refuse?.(call.request, call.reason));
        return;
      }
      case 'nothingNew':
      case 'memory':
      case 'committed':
        yield* valueOf(await (await this.#taken()).inputs?.[call.call]());
        return;
      case 'confirm':
        return (await this.#taken()).confirm?.();
      case 'ping':
    }
  }

  /** They are made of what the client may read anyway, so they show nothing that is hidden from it. */
  #digestsOf(snapshot: Snapshot): RowDigests {
    return (this.#digests ??= snapshot.digests ?? digestsOf((request) => snapshot.read(request)));
  }

  /** The session's snapshot. It must have the table and the columns that `request` names. */
  async #taken(request?: ReadRequest): Promise<Snapshot> {
    const snapshot = await this.#snapshot;
    if (!snapshot) throw new Refusal('usage', 'That call needs a snapshot. Take one first.');
    if (request) checkNames(snapshot, request);
    return snapshot;
  }

  #failure(error: unknown, call?: Call): Frame {
    if (this.#controller.signal.aborted) return frames.failure(new Refusal('interrupted', 'The session is over.'));
    this.#failed = true;
    const detail = error instanceof Refusal && error.cause ? ` ${toFailure(error.cause).message}` : '';
    this.#tell({ type: 'problem', message: toFailure(error).message + detail });
    return frames.failure(error instanceof Refusal ? error : this.#hosted.conceal(error, call));
  }

  #close(last: Frame = frames.end()): void {
    if (this.#controller.signal.aborted) return;
    this.#controller.abort();
    this.#end?.(this.#release().then(() => ({ rows: this.#rows, last })));
  }

  async #release(): Promise<void> {
    await (await this.#source.catch(() => undefined))?.close();
    await this.#hosted.closed?.({ rows: this.#rows, failed: this.#failed });
  }
}

/** Makes this worker thread serve the sessions that `SourceThreads` gives it, one after another. */
export function hostSources<Task extends { compress: boolean }>(
  describe: (task: Task, surroundings: Surroundings) => Hosted,
): void {
  let host: Host;
  serveTasks<HostTasks<Task>>({
    session(task, context) {
      host = new Host(context, task.compress, (surroundings) => describe(task, surroundings));
      return host.ended;
    },
    reply: (call, context) => host.reply(call, context),
  });
}
