import { type MessagePort, parentPort } from 'node:worker_threads';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { tableKey, tableLabel } from '../../../../src-shared/schema.ts';
import { packDigests, unpackBuckets } from '../../../connectors/web/portal/digests.ts';
import { frames, packed } from '../../../connectors/web/portal/frames.ts';
import { type Call, MAX_LOG_LINES } from '../../../connectors/web/portal/protocol.ts';
import { digestsOf } from '../../../engine/compare/buckets.ts';
import type { Buckets, RowDigests } from '../../../engine/compare/digests.ts';
import { summarize } from '../../../engine/rows/summary.ts';
import type { ReadRequest, Snapshot, Source } from '../../../engine/source.ts';
import type { Remark, ToThread } from './threads.ts';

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

const remark = (message: Remark): void => parentPort?.postMessage(message);

const valueOf = (answer: unknown): Frame[] => (answer === undefined ? [] : [frames.value(answer)]);

function greetingOf(source: Source): object {
  const { dialect, fingerprint, runsSql, feed } = source;
  const [idles, defaultMode] = [feed !== undefined, feed?.defaultMode];
  return { dialect, fingerprint, runsSql, defaultMode, idles, takesIntake: idles, offersObjects: true };
}

function checkNames({ tables }: Snapshot, { table, columns, conditions = [] }: ReadRequest): void {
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
  readonly #controller = new AbortController();
  readonly #status: MessagePort;
  readonly #hosted: Hosted;
  readonly #compress: boolean;
  readonly #source: Promise<Source>;
  #snapshot?: Promise<Snapshot>;
  #digests?: RowDigests;
  #closing?: Promise<void>;
  #rows = 0;
  #failed = false;

  constructor(status: MessagePort, compress: boolean, describe: (surroundings: Surroundings) => Hosted) {
    let lines = 0;
    const log = (message: string): void => {
      if (lines++ < MAX_LOG_LINES) status.postMessage(frames.log(message));
      remark({ type: 'log', message });
    };
    this.#status = status;
    this.#compress = compress;
    this.#hosted = describe({ signal: this.#controller.signal, log });
    this.#source = this.#hosted.open();
    this.#source.then(
      (source) => status.postMessage(frames.value(greetingOf(source))),
      (error: unknown) => this.#close(this.#failure(error)),
    );
    // A port tells of its closing only while it is listened to.
    status.on('message', () => undefined).on('close', () => void this.#close());
  }

  /** Sends a frame each time that the port asks for one, and has the next one ready. */
  async reply(call: Call, port: MessagePort): Promise<void> {
    let [wanted, abandoned] = [false, false];
    let wake = (): void => undefined;
    port.on('message', () => ([wanted] = [true, wake()]));
    port.on('close', () => ([wanted, abandoned] = [true, true, wake()]));
    let last = frames.end();
    try {
      for await (const plain of this.#answer(call)) {
        const frame = this.#compress ? await packed(plain) : plain;
        if (!wanted) await new Promise<void>((resolve) => (wake = resolve));
        if (abandoned) return;
        wanted = false;
        port.postMessage(frame, [frame.buffer]);
      }
    } catch (error) {
      last = this.#failure(error, call);
    }
    port.postMessage(last);
    port.postMessage(null);
  }

  async *#answer(call: Call): AsyncGenerator<Frame> {
    if (call.call === 'close') return this.#close();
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
        const snapshot = await this.#taken();
        checkNames(snapshot, call.request);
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
        const snapshot = await this.#taken();
        checkNames(snapshot, call.request);
        yield frames.value(
          packDigests(await this.#digestsOf(snapshot).digest(call.request, call.digesting, bucketsOf(call))),
        );
        return;
      }
      case 'summarize': {
        const snapshot = await this.#taken();
        checkNames(snapshot, call.request);
        yield frames.value(await summarize(snapshot, call.request));
        return;
      }
      case 'refuse': {
        const snapshot = await this.#taken();
        checkNames(snapshot, call.request);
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

  #taken(): Promise<Snapshot> {
    return this.#snapshot ?? Promise.reject(new Refusal('usage', 'That call needs a snapshot. Take one first.'));
  }

  #failure(error: unknown, call?: Call): Frame {
    if (this.#controller.signal.aborted) return frames.failure(new Refusal('interrupted', 'The session is over.'));
    this.#failed = true;
    const detail = error instanceof Refusal && error.cause ? ` ${toFailure(error.cause).message}` : '';
    remark({ type: 'problem', message: toFailure(error).message + detail });
    return frames.failure(error instanceof Refusal ? error : this.#hosted.conceal(error, call));
  }

  #close(last: Frame = frames.end()): Promise<void> {
    return (this.#closing ??= (async () => {
      this.#controller.abort();
      await (await this.#source.catch(() => undefined))?.close();
      await this.#hosted.closed?.({ rows: this.#rows, failed: this.#failed });
      remark({ type: 'closed', rows: this.#rows });
      this.#status.postMessage(last);
      this.#status.postMessage(null);
    })());
  }
}

/** Makes this worker thread serve the sessions that `SourceThreads` gives it, one after another. */
export function hostSources<Task extends { compress: boolean }>(
  describe: (task: Task, surroundings: Surroundings) => Hosted,
): void {
  let host: Host | undefined;
  parentPort?.on('message', ({ call, port, task }: ToThread<Task>) => {
    if (call.call !== 'open') void host?.reply(call, port);
    else if (task) host = new Host(port, task.compress, (surroundings) => describe(task, surroundings));
  });
}
