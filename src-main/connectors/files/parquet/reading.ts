import { closeSync, fstatSync, openSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { type FileMetaData, type RowGroup, type SchemaTree, parquetMetadata, parquetSchema } from 'hyparquet';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Column } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, encodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { type PinnedFile, atPathSync, checkVersion, requireRegular } from '../../kit/tabular/files.ts';
import { badFile } from '../../kit/tabular/grid.ts';
import type { StatedTable } from '../../kit/tabular/stated.ts';
import { Bytes } from './bytes.ts';
import { decompressorsFor } from './codecs.ts';
import { Cursor, Unreadable, readBytes } from './cursor.ts';
import { isNested, leavesOf, nestedReader, shapeOf } from './nested.ts';
import { meaningOf, nativeOf } from './types.ts';

const MOST_FOOTER_MB = 64;
const [TAB, LINE_FEED] = [9, 10];

function openFile(file: PinnedFile): number {
  requireRegular(file);
  return atPathSync(file.path, () => openSync(file.path, 'r'));
}

/** That the file changed meanwhile counts before whatever was made of it. */
function closeFile(file: PinnedFile, descriptor: number): void {
  const now = fstatSync(descriptor);
  closeSync(descriptor);
  checkVersion(file, now);
}

function readFooter(file: PinnedFile): FileMetaData {
  const { name, stats } = file;
  const descriptor = openFile(file);
  try {
    const last = (length: number): Uint8Array<ArrayBuffer> => readBytes(descriptor, stats.size - length, length);
    const tail = Buffer.from(stats.size < 12 ? [] : last(8));
    const magic = tail.toString('latin1', 4);
    if (magic === 'PARE') throw badFile(`${name} is an encrypted Parquet file, which is not read.`);
    if (magic !== 'PAR1') throw badFile(`${name} is not a Parquet file, or it is cut short.`);
    if (tail.readUInt32LE() > Math.min(MOST_FOOTER_MB * 2 ** 20, stats.size - 12))
      throw badFile(`${name} is damaged, or describes itself in more than ${MOST_FOOTER_MB} MB.`);
    const metadata = parquetMetadata(last(tail.readUInt32LE() + 8).buffer, { geoparquet: false });
    const rows = metadata.row_groups.reduce((sum, { num_rows }) => sum + num_rows, 0n);
    if (rows !== metadata.num_rows) throw new Error('Its row groups do not add up.');
    if (parquetSchema(metadata).children.length === 0) throw badFile(`${name} has no columns.`);
    return metadata;
  } catch (cause) {
    throw cause instanceof DataPortalError ? cause : badFile(`${name} is a damaged Parquet file.`, cause);
  } finally {
    closeFile(file, descriptor);
  }
}

function columnOf(node: SchemaTree): Column {
  const { name, repetition_type } = node.element;
  const nullable = repetition_type === 'OPTIONAL';
  if (isNested(node)) {
    const native = repetition_type === 'REPEATED' ? 'list' : shapeOf(node);
    return { name, nullable, type: { kind: 'json' }, native, opaque: true };
  }
  const { type, native = nativeOf(type), opaque, untyped } = meaningOf(node.element);
  return { name, nullable, type, native, opaque, untyped };
}

/** Appends a column's field of each row in turn. */
type FieldReader = Pick<Cursor, 'take'>;

function fieldReader(column: SchemaTree, cursorOf: (leaf: SchemaTree) => Cursor): FieldReader {
  if (!isNested(column)) return cursorOf(column);
  const read = nestedReader(column, cursorOf);
  return {
    take(out) {
      const field = encodeField(read() ?? null);
      out.reserve(3 * field.length);
      out.length += out.data.write(field, out.length);
    },
  };
}

/** Each leaf below a node, with the nodes from the root down to it. */
function pathsBelow(node: SchemaTree, above: SchemaTree[]): [SchemaTree, SchemaTree[]][] {
  const path = [...above, node];
  return node.element.type === undefined ? node.children.flatMap((child) => pathsBelow(child, path)) : [[node, path]];
}

