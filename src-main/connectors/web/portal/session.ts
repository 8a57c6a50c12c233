import { setTimeout } from 'node:timers/promises';
import { z } from 'zod';
import { DataPortalError, isKind } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { tableKey } from '../../../../src-shared/schema.ts';
import { DIGEST_WORDS, type RowDigests } from '../../../engine/compare/digests.ts';
import { type FeedInputs, type FeedSource, refusedInputSchema } from '../../../engine/feed.ts';
import {
  type Batch,
  type Listing,
  type ReadRequest,
  type Snapshot,
  type SnapshotRequest,
  type Source,
  rowSummarySchema,
} from '../../../engine/source.ts';
import { packBuckets, packedDigestsSchema, unpackDigests } from './digests.ts';
import type { Frame } from './frames.ts';
import type { Link, Request } from './link.ts';
import {
  type Call,
  MAX_LOG_LINES,
  PING_MS,
  PORTAL_PATH,
  SESSION_HEADER,
  greetingSchema,
  listingSchema,
  notesSchema,
  snapshotSchema,
} from './protocol.ts';

const MAX_STREAMS = 16;
/** How long the session's own reply is awaited: for the reason why a call was cut off, and for its end. */
const REASON_MS = 500;
const PARTING_MS = 3000;

const CODE_WITHHELD: Note = {
  kind: 'not-carried',
  ...advised`Views, routines and triggers are code, which is not taken from another's machine. If you trust its owner, ${remedy('take the code too', { option: 'withCode', value: true })}.`,
};

/**
 * Opens a session, and gives it as a source. The session lasts as long as the reply to `opening` is held open.
 * It takes the link over, and closes it. Lines for the run's log begin with `speaker`, so none passes for the run's own.
 */
