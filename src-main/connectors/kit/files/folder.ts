// A folder of files as a database: its lock, its ledger, and a swap that survives a crash.
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { type FileLock, lockFile } from '../../../platform/file-lock.ts';
import { atPathSync } from '../tabular/files.ts';
import { STATE_FORMAT, type State, stateSchema } from './records.ts';

/** Makes renames durable. Windows cannot open a folder, and needs no such step. */
function syncFolder(path: string): void {
  if (process.platform === 'win32') return;
  const folder = openSync(path, 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

export class Folder {
  readonly staging: string;
  readonly #own: string;
  readonly #state: string;
  #lock?: FileLock;

  constructor(readonly path: string) {
    this.#own = join(path, '.dataportal');
    this.#state = join(this.#own, 'ledger.json');
    this.staging = join(this.#own, 'staging');
  }

  read(): State {
    if (!existsSync(this.#state)) return { format: STATE_FORMAT, files: [], moves: [], drops: [] };
    try {
      return stateSchema.parse(JSON.parse(readFileSync(this.#state, 'utf8')));
    } catch (cause) {
      throw new DataPortalError(
        'failed',
        `${this.#state} was edited, or written by a newer DataPortal. Upgrade, or delete it to start afresh.`,
        { cause },
      );
    }
  }

  /** The record of the files, and when it was written. Undefined where there is none that can be read. */
  record(): { files: State['files']; at: number } | undefined {
    try {
      return { at: statSync(this.#state).mtimeMs, files: this.read().files };
    } catch {
      return undefined;
    }
  }

  /** False while another run has the folder. */
  lock(): boolean {
    atPathSync(this.path, () => mkdirSync(this.#own, { recursive: true }));
    this.#lock = lockFile(join(this.#own, 'lock'));
    if (!this.#lock) return false;
    this.#finish(this.read());
    rmSync(this.staging, { recursive: true, force: true });
    mkdirSync(this.staging);
    return true;
  }

  /** Writing the state is the commit. Whoever has the lock next does what is left of it. */
  swap(state: State): void {
    // On Windows a spreadsheet locks the files that it shows, and that must stop the swap before it starts.
    for (const name of [...state.moves.map(({ to }) => to), ...state.drops]) {
      const path = join(this.path, name);
      if (existsSync(path)) atPathSync(path, () => closeSync(openSync(path, 'r+')));
    }
    syncFolder(this.staging);
    this.#write(state);
    this.#finish(state);
  }

  unlock(): void {
    try {
      if (this.#lock && this.read().moves.length === 0) rmSync(this.staging, { recursive: true, force: true });
    } catch {
      // The next run clears it.
    }
    this.#lock?.release();
  }

  #write(state: State): void {
    writeFileSync(`${this.#state}.new`, JSON.stringify(state), { flush: true });
    renameSync(`${this.#state}.new`, this.#state);
    syncFolder(this.#own);
  }

  #finish(state: State): void {
    if (state.moves.length + state.drops.length === 0) return;
    for (const name of state.drops) rmSync(join(this.path, basename(name)), { force: true });
    for (const { from, to } of state.moves) {
      const staged = join(this.staging, basename(from));
      if (existsSync(staged)) renameSync(staged, join(this.path, basename(to)));
    }
    syncFolder(this.path);
    this.#write({ ...state, moves: [], drops: [] });
  }
}
