import type { RowGroup } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';
import { decodeField } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { type FileFormat, type Written, refusedValue, writeChunks } from '../../kit/files/format.ts';
import { pin } from '../../kit/tabular/files.ts';
import { type Compression, compressionFor } from './codecs.ts';
import { ColumnWriter } from './column-writer.ts';
import type { Settings } from './index.ts';
import { PARQUET_VALUES } from './parsing.ts';
import { PARQUET_ENDINGS } from './parts.ts';
import { parquetTable } from './reading.ts';
import { DECIMAL_DIGITS, logicalType, typeFor } from './types.ts';

const MAGIC = Buffer.from('PAR1');
/** A row group waits in memory until it has about this many rows or bytes. */
const [GROUP_ROWS, GROUP_BYTES] = [500_000, 32 * 2 ** 20];
const [TAB, LINE_FEED] = [9, 10];

/** `before` counts the table's earlier rows. */
function addRows(writers: ColumnWriter[], { data, rows }: Batch, before: number): void {
  for (let row = 0, at = 0; row < rows; row++) {
    for (let column = 0; column < writers.length; column++, at++) {
      const start = at;
      for (let byte = data[at]!; byte > LINE_FEED || byte < TAB;) byte = data[++at]!;
      const misfit = writers[column]!.add(data, start, at);
      if (!misfit) continue;
      const value = decodeField(data.toString('utf8', start, at));
      throw refusedValue(writers[column]!.element.name, before + row + 1, value, misfit);
    }
  }
}

async function writeParquet(file: Written, batches: AsyncIterable<Batch>, compression: Compression): Promise<number> {
  const writers = file.columns.map((column) => new ColumnWriter(column, compression));
  const groups: RowGroup[] = [];
  let [offset, rows, rowsInGroups] = [MAGIC.length, 0, 0];

  function* endGroup(): Generator<Uint8Array> {
    const group: RowGroup = { columns: [], total_byte_size: 0n, num_rows: BigInt(rows - rowsInGroups) };
    for (const writer of writers) {
      const { pages, metadata } = writer.finish(offset);
      group.columns.push({ file_offset: 0n, meta_data: metadata });
      group.total_byte_size += metadata.total_uncompressed_size;
      offset += Number(metadata.total_compressed_size);
      yield* pages;
    }
    groups.push(group);
    rowsInGroups = rows;
  }

  async function* chunks(): AsyncGenerator<Uint8Array> {
    yield MAGIC;
    for await (const batch of batches) {
      addRows(writers, batch, rows);
      rows += batch.rows;
      for (const writer of writers) writer.endPageIfFull();
      const held = writers.reduce((sum, { bytes }) => sum + bytes, 0);
      if (rows - rowsInGroups >= GROUP_ROWS || held >= GROUP_BYTES) yield* endGroup();
    }
    if (rows > rowsInGroups) yield* endGroup();
    const footer = new ByteWriter();
    writeMetadata(footer, {
      version: 1,
      schema: [{ name: 'schema', num_children: writers.length }, ...writers.map(({ element }) => element)],
      num_rows: BigInt(rows),
      row_groups: groups,
      created_by: 'DataPortal',
      metadata_length: 0,
    });
    yield* [footer.getBytes(), MAGIC];
  }
  await writeChunks(file, chunks());
  return rows;
}

export function parquetFormat({ compression }: Settings): FileFormat {
  return {
    id: 'parquet',
    label: 'Parquet',
    ending: '.parquet',
    endings: PARQUET_ENDINGS,
    types: { values: PARQUET_VALUES, decimalDigits: DECIMAL_DIGITS, typeFor, logicalType },
    keepsNotNull: true,
    write: async (file, batches) => ({
      rows: await writeParquet(file, batches, compressionFor(compression)),
      notes: [],
    }),
    async *read({ path }, names, signal) {
      yield* parquetTable(await pin(path), signal).read(names);
    },
  };
}
