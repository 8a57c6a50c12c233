import { type Stats, chmodSync, existsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { advised, remedy } from '../../../../src-shared/remedies.ts';
import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import type { Column, Table, TableRef } from '../../../../src-shared/schema.ts';
import { counted, nameList } from '../../../../src-shared/wording.ts';
import type {
  Capabilities,
  Changes,
  CommitRequest,
  Destination,
  Inventory,
  RowSelection,
  StageRequest,
  Staged,
} from '../../../engine/destination.ts';
import { decodeEntry, encodeEntry } from '../../../engine/ledger.ts';
import type { Batch } from '../../../engine/source.ts';
import { widest } from '../../../engine/values/types.ts';
import { refuseNewcomers } from '../sql/staging.ts';
import { fingerprintOf, sameVersion } from '../tabular/files.ts';
import { countByReading, select } from '../tabular/select.ts';
import { fileTable } from '../tabular/source.ts';
import { Folder } from './folder.ts';
import type { FileFormat, Written, WrittenColumn } from './format.ts';
import { Location, type Present, tableId } from './location.ts';
import { mergeFiles, readAs } from './merging.ts';
import { type FileRecord, STATE_FORMAT, sealOf } from './records.ts';

function capabilitiesOf(format: FileFormat, location: Location): Capabilities {
  const { label, mostColumns = Infinity } = format;
  return {
    ...format.types,
    names: {
      length: 1000,
      unit: 'characters',
      // As on Windows and macOS.
      caseSensitiveTables: false,
      caseSensitiveColumns: true,
      indexScope: 'table',
      foreignKeyScope: 'table',
      tableName: (name) => location.tableName(name),
    },
    isOwnColumn: () => true,
    fit(tables) {
      const wide = tables.find(({ columns }) => columns.length > mostColumns);
      if (wide) {
        const limit = `${label} files can have ${counted(mostColumns, 'column')}`;
        throw new DataPortalError('usage', `"${wide.name}" has too many columns: ${limit}. Leave some out.`);
      }
      const keyed = tables.some(({ primaryKey, indexes, foreignKeys }) => primaryKey ?? indexes[0] ?? foreignKeys[0]);
      return keyed ? [{ kind: 'not-carried', message: `${label} files have no keys, indexes or defaults.` }] : [];
    },
  };
}

/**
 * A folder with a file for each table, one file of such a folder, or a workbook. A file is the run's own only while it
 * is as an earlier run left it, so whatever someone else has saved there needs the user's permission to be overwritten.
 */
export class FileDestination implements Destination {
  readonly dialect: string;
  readonly streams = 2;
  readonly product: string;
  readonly capabilities: Capabilities;
  readonly fingerprint: string | undefined;
  readonly #format: FileFormat;
  readonly #location: Location;
  readonly #folder: Folder;
  readonly #signal: AbortSignal;
  /** By `tableId`: the tables as the inventory found them, and the staged files that take their places. */
  #present = new Map<string, Present>();
  readonly #staged = new Map<string, { table: string; file: Written }>();
  readonly #requests: StageRequest[] = [];
  /** The ids of the run's tables, in the order in which new sheets get them. */
  #order: string[] = [];
  #stagedFiles = 0;

  constructor(format: FileFormat, path: string, signal: AbortSignal) {
    this.#format = format;
    this.#location = new Location(format, path);
    this.#folder = new Folder(this.#location.folder);
    this.#signal = signal;
    this.dialect = format.id;
    this.product = `${format.label} files`;
    this.fingerprint = existsSync(path) ? fingerprintOf(path) : undefined;
    this.capabilities = capabilitiesOf(format, this.#location);
  }

  async inventory(): Promise<Inventory> {
    this.#present = await this.#location.tables(this.#folder.read().files, this.#signal);
    const present = [...this.#present.values()];
    return {
      tables: present.map(({ table }) => ({ name: table })),
      others: [],
      keyNames: [],
      ledger: present.flatMap(({ table, record }) =>
        (record?.ledger ?? []).map((entry) => ({ ...decodeEntry(entry), table: { name: table } })),
      ),
    };
  }

  describe(tables: TableRef[]): Promise<Table[]> {
    const described = ({ name, type, required }: WrittenColumn): Column => ({
      name,
      type,
      native: this.capabilities.typeFor(type).native,
      nullable: !required,
    });
    return Promise.resolve(
      tables.map((table) => fileTable(table.name, this.#own(table)?.columns.map(described) ?? [])),
    );
  }

  /** The engine asks before rows go into a table that is not the run's own. */
  async isEmpty(table: TableRef): Promise<boolean> {
    const own = this.#own(table);
    if (!own) {
      const problem = `DataPortal did not write ${this.#fileOf(table)}, or it was changed since`;
      throw new DataPortalError('mismatch', `${problem}, so rows cannot be added to it. Choose another file.`);
    }
    for await (const { rows } of this.#read(own, own.columns.slice(0, 1))) if (rows > 0) return false;
    return true;
  }

  countRows(selections: RowSelection[]): Promise<number[]> {
    return countByReading(selections, (selection, columns) => this.readRows(selection, columns));
  }

  /** A file that is not as DataPortal wrote it has no rows that it knows of. */
  readRows({ table, conditions }: RowSelection, columns: string[]): AsyncIterable<Batch> {
    const own = this.#own(table);
    return select(own ? this.#read(own, table.columns) : [], table.columns, { columns, conditions });
  }

  /** A workbook is written whole, and only the sheets that DataPortal wrote can be carried into the new one. */
  vet({ replaced, dropped }: Changes): Promise<Note[]> {
    const going = new Set([...replaced.map(({ table }) => table), ...dropped].map(({ name }) => tableId(name)));
    const lost = [...this.#present].flatMap(([id, { table, record }]) => (record || going.has(id) ? [] : table));
    if (!this.#format.workbook || lost.length === 0) return Promise.resolve([]);
    const problem = `${this.#fileOf({ name: '' })} was saved by another program, so writing it would lose its sheets ${nameList(lost)}`;
    const removal = remedy('let them be removed', { option: 'removeOthers', value: true });
    return Promise.reject(new DataPortalError('not-owner', advised`${problem}. Choose another file, or ${removal}.`));
  }

  begin(): Promise<boolean> {
    return Promise.resolve(this.#folder.lock());
  }

  prepare(requests: StageRequest[]): Promise<void> {
    this.#order = requests.map(({ table }) => tableId(table.name));
    return Promise.resolve();
  }

  async stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    const { table, columns: names, merge } = request;
    const format = this.#format;
    this.#requests.push(request);
    const existing = merge && this.#own(table);
    const written = ({ name, type, nullable }: Column): WrittenColumn => ({
      name,
      type,
      required: (format.keepsNotNull && !nullable) || undefined,
    });
    const newFile = (columns: WrittenColumn[]): Written => ({
      ...format.options,
      format: format.id,
      ...(existing && { delimiter: existing.delimiter }),
      path: this.#newPath(),
      sheet: format.workbook && table.name,
      columns,
    });
    const loaded = names.flatMap((name) => table.columns.find((column) => column.name === name) ?? []);
    const staged = newFile(loaded.map(written));
    const { rows, notes } = await format.write(staged, batches, table.name, this.#signal);
    let [file, changes] = [staged, undefined as RowChanges | undefined];
    if (existing) {
      const altered = new Map(merge.alter.map((column) => [column.name, written(column)]));
      const kept = existing.columns.map((column) => {
        const { type = column.type } = loaded.find(({ name }) => name === column.name) ?? {};
        return altered.get(column.name) ?? { ...column, type: widest(column.type, type) };
      });
      const added = merge.add.map((column) => written({ ...column, nullable: true }));
      file = newFile([...kept, ...added]);
      const files = { table: table.name, existing, staged, result: file };
      const { updated, deleted } = await mergeFiles(format, files, merge, this.#signal);
      changes = { inserted: rows - updated, updated, deleted };
    }
    this.#staged.set(tableId(table.name), { table: table.name, file });
    return {
      rows,
      changes,
      buildKeys: () => Promise.resolve(notes),
      read: (some) => format.read(staged, some, this.#signal),
    };
  }

  async commit({ drop, ledger }: CommitRequest): Promise<Note[]> {
    const dropped = new Set(drop.map(({ name }) => tableId(name)));
    const kept = [...this.#present].flatMap(([id, { table, file, record }]) => {
      return record ? [[id, { table, file: { ...record, path: file.path } }] as const] : [];
    });
    const staged = [...this.#staged].sort(([a], [b]) => this.#order.indexOf(a) - this.#order.indexOf(b));
    // A table that is replaced keeps its place among a workbook's sheets.
    const tables = [...new Map<string, { table: string; file: Written }>([...kept, ...staged])].filter(
      ([id]) => !dropped.has(id),
    );
    const newFiles = await this.#newFiles(tables.map(([, { file }]) => file));
    const seals = new Map<string, FileRecord['seal']>();
    for (const [name, path] of newFiles) seals.set(name, await sealOf(path, statSync(path)));

    const records = tables.map(([id, { table, file }]): FileRecord => {
      const { path, ...layout } = file;
      const name = this.#fileOf({ name: table });
      const entries = ledger.filter((entry) => tableId(entry.table.name) === id).map(encodeEntry);
      return { ...layout, name, seal: seals.get(name) ?? this.#present.get(id)?.record?.seal, ledger: entries };
    });
    const recorded = new Set(records.map(({ name }) => name));
    const drops = [...new Set(drop.map((table) => this.#fileOf(table)))].filter((name) => !recorded.has(name));
    const isBeside = ({ name }: FileRecord): boolean =>
      !recorded.has(name) && !drops.includes(name) && existsSync(join(this.#folder.path, name));

    this.#refuseLateChanges([...newFiles.keys(), ...drops]);
    for (const [name, path] of newFiles) {
      // Whoever could not read the old file cannot read the new one.
      const old = statSync(join(this.#folder.path, name), { throwIfNoEntry: false });
      if (old) chmodSync(path, old.mode);
    }
    this.#folder.swap({
      format: STATE_FORMAT,
      files: [...this.#folder.read().files.filter(isBeside), ...records],
      moves: [...newFiles].map(([to, path]) => ({ from: basename(path), to })),
      drops,
    });
    return [];
  }

  close(): Promise<void> {
    return Promise.resolve(this.#folder.unlock());
  }

  /** By the name that each gets: the staged files that go live. `all` are the tables that there will be. */
  async #newFiles(all: Written[]): Promise<Map<string, string>> {
    const { workbook } = this.#format;
    if (!workbook)
      return new Map([...this.#staged.values()].map(({ table, file }) => [this.#fileOf({ name: table }), file.path]));
    if (all.length === 0) return new Map();
    const path = this.#newPath();
    await workbook.combine(all, path, this.#signal);
    return new Map([[this.#fileOf({ name: '' }), path]]);
  }

  /** The plan's permissions are for the files as it found them. Nothing locks other programs out meanwhile. */
  #refuseLateChanges(names: string[]): void {
    const found = new Map([...this.#present.values()].map(({ file }) => [file.name, file.stats]));
    const now = new Set(this.#location.fileNames().map(tableId));
    if (!this.#format.workbook) refuseNewcomers(this.#requests, (table) => now.has(tableId(this.#fileOf(table))));
    for (const name of names) this.#refuseChanged(name, found.get(name));
  }

  #refuseChanged(name: string, before: Stats | undefined): void {
    const after = statSync(join(this.#folder.path, name), { throwIfNoEntry: false });
    if (!after || (before ? sameVersion(before, after) : after.size === 0)) return;
    throw new DataPortalError('failed', `${name} was saved by another program during the run. Nothing was changed.`);
  }

  #newPath(): string {
    return join(this.#folder.staging, String(this.#stagedFiles++));
  }

  /** An existing file keeps the letter case of its name. */
  #fileOf({ name }: TableRef): string {
    return this.#present.get(tableId(name))?.file.name ?? this.#location.fileOf(name);
  }

  #own({ name }: TableRef): Written | undefined {
    const { file, record } = this.#present.get(tableId(name)) ?? {};
    if (!file || !record) return undefined;
    this.#refuseChanged(file.name, file.stats);
    return { ...record, path: file.path };
  }

  #read(file: Written, columns: WrittenColumn[]): AsyncIterable<Batch> {
    return readAs(this.#format, file, columns, this.#signal);
  }
}
