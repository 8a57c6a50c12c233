import { constants, createReadStream, createWriteStream } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { isDeepStrictEqual } from 'node:util';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { RowChanges } from '../../../../src-shared/report.ts';
import { shown } from '../../../../src-shared/wording.ts';
import type { Merge } from '../../../engine/destination.ts';
import { type Value, batchOf, decodeRows, encodeRows, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { comparable } from '../../../engine/values/comparable.ts';
import { converter } from '../../../engine/values/convert.ts';
import { holds } from '../../../engine/values/types.ts';
import { atPath } from '../tabular/files.ts';
import { type Keys, type Repeated, findRepeats, scratchDatabase } from '../tabular/repeats.ts';
import { matcher } from '../tabular/select.ts';
import type { FileFormat, Written, WrittenColumn } from './format.ts';

/** A written file's rows in these columns' types. A column that the file lacks is NULL. */
export async function* readAs(
  format: FileFormat,
  file: Written,
  columns: WrittenColumn[],
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  const found = columns.map(({ name }) => file.columns.find((column) => column.name === name));
  if (found.every((from, at) => from && holds(columns[at]!.type, from.type))) {
    yield* format.read(file, namesOf(columns), signal);
    return;
  }
  const all = namesOf(file.columns);
  const readers = columns.map(({ name, type }, at): ((row: Value[]) => Value) => {
    const [from, position] = [found[at]?.type, all.indexOf(name)];
    const convert = from && !holds(type, from) ? converter(from, type, format.types.values) : String;
    return ({ [position]: value = null }) => {
      const result = value === null ? null : convert(value);
      if (result === null || typeof result === 'string') return result;
      throw new DataPortalError('mismatch', `${shown(value)} in the existing column "${name}" ${result.cause}.`);
    };
  });
  for await (const batch of format.read(file, all, signal))
    yield encodeRows(decodeRows(batch).map((row) => readers.map((read) => read(row))));
}

const namesOf = (columns: WrittenColumn[]): string[] => columns.map(({ name }) => name);

interface Files {
  table: string;
  existing: Written;
  staged: Written;
  result: Written;
}

/** Gives the key of a row of these columns, in one spelling for equal values. */
function keyReader(columns: WrittenColumn[], key: string[]): (fields: string[]) => string {
  const parts = key.map((name) => {
    const position = namesOf(columns).indexOf(name);
    return { position, spell: comparable(columns[position]!.type) ?? String };
  });
  return (fields) => parts.map(({ position, spell }) => spell(fields[position]!)).join('\t');
}

/** The rows of the two files that a later row with the same key replaces. */
function replacedRows(format: FileFormat, files: Files, key: string[], signal: AbortSignal): Promise<Repeated> {
  const columns = files.result.columns.filter(({ name }) => key.includes(name));
  const keyOf = keyReader(columns, key);
  async function* keysOf(file: Written): AsyncGenerator<Keys> {
    for await (const batch of readAs(format, file, columns, signal))
      yield { keys: linesOf(batch).map((line) => keyOf(line.split('\t'))) };
  }
  return findRepeats('replaced', [keysOf(files.existing), keysOf(files.staged)]);
}

/** Carries the values of the columns that are not loaded from each replaced row to the row that replaces it. */
class UnloadedValues {
  readonly #db = scratchDatabase('CREATE TABLE kept (key TEXT PRIMARY KEY, fields TEXT) WITHOUT ROWID');
  readonly #put = this.#db.prepare('INSERT OR REPLACE INTO kept VALUES (?, ?)');
  readonly #get = this.#db.prepare<[string], string>('SELECT fields FROM kept WHERE key = ?').pluck();

  constructor(
    private readonly positions: number[],
    private readonly keyOf: (fields: string[]) => string,
  ) {}

  keep(line: string): void {
    const fields = line.split('\t');
    this.#put.run(this.keyOf(fields), this.positions.map((position) => fields[position]).join('\t'));
  }

  restore(line: string): string {
    const fields = line.split('\t');
    const kept = this.#get.get(this.keyOf(fields))?.split('\t');
    kept?.forEach((field, at) => (fields[this.positions[at]!] = field));
    return fields.join('\t');
  }

  close(): void {
    this.#db.close();
  }
}

/** Copies the bytes, where the format and the three layouts allow it. */
async function append(format: FileFormat, { existing, staged, result }: Files, signal: AbortSignal): Promise<boolean> {
  const layoutOf = ({ columns, delimiter, raw, gzip }: Written): unknown =>
    JSON.parse(JSON.stringify({ columns, delimiter, raw, gzip }));
  const isAlike = [existing, staged].every((file) => isDeepStrictEqual(layoutOf(file), layoutOf(result)));
  if (!format.header || result.gzip || !isAlike) return false;
  await atPath(result.path, copyFile(existing.path, result.path, constants.COPYFILE_FICLONE));
  const rows = createReadStream(staged.path, { start: Buffer.byteLength(format.header(staged)) });
  await atPath(result.path, pipeline(rows, createWriteStream(result.path, { flags: 'a', flush: true }), { signal }));
  return true;
}

/** Writes the result: the existing rows that stay, then the staged ones. */
export async function mergeFiles(
  format: FileFormat,
  files: Files,
  { remove, key, keepsMatched }: Merge,
  signal: AbortSignal,
): Promise<Omit<RowChanges, 'inserted'>> {
  const { existing, staged, result } = files;
  const changes = { updated: 0, deleted: 0 };
  if (!remove && !key && (await append(format, files, signal))) return changes;
  const replaced = key && (await replacedRows(format, files, key, signal));
  const isInRange = remove && matcher(result.columns, remove);
  const positions = result.columns.flatMap(({ name }, at) => (namesOf(staged.columns).includes(name) ? [] : at));
  const unloaded = key && positions.length > 0 && new UnloadedValues(positions, keyReader(result.columns, key));

  async function* rows(): AsyncGenerator<Batch> {
    for (const [index, file] of [existing, staged].entries()) {
      let row = 0;
      const stays = (line: string): boolean => {
        const isReplaced = replaced?.has(index, row++);
        const isRemoved = file === existing && !(isReplaced && keepsMatched) && isInRange?.(line.split('\t'));
        if (isRemoved) changes.deleted++;
        else if (isReplaced) changes.updated++;
        if (unloaded && file === existing && isReplaced && !isRemoved) unloaded.keep(line);
        return !isRemoved && !isReplaced;
      };
      for await (const batch of readAs(format, file, result.columns, signal)) {
        const lines = linesOf(batch).filter(stays);
        yield batchOf(unloaded && file === staged ? lines.map((line) => unloaded.restore(line)) : lines);
      }
    }
  }
  try {
    await format.write(result, rows(), files.table, signal);
  } finally {
    if (unloaded) unloaded.close();
  }
  return changes;
}