export async function openSession(
  link: Link,
  opening: Request,
  signal: AbortSignal,
  speaker: string = 'Portal',
): Promise<Source> {
  const cut = (): void => void link.close();
  const unheard: string[] = [];
  let listener = (message: string): void => void unheard.push(message);
  let lines = 0;
  let path: string;
  /** The listing names something other than tables. */
  let leavesOut = false;
  /** Settles when the session is over, with the reason if the server gave one. */
  let over: Promise<unknown> = Promise.resolve();
  const parting = (ms: number): Promise<unknown> => Promise.race([over, setTimeout(ms, undefined, { ref: false })]);

  /** A call that is cut off has only the session to say why. */
  async function explain(error: unknown): Promise<unknown> {
    if (signal.aborted) return new DataPortalError('cancelled', 'The request was cancelled.');
    return (isKind(error, 'interrupted') && (await parting(REASON_MS))) || error;
  }

  async function* call(body: Call): AsyncGenerator<Frame> {
    const cancellable = body.call === 'close' ? undefined : signal;
    try {
      yield* link.frames(await link.send({ path, body, signal: cancellable }));
    } catch (error) {
      throw await explain(error);
    }
  }

  async function ask<Schema extends z.ZodType>(body: Call, schema: Schema): Promise<z.output<Schema>> {
    let value: unknown;
    for await (const frame of call(body)) if (frame.kind === 'value') value = frame.value;
    return link.check(schema, value);
  }

  async function* rowsOf(body: Call): AsyncGenerator<Batch> {
    for await (const frame of call(body)) if (frame.kind === 'rows') yield frame.batch;
  }

  const digests: RowDigests = {
    async digest(request, digesting, buckets) {
      const reply = await ask(
        { call: 'digest', request, digesting, buckets: packBuckets(buckets) },
        packedDigestsSchema,
      );
      const found = unpackDigests(reply);
      if (found.words.length === buckets.numbers.length * DIGEST_WORDS) return found;
      throw link.malformed('it gives other digests than those asked for');
    },
    sample: async (request, digesting, step) =>
      unpackDigests(await ask({ call: 'sample', request, digesting, step }, packedDigestsSchema)),
    read: (request, digesting, buckets) =>
      rowsOf({ call: 'readBuckets', request, digesting, buckets: packBuckets(buckets) }),
  };

  const refuse: FeedInputs<ReadRequest>['refuse'] = (request, reason) =>
    ask({ call: 'refuse', request, reason: reason.slice(0, 4000) }, refusedInputSchema);

  const inputs: FeedInputs<ReadRequest> = {
    nothingNew: () => ask({ call: 'nothingNew' }, z.boolean()),
    memory: () => ask({ call: 'memory' }, z.string()),
    committed: () => ask({ call: 'committed' }, notesSchema),
  };

  async function list(): Promise<Listing> {
    const listing = await ask({ call: 'list' }, listingSchema);
    leavesOut = listing.notes.some(({ kind }) => kind === 'not-carried');
    return listing;
  }

  async function snapshot(wanted: SnapshotRequest): Promise<Snapshot> {
    const { queries, values, peek, memory, reset } = wanted;
    const intake = greeting.takesIntake ? wanted.intake : undefined;
    const scope = greeting.offersObjects ? wanted.objects : undefined;
    const request = {
      ...{ tables: wanted.tables, queries, values, peek, dialect: wanted.dialect, memory, reset, intake },
      objects: wanted.withCode ? scope : undefined,
    };
    const reply = await ask({ call: 'snapshot', request }, snapshotSchema);
    const { tables, notes, streams, dialect, remembers, refuses, summarizes, confirms, properties } = reply;
    // Code that was not asked for is ignored.
    const objects = request.objects && reply.objects;
    if (scope === 'all' && !wanted.withCode && leavesOut) notes.push(CODE_WITHHELD);
    greeting.dialect = dialect;
    const asked = [...request.tables, ...(request.queries ?? [])];
    if (tables.map(tableKey).join() !== asked.map(tableKey).join())
      throw link.malformed('it describes other tables than those asked for');
    return {
      tables,
      notes,
      streams: Math.min(streams, MAX_STREAMS),
      sliceable: reply.sliceable,
      read: (wanted) => rowsOf({ call: 'read', request: wanted }),
      digests: reply.digests ? digests : undefined,
      summarize: summarizes ? (read) => ask({ call: 'summarize', request: read }, rowSummarySchema) : undefined,
      properties,
      objects: objects && { list: () => Promise.resolve(objects) },
      confirm: confirms ? async () => void (await ask({ call: 'confirm' }, z.unknown())) : undefined,
      inputs: remembers ? { ...inputs, refuse: refuses ? refuse : undefined } : undefined,
    };
  }

  async function hold(frames: AsyncIterable<Frame>, greet: (value: unknown) => void): Promise<void> {
    for await (const frame of frames) {
      if (frame.kind === 'value') greet(frame.value);
      else if (frame.kind === 'log' && lines++ < MAX_LOG_LINES) listener(`${speaker}: ${frame.message}`);
    }
  }

  let greeting: z.infer<typeof greetingSchema>;
  signal.addEventListener('abort', cut);
  try {
    signal.throwIfAborted();
    const reply = await link.send(opening);
    path = `${PORTAL_PATH}/sessions/${encodeURIComponent(String(reply.headers[SESSION_HEADER]))}`;
    const value = await new Promise((greet, fail) => {
      const held = hold(link.frames(reply), greet);
      held.then(greet, fail);
      over = held.catch((error: unknown) => error).finally(cut);
    });
    greeting = link.check(greetingSchema, value);
  } catch (error) {
    await link.close();
    throw signal.aborted ? await explain(error) : error;
  } finally {
    signal.removeEventListener('abort', cut);
  }

  const pings = setInterval(() => void ask({ call: 'ping' }, z.unknown()).catch(() => undefined), PING_MS).unref();
  let closed: Promise<void> | undefined;
  /** Waits for the session's end, so that its snapshot is free and its log complete. */
  async function leave(): Promise<void> {
    signal.removeEventListener('abort', onAbort);
    clearInterval(pings);
    ask({ call: 'close' }, z.unknown()).catch(() => undefined);
    await parting(PARTING_MS);
    await link.close();
  }
  const close = (): Promise<void> => (closed ??= leave());
  const idle: FeedSource['idle'] = () => ask({ call: 'idle' }, notesSchema.optional());
  const onAbort = (): void => void close();
  signal.addEventListener('abort', onAbort);
  return {
    ...greeting,
    // An agent's script that supplies rows changes it, when the snapshot is taken.
    get dialect() {
      return greeting.dialect;
    },
    feed: greeting.idles ? { defaultMode: greeting.defaultMode, isRemote: true, idle } : undefined,
    list,
    snapshot,
    onLog(next) {
      listener = next;
      for (const message of unheard.splice(0)) next(message);
    },
    close,
  };
}
