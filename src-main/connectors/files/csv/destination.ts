import { chmodSync, existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { parseFileType } from '../../../../src-shared/file-types.ts';
import { sameName } from '../../../../src-shared/names.ts';
import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import type { LogicalType, Table, TableRef } from '../../../../src-shared/schema.ts';
import { columnOf, counted } from '../../../../src-shared/wording.ts';
import type {
  Capabilities,
  CommitRequest,
  Destination,
  Inventory,
  RowSelection,
  Staged,
  StageRequest,
} from '../../../engine/destination.ts';
import { decodeEntry, encodeEntry } from '../../../engine/ledger.ts';
import type { Batch } from '../../../engine/source.ts';
import { refuseNewcomers } from '../../kit/sql/staging.ts';
import { fingerprintOf, safeName } from '../../kit/tabular/files.ts';
import { countByReading, select } from '../../kit/tabular/select.ts';
import { delimiterOf } from '../../kit/tabular/settings.ts';
import { fileTable } from '../../kit/tabular/source.ts';
import { Folder } from './folder.ts';
import type { Settings } from './index.ts';
import { mergeFiles } from './merging.ts';
import { headerOf, readBack, writeFile, type Written } from './writing.ts';

const tableOf = (file: string): string => file.replace(/\.csv$/, '');

/** A cell has no limits, so a type is only its kind. */
function unlimited(type: LogicalType): LogicalType {
  if (type.kind === 'text' || type.kind === 'variant') return { kind: 'text' };
  return type.kind === 'decimal' || type.kind === 'binary' ? { kind: type.kind } : type;
}

function withoutKeys(tables: Table[]): Note[] {
  const keyed = tables.some(({ primaryKey, indexes, foreignKeys }) => primaryKey ?? indexes[0] ?? foreignKeys[0]);
  return keyed ? [{ kind: 'not-carried', message: 'CSV files have no keys, indexes or defaults.' }] : [];
}

/** A folder with a file for each table, or one file of such a folder. */
class CsvDestination implements Destination {
  readonly dialect = 'csv';
  readonly streams = 2;
  readonly product = 'CSV files';
  readonly capabilities: Capabilities;
  readonly fingerprint: string | undefined;
  readonly #path: string;
  readonly #only?: string;
  readonly #folder: Folder;
  readonly #delimiter: string;
  readonly #raw: boolean;
  readonly #signal: AbortSignal;
  /** By table: the staged file that takes its place. */
  readonly #staged = new Map<string, Written>();
  readonly #requests: StageRequest[] = [];
  #files = 0;

  constructor(path: string, settings: Settings, signal: AbortSignal) {
    if (/\.gz$/i.test(path))
      throw new DataPortalError('usage', 'CSV is written uncompressed. Give a folder, or a .csv file.');
    const isFile = statSync(path, { throwIfNoEntry: false })?.isFile() ?? /\.(csv|tsv|tab|psv|txt)$/i.test(path);
    const only = isFile ? basename(path) : undefined;
    this.#path = path;
    this.#only = only;
    this.#folder = new Folder(isFile ? dirname(path) : path);
    this.#delimiter = delimiterOf(settings) ?? (/\.(tsv|tab)$/i.test(path) ? '\t' : /\.psv$/i.test(path) ? '|' : ',');
    this.#raw = !settings.formulaGuard;
    this.#signal = signal;
    this.fingerprint = existsSync(path) ? fingerprintOf(path) : undefined;
    this.capabilities = {
      names: {
        length: 1000,
        unit: 'characters',
        // As on Windows and macOS.
        caseSensitiveTables: false,
        caseSensitiveColumns: true,
        indexScope: 'table',
        foreignKeyScope: 'table',
        tableName: (name) => (only === undefined ? safeName(name) : tableOf(only)),
      },
      values: { nulInText: true, nonFiniteNumbers: true, farDates: true },
      decimalDigits: Infinity,
      typeFor: (type) => ({ native: unlimited(type).kind, type: unlimited(type) }),
      logicalType: parseFileType,
      isOwnColumn: () => true,
      fit: withoutKeys,
    };
  }

  #fileOf({ name }: TableRef): string {
    return this.#only ?? `${name}.csv`;
  }

  /** The tables in sight. Beside one file, the others are none of this run's business. */
  #tables(): TableRef[] {
    if (!existsSync(this.#path)) return [];
    const names = this.#only ? [this.#only] : readdirSync(this.#path).filter((name) => extname(name) === '.csv');
    return names.map((name) => ({ name: tableOf(name) }));
  }

  #existing(table: TableRef): Written | undefined {
    const found = this.#folder.read().files.find(({ name }) => name === this.#fileOf(table));
    return found && { ...found, path: join(this.#folder.path, found.name) };
  }

  inventory(): Promise<Inventory> {
    const ledger = this.#folder.read().ledger.map(decodeEntry);
    return Promise.resolve({ tables: this.#tables(), others: [], keyNames: [], ledger });
  }

  describe(tables: TableRef[]): Promise<Table[]> {
    const columnsOf = (table: TableRef): Table['columns'] =>
      this.#existing(table)?.columns.map((column) => ({ ...column, native: column.type.kind, nullable: true })) ?? [];
    return Promise.resolve(tables.map((table) => fileTable(table.name, columnsOf(table))));
  }

  /** The engine asks before rows go into a table that is not the run's own. */
  isEmpty(table: TableRef): Promise<boolean> {
    const existing = this.#existing(table);
    if (existing) return Promise.resolve(statSync(existing.path).size <= Buffer.byteLength(headerOf(existing)));
    const message = `DataPortal did not write ${this.#fileOf(table)}, so it cannot add rows to it. Choose another file.`;
    return Promise.reject(new DataPortalError('mismatch', message));
  }

  countRows(selections: RowSelection[]): Promise<number[]> {
    return countByReading(selections, (selection, columns) => this.readRows(selection, columns));
  }

  /** A file that DataPortal did not write has no rows that it knows of. */
  readRows({ table, conditions }: RowSelection, columns: string[]): AsyncIterable<Batch> {
    const file = this.#existing(table);
    const names = table.columns.map(({ name }) => name);
    return select(file ? readBack(file, names, this.#signal) : [], table.columns, { columns, conditions });
  }

  begin(): Promise<boolean> {
    return Promise.resolve(this.#folder.lock());
  }

  prepare(): Promise<void> {
    return Promise.resolve();
  }

  async stage(request: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    const { table, columns: names, merge } = request;
    this.#requests.push(request);
    const existing = merge && this.#existing(table);
    const file = (columns: Written['columns']): Written => ({
      path: join(this.#folder.staging, String(this.#files++)),
      delimiter: existing?.delimiter ?? this.#delimiter,
      raw: this.#raw || undefined,
      columns: columns.map(({ name, type }) => ({ name, type })),
    });
    const staged = file(names.flatMap((name) => table.columns.find((column) => column.name === name) ?? []));
    const { rows, escaped } = await writeFile(staged, batches);
    this.#staged.set(table.name, staged);
    let changes: RowChanges | undefined;
    if (existing) {
      const kept = existing.columns.map((column) => merge.alter.find(({ name }) => name === column.name) ?? column);
      const merged = file([...kept, ...merge.add]);
      const { updated, deleted } = await mergeFiles(existing, staged, merged, merge, this.#signal);
      changes = { inserted: rows - updated, updated, deleted };
      this.#staged.set(table.name, merged);
    }
    const notes = escaped.flatMap((count, at): Note[] => {
      const what = `${counted(count, 'value')} got an apostrophe in front, so that no spreadsheet runs a formula`;
      return count > 0
        ? [{ kind: 'values-changed', count, message: `In ${columnOf(table.name, names[at] ?? '')}, ${what}.` }]
        : [];
    });
    return {
      rows,
      changes,
      buildKeys: () => Promise.resolve(notes),
      read: (some) => readBack(staged, some, this.#signal),
    };
  }

  link(): Promise<Note[]> {
    return Promise.resolve([]);
  }

  commit({ drop, ledger }: CommitRequest): Promise<Note[]> {
    const before = this.#folder.read();
    const inSight = this.#tables();
    refuseNewcomers(this.#requests, (table) => inSight.some(({ name }) => sameName(name, table.name)));
    const written = [...this.#staged].map(([table, file]) => {
      const present = inSight.find(({ name }) => sameName(name, table));
      // Whoever could not read the old file cannot read the new one.
      if (present) chmodSync(file.path, statSync(join(this.#folder.path, this.#fileOf(present))).mode);
      return { ...file, name: this.#fileOf(present ?? { name: table }) };
    });
    const drops = drop.map((table) => this.#fileOf(table));
    const changed = new Set([...drops, ...written.map(({ name }) => name)]);
    const isBeside = (entry: string): boolean => !!this.#only && decodeEntry(entry).table.name !== tableOf(this.#only);
    this.#folder.swap({
      ledger: [...before.ledger.filter(isBeside), ...ledger.map(encodeEntry)],
      files: [...before.files.filter(({ name }) => !changed.has(name)), ...written.map(({ path, ...file }) => file)],
      moves: written.map(({ path, name }) => ({ from: basename(path), to: name })),
      drops,
    });
    return Promise.resolve([]);
  }

  close(): Promise<void> {
    return Promise.resolve(this.#folder.unlock());
  }
}

export function openDestination(path: string, settings: Settings, signal: AbortSignal): Destination {
  return new CsvDestination(path, settings, signal);
}