function* groupBatches(
  name: string,
  { num_rows, columns: chunks }: RowGroup,
  columns: SchemaTree[],
  open: (leaf: SchemaTree, chunks: RowGroup['columns']) => Cursor,
): Generator<Batch> {
  const cursors: Cursor[] = [];
  const cursorOf = (leaf: SchemaTree): Cursor => cursors[cursors.push(open(leaf, chunks)) - 1]!;
  const readers: FieldReader[] = [];
  let at = 0;
  try {
    for (; at < columns.length; at++) readers.push(fieldReader(columns[at]!, cursorOf));
    for (let left = Number(num_rows); left > 0;) {
      const out = new Bytes(Math.min(BATCH_BYTES + 4096, left * 64 * (readers.length + 1)));
      let rows = 0;
      for (; rows < left && out.length < BATCH_BYTES; rows++) {
        for (at = 0; at < readers.length; at++) {
          if (at > 0) out.byte(TAB);
          readers[at]!.take(out);
        }
        out.byte(LINE_FEED);
      }
      left -= rows;
      yield { data: out.filled, rows };
    }
  } catch (cause) {
    const column = `the column "${columns[at]?.element.name}"`;
    if (cause instanceof Unreadable)
      throw badFile(`${name}: ${column} ${cause.message}. Leave that column out.`, cause);
    throw badFile(`${name} is damaged in ${column}.`, cause);
  }
  if (!cursors.every(({ isAtEnd }) => isAtEnd)) throw badFile(`${name} is damaged: it has more values than rows.`);
}

async function* batchesOf(file: PinnedFile, names: string[], signal: AbortSignal): AsyncGenerator<Batch> {
  // A folder of parts has too many footers to keep them all, so each reading gets its own.
  const metadata = readFooter(file);
  const root = parquetSchema(metadata);
  const columns = names.map((name) => root.children.find(({ element }) => element.name === name)!);
  const positions = new Map(leavesOf(root).map((leaf, position) => [leaf, position]));
  const paths = new Map(columns.flatMap((column) => pathsBelow(column, [root])));
  const codecs = metadata.row_groups.flatMap((group) => group.columns.flatMap((chunk) => chunk.meta_data?.codec ?? []));
  const compressors = await decompressorsFor(new Set(codecs));
  const opened = { descriptor: openFile(file), size: file.stats.size, compressors };
  const open = (leaf: SchemaTree, chunks: RowGroup['columns']): Cursor => {
    const { meta_data: chunk, file_path: elsewhere, crypto_metadata: key } = chunks[positions.get(leaf)!]!;
    if (!chunk || key) throw new Unreadable('is encrypted');
    if (elsewhere) throw new Unreadable('lies in another file');
    if (chunk.codec !== 'UNCOMPRESSED' && !compressors[chunk.codec])
      throw new Unreadable(`is compressed with ${chunk.codec}, which is not read`);
    return new Cursor(opened, chunk, paths.get(leaf)!, meaningOf(leaf.element).spell);
  };
  try {
    for (const group of metadata.row_groups) {
      for (const batch of groupBatches(file.name, group, columns, open)) {
        yield batch;
        // Pages are read synchronously, so other work and a cancel get their turn here.
        await setImmediate();
        signal.throwIfAborted();
      }
    }
  } finally {
    closeFile(file, opened.descriptor);
  }
}

/** It reads only the file's footer. */
export function parquetTable(file: PinnedFile, signal: AbortSignal): StatedTable {
  const metadata = readFooter(file);
  const columns = parquetSchema(metadata).children.map(columnOf);
  const twice = columns.find((column, at) => columns.findIndex(({ name }) => name === column.name) < at);
  if (twice) throw badFile(`${file.name} has two columns named "${twice.name}".`);
  return {
    label: file.name,
    unit: 'row',
    columns,
    rows: Number(metadata.num_rows),
    notes: [],
    read: (names) => batchesOf(file, names, signal),
  };
}
