import { mkdir } from 'node:fs/promises';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { type Note, countRefusedFiles } from '../../../../src-shared/report.ts';
import { counted, shortened } from '../../../../src-shared/wording.ts';
import type { FeedInputs, RefusedInput } from '../../../engine/feed.ts';
import { decodeRows } from '../../../engine/rows/codec.ts';
import type { Batch, ReadRequest, Snapshot, SnapshotRequest } from '../../../engine/source.ts';
import { atPath } from '../../kit/tabular/files.ts';
import { place } from '../../kit/tabular/grid.ts';
import { select } from '../../kit/tabular/select.ts';
import { archive, noteArchiving, purge } from './archive.ts';
import { oldestFirst } from './folder.ts';
import { type Feed, Intake } from './intake.ts';
import type { Layout } from './layout.ts';
import { type Memory, decodeMemory, encodeMemory } from './memory.ts';
import { type Accepted, type Outcome, Rows } from './rows.ts';

/** A result names this many files at the most. The log names them all. */
const MOST_NOTES = 50;

function capped(notes: Note[]): Note[] {
  const rest = notes.length - MOST_NOTES;
  if (rest <= 0) return notes;
  const refusedFiles = countRefusedFiles(notes.slice(MOST_NOTES));
  return [
    ...notes.slice(0, MOST_NOTES),
    { kind: 'caution', message: `The feed's log has ${counted(rest, 'more note')}.`, refusedFiles },
  ];
}

function skips({ file, early, known, old, replaced, keep }: Outcome): Note[] {
  const kept = keep ? ' The file is never purged.' : '';
  const reasons: [number, string][] = [
    [early, 'before the start date'],
    [known, 'loaded from an earlier version of the file'],
    [old, 'not past the savepoint'],
    [replaced, 'replaced by later rows with the same key'],
  ];
  return reasons.flatMap(([count, reason]) =>
    count === 0
      ? []
      : { kind: 'not-carried', count, message: `${file.name}: skipped ${counted(count, 'row')} as ${reason}.${kept}` },
  );
}

