import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import type { LogicalType } from '../../../../src-shared/schema.ts';
import { columnOf, counted, shown } from '../../../../src-shared/wording.ts';
import type { TypeChoice } from '../../../engine/destination.ts';
import { NULL_FIELD, batchOf, decodeField, encodeField, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { isGzipped } from '../../kit/files/connector.ts';
import { type FileFormat, type Layout, type Written, textTypes, writeChunks } from '../../kit/files/format.ts';
import { isJson, partsOf } from '../../kit/json/text.ts';
import { fromJson, toJson } from '../../kit/json/values.ts';
import { type PinnedFile, pin } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import { JSON_ENDINGS, JsonFile } from './file.ts';
import type { Settings, Style } from './index.ts';

export const jsonFiles = {
  lines: { id: 'jsonl', label: 'JSON Lines', inFolder: /\.(jsonl|ndjson)(\.gz)?$/i, header: (): string => '' },
  array: { id: 'json', label: 'JSON', inFolder: /\.json(\.gz)?$/i },
};

/** A JSON column's own `null` is no NULL. A space before it, which no other value has, keeps the two apart. */
const JSON_NULL = ' null';

/** Every record has every key, in the columns' order. */
async function writeJson(
  style: Style,
  file: Written,
  batches: AsyncIterable<Batch>,
  table: string,
): Promise<{ rows: number; notes: Note[] }> {
  const { columns } = file;
  const jsonNulls = columns.map(() => 0);
  const keys = columns.map(({ name }, at) => `${at === 0 ? '{' : ','}${JSON.stringify(name)}:`);
  const spellers = columns.map(({ name, type }, at): ((value: string) => string) => {
    const spell = toJson(type);
    if (type.kind !== 'json') return spell;
    return (value) => {
      if (!isJson(value)) throw new DataPortalError('value', `${shown(value)} in the column "${name}" is not JSON.`);
      if (value.trim() !== 'null') return spell(value);
      jsonNulls[at]!++;
      return JSON_NULL;
    };
  });
  const recordOf = (line: string): string => {
    const fields = line.split('\t');
    let record = '';
    for (let at = 0; at < keys.length; at++) {
      const value = decodeField(fields[at]!);
      record += keys[at]! + (value === null ? 'null' : spellers[at]!(value));
    }
    return `${record}}`;
  };
  let rows = 0;
  async function* text(): AsyncGenerator<string> {
    for await (const batch of batches) {
      const records = linesOf(batch).map(recordOf);
      if (records.length === 0) continue;
      yield style === 'lines' ? `${records.join('\n')}\n` : `${rows === 0 ? '[' : ','}\n${records.join(',\n')}`;
      rows += records.length;
    }
    if (style === 'array') yield rows === 0 ? '[]\n' : '\n]\n';
  }
  await writeChunks(file, text());
  const notes = jsonNulls.flatMap((count, at): Note[] => {
    const what = `JSON's own null is ${counted(count, 'value')} of ${columnOf(table, columns[at]!.name)}`;
    return count > 0 ? [{ kind: 'caution', count, message: `${what}. Other programs cannot tell it from NULL.` }] : [];
  });
  return { rows, notes };
}

/** The inverse of `writeJson`. */
export async function* readJson(
  style: Style,
  file: PinnedFile,
  { columns }: Layout,
  names: string[],
  signal: AbortSignal,
): AsyncGenerator<Batch> {
  const positions = names.map((name) => columns.findIndex((column) => column.name === name));
  const readers = columns.map(({ type }) => fromJson(type));
  const rowOf = (record: string): string => {
    const parts = partsOf(record);
    if (parts.length !== 2 * columns.length)
      throw badFile(`${file.name} was changed by something else, and is broken.`);
    let offset = 1;
    const fields = readers.map((read, at) => {
      const json = parts[2 * at + 1]!;
      offset += parts[2 * at]!.length + 1;
      const isJsonNull = record.startsWith(JSON_NULL, offset);
      offset += (isJsonNull ? JSON_NULL : json).length + 1;
      return json === 'null' && !isJsonNull ? NULL_FIELD : encodeField(read(json));
    });
    return positions.map((position) => fields[position]).join('\t');
  };
  for await (const { texts } of new JsonFile(file, style, { encoding: 'utf-8' }, signal, Infinity).records())
    yield batchOf(texts.map(rowOf));
}

/** A document loses its line ends, so it is not of the very type that it had. */
const typeFor = (type: LogicalType): TypeChoice =>
  type.kind === 'json' ? { native: 'nested JSON', type } : textTypes.typeFor(type);

export function jsonFormat(style: Style, settings: Settings): FileFormat {
  const gzip = isGzipped(settings) || undefined;
  return {
    ...jsonFiles[style],
    ending: `.${jsonFiles[style].id}${gzip ? '.gz' : ''}`,
    endings: JSON_ENDINGS,
    options: { gzip },
    types: { ...textTypes, typeFor },
    write: (file, batches, table) => writeJson(style, file, batches, table),
    async *read(file, names, signal) {
      yield* readJson(style, await pin(file.path), file, names, signal);
    },
  };
}
