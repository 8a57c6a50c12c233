import { lstat } from 'node:fs/promises';
import { setTimeout } from 'node:timers/promises';
import { isKind, toFailure } from '../../../../src-shared/errors.ts';
import type { SnapshotRequest } from '../../../engine/source.ts';
import type { PinnedFile } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import { archive, type KnownFile, noteArchiving } from './archive.ts';
import { Copies } from './copies.ts';
import { download } from './fetch/downloads.ts';
import type { Remote } from './fetch/remote.ts';
import { type FeedSettings, quietMs } from './fields.ts';
import { fit, type Fitted, isWorkbook } from './fit.ts';
import { filesIn, hashOf, ownName, predatesStart, versionOf } from './folder.ts';
import type { Field } from './layout.ts';
import type { Log } from './log.ts';
import { digest, fileId, type Memory } from './memory.ts';
import type { Accepted } from './rows.ts';

export interface Feed {
  settings: FeedSettings;
  remote?: Remote;
  log: Log;
  signal: AbortSignal;
}

/** Brings a run's files in, and sorts them into new, loaded before and refused. */
export class Intake {
  /** Sentences about files that are not loaded although they should be. */
  readonly problems: string[] = [];
  /** Sentences about files that are held back, and about all else. */
  readonly held: string[] = [];
  readonly remarks: string[] = [];
  /** For each version in sight, the file that it is. Null if it was known to be loaded without being read. */
  readonly versions = new Map<string, string | null>();
  readonly #feed: Feed;
  readonly #fields: Field[];
  readonly #memory: Memory;
  readonly #seen = new Set<string>();
  readonly #accepted: Accepted[] = [];
  /** By id: why the destination refuses a file. */
  readonly #refused: Map<string, string>;
  readonly #copies?: Copies;
  #workbook?: { file: KnownFile; tables: Fitted[] };
  readonly #started = Date.now();
  readonly #arrivals = this.#arrive();

  constructor(feed: Feed, fields: Field[], memory: Memory, { appends, refused = [] }: SnapshotRequest['intake'] = {}) {
    this.#refused = new Map(refused.map(({ id, message }) => [id, message]));
    if (appends && !feed.settings.loadCopies) this.#copies = new Copies(memory);
    this.#feed = feed;
    this.#fields = fields;
    this.#memory = memory;
  }

  /** The files to load, each as soon as it has been checked. Downloads go on meanwhile. Asking again repeats them. */
  async *accepted(): AsyncGenerator<Accepted> {
    for (let at = 0; at < this.#accepted.length || !(await this.#arrivals.next()).done; at++) yield this.#accepted[at]!;
  }

  /** Takes back a file that was accepted. */
  withdraw(file: Accepted, problem: string): void {
    this.#accepted.splice(this.#accepted.indexOf(file), 1);
    this.#refuse(problem);
  }

  async *#arrive(): AsyncGenerator<void> {
    const { settings, remote, log } = this.#feed;
    const local = await filesIn(settings.folder, settings.pattern);
    const downloads = remote
      ? await download(this.#feed, remote, settings.folder, (version) => this.#isNew(version), this.#memory)
      : [];
    for (const file of local) {
      const version = settings.archive ? undefined : digest(`${file.name}\0${versionOf(file.stats)}`);
      if (predatesStart(settings, file.stats.mtimeMs))
        log('info', `${file.name} is older than the start date, and stays.`);
      else if ((!version || this.#isNew(version)) && (await this.#isQuiet(file)) && (await this.#admit(file, version)))
        yield;
    }
    for (const pending of downloads) {
      const { file, version, id, problem } = await pending;
      if (version && id) this.versions.set(version, id);
      if (problem) this.#refuse(problem);
      else if (file && (await this.#admit(file))) yield;
    }
  }

  #isNew(version: string): boolean {
    if (this.#memory.versions.has(version)) this.versions.set(version, null);
    return !this.#memory.versions.has(version);
  }

  #refuse(problem: string): void {
    this.#feed.signal.throwIfAborted();
    this.#feed.log('error', problem);
    this.problems.push(problem);
  }

  #remark(remark: string): void {
    this.#feed.log('warning', remark);
    this.remarks.push(remark);
  }

  /** Waits until the file has been left alone for long enough. Files wait side by side, since each counts from its change. */
  async #isQuiet({ path, name, stats }: PinnedFile): Promise<boolean> {
    const { settings, signal } = this.#feed;
    // A file server's clock may be ahead of ours.
    const changed = Math.min(Math.max(stats.mtimeMs, stats.ctimeMs), this.#started);
    const wait = changed + quietMs(settings) - Date.now();
    if (wait > 0) await setTimeout(wait, undefined, { signal });
    const now = await lstat(path).catch(() => undefined);
    if (now && versionOf(now) === versionOf(stats)) return true;
    if (now) this.#remark(`${name} is still being written, and waits for a later run.`);
    return false;
  }

  async #admit(pinned: PinnedFile, version?: string): Promise<boolean> {
    const { settings, signal } = this.#feed;
    try {
      const hash = await hashOf(pinned, signal);
      const name = ownName(pinned.name, hash);
      const file = { ...pinned, name, hash, id: fileId(name, hash) };
      if (version) this.versions.set(version, file.id);
      if (this.#memory.loaded.has(file.id)) await this.#putAway(file);
      if (this.#memory.loaded.has(file.id) || this.#seen.has(file.id)) return false;
      this.#seen.add(file.id);
      const refusal = this.#refused.get(file.id);
      if (refusal !== undefined) throw badFile(refusal);

      const tables = await fit(file, this.#fields, settings, signal);
      const { content, copyOf, known } = (await this.#copies?.compare(file, tables)) ?? {};
      if (copyOf !== undefined) {
        this.#holdBack(file, copyOf);
        return false;
      }
      if (content) this.#copies?.add(content);
      for (const remark of tables.flatMap(({ table }) => [
        ...table.remarks,
        ...table.changes.map(({ message }) => message),
      ]))
        this.#remark(remark);
      // A workbook's cells are in memory. Only the latest is held, and the others are read again.
      if (isWorkbook(file)) this.#workbook = { file, tables };
      this.#accepted.push({
        ...file,
        content,
        known,
        tables: isWorkbook(file) ? this.#reader(file) : () => Promise.resolve(tables),
      });
      return true;
    } catch (error) {
      if (isKind(error, 'interrupted')) this.#remark(`${error.message} It waits for a later run.`);
      else if (isKind(error, 'value', 'mismatch', 'privilege', 'locked'))
        this.#refuse(`${error.message} It was left in place.`);
      else if (!isKind(error, 'not-found')) throw error;
      return false;
    }
  }

  #holdBack({ name }: KnownFile, original: string): void {
    const message = `${name} has the same rows as ${original}, so it was not loaded, and was left in place. The setting loadCopies loads such files.`;
    this.#feed.log('warning', message);
    this.held.push(message);
  }

  #reader(file: KnownFile): Accepted['tables'] {
    const { settings, signal } = this.#feed;
    return async () =>
      this.#workbook?.file === file ? this.#workbook.tables : fit(file, this.#fields, settings, signal);
  }

  /** A file that was dropped again, or whose run died between the commit and the archiving. */
  async #putAway(file: KnownFile): Promise<void> {
    const { settings, log } = this.#feed;
    log('info', `${file.name} was loaded before, and is not loaded again.`);
    if (!settings.archive) return;
    noteArchiving(this.#memory, file);
    await archive(file, settings, log).catch((error) =>
      this.#remark(`${file.name} is not archived. ${toFailure(error).message}`),
    );
  }
}