/** One run of a verified feed: its new files as one table. */
export class FeedRun implements Snapshot {
  readonly tables: Snapshot['tables'];
  readonly notes: Note[] = [];
  readonly streams = 1;
  readonly inputs: FeedInputs<ReadRequest> = {
    nothingNew: () => Promise.resolve(this.#rows.outcomes.length === 0),
    memory: () => this.#remember(),
    refuse: (request, reason) => this.#refuse(request, reason),
    committed: () => this.#committed(),
  };
  /** The log has the reasons why the run failed. */
  explained = false;
  readonly #feed: Feed;
  readonly #memory: Memory;
  readonly #intake: Intake;
  readonly #layout: Layout;
  #rows: Rows;

  static async open(feed: Feed, layout: Layout, request: SnapshotRequest): Promise<FeedRun> {
    const { settings, remote, log, signal } = feed;
    const memory = decodeMemory(request.memory);
    // Another definition's savepoint says nothing about files that its pattern did not choose.
    const isForOtherFiles =
      request.intake?.inherited && (memory.savepoint?.pattern ?? settings.pattern ?? '') !== (settings.pattern ?? '');
    if (request.reset || isForOtherFiles) memory.savepoint = undefined;
    log('debug', `Looking for files in ${settings.folder}. ${counted(memory.loaded.size, 'file')} loaded so far.`);
    if (remote) await atPath(settings.folder, mkdir(settings.folder, { recursive: true }));
    await purge(memory, settings, log, signal);
    return new FeedRun(feed, layout, memory, request);
  }

  private constructor(feed: Feed, layout: Layout, memory: Memory, { intake }: SnapshotRequest) {
    this.#layout = layout;
    this.tables = [layout.table];
    this.#feed = feed;
    this.#memory = memory;
    this.#intake = new Intake(feed, layout.fields, memory, intake);
    this.#rows = new Rows(layout, feed.settings, memory.savepoint);
  }

  read(request: ReadRequest): AsyncIterable<Batch> {
    return select(this.#batches(), this.tables[0]!.columns, request);
  }

  async #refuse(request: ReadRequest, reason: string): Promise<RefusedInput> {
    const files: Accepted[] = [];
    const origin = (file: Accepted, sheet: number, line: number): string =>
      `${(files.at(-1) === file ? files.length : files.push(file)) - 1} ${sheet} ${line}`;
    // No column of a file has an empty name.
    const columns = [...this.#layout.table.columns, { name: '', type: { kind: 'text' } } as const];
    let last: Batch | undefined;
    for await (const batch of select(this.#batches(origin), columns, { ...request, columns: [''] })) last = batch;
    const [index = -1, sheet = 0, line] = (last && decodeRows(last).at(-1)?.[0]?.split(' ').map(Number)) ?? [];
    const file = files[index];
    if (!file) throw new DataPortalError('usage', 'The feed has no such row.');
    const { grid } = (await file.tables())[sheet]!.table;
    const message = `${place(grid, line)} is refused by the destination: ${reason}`;
    this.#intake.withdraw(file, message);
    this.#rows = new Rows(this.#layout, this.#feed.settings, this.#memory.savepoint);
    return { id: file.id, message: shortened(message, 5000) };
  }

  async *#batches(origin?: Parameters<Rows['read']>[1]): AsyncGenerator<Batch> {
    if (this.#rows.comparesFiles) {
      const files: Accepted[] = [];
      for await (const file of this.#intake.accepted()) files.push(file);
      await this.#rows.compare(files.sort(oldestFirst));
      yield* this.#rows.read(files, origin);
    } else yield* this.#rows.read(this.#intake.accepted(), origin);

    const { problems } = this.#intake;
    if (problems.length === 0 || this.#rows.outcomes.length > 0) return;
    this.explained = true;
    const messages = capped(problems.map((message) => ({ kind: 'caution', message }))).map(({ message }) => message);
    throw new DataPortalError('mismatch', `No file was loaded. ${messages.join(' ')}`, {
      tables: [this.tables[0]!.name],
    });
  }

  #remember(): Promise<string> {
    const memory = this.#memory;
    for (const { file, keep } of this.#rows.outcomes) {
      memory.loaded.add(file.id);
      if (keep) memory.kept.add(file.id);
      else if (file.content?.rows) memory.contents.push(file.content);
      if (this.#feed.settings.archive) noteArchiving(memory, file);
    }
    const settled = [...this.#intake.versions].filter(([, id]) => id === null || memory.loaded.has(id));
    memory.versions = new Set(settled.map(([version]) => version));
    memory.savepoint = this.#rows.savepoint;
    return Promise.resolve(encodeMemory(memory));
  }

  async #committed(): Promise<Note[]> {
    const { settings, log } = this.#feed;
    const { problems, held, remarks } = this.#intake;
    const { outcomes, savepoint } = this.#rows;
    const notes = [
      ...problems.map((message): Note => ({ kind: 'not-carried', message, refusedFiles: 1 })),
      ...held.map((message): Note => ({ kind: 'not-carried', message })),
    ];
    for (const outcome of outcomes) {
      const { file, loaded } = outcome;
      log('info', `Loaded ${counted(loaded, 'row')} from ${file.name} (SHA-256 ${file.hash}).`);
      const own = skips(outcome);
      try {
        if (settings.archive) await archive(file, settings, log);
      } catch (error) {
        own.push({
          kind: 'caution',
          message: `${file.name} is loaded, but not yet archived. ${toFailure(error).message}`,
        });
      }
      for (const { message } of own) log('warning', message);
      notes.push(...own);
    }
    if (outcomes.length === 0) log('info', 'There is no new file.');
    else if (savepoint) log('info', `The savepoint is ${savepoint.value}.`);
    return capped([...notes, ...remarks.map((message): Note => ({ kind: 'caution', message }))]);
  }
}
