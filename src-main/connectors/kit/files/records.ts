// The record that a folder keeps of the files that DataPortal wrote there.
import { createReadStream, type Stats } from 'node:fs';
import { open } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { z } from 'zod';
import { decodeEntry } from '../../../engine/ledger.ts';
import { atPath, type PinnedFile } from '../tabular/files.ts';
import { type FileFormat, layoutSchema } from './format.ts';

/** A file as it was left. A copy or a restored backup has another time, and is known by its checksum. */
const sealSchema = z.object({ size: z.number(), modified: z.number(), checksum: z.number() });
type Seal = z.infer<typeof sealSchema>;

/** One table. Those of a workbook share their file's name and seal. */
const recordSchema = layoutSchema.extend({
  name: z.string(),
  seal: sealSchema.optional(),
  /** The table's entries of the engine's ledger. */
  ledger: z.array(z.string()).default([]),
});
export type FileRecord = z.infer<typeof recordSchema>;

export const STATE_FORMAT = 2;

const currentSchema = z.object({
  format: z.literal(STATE_FORMAT),
  files: z.array(recordSchema),
  /** What is still to do of the last swap: staged files to move, and files to delete. */
  moves: z.array(z.object({ from: z.string(), to: z.string() })),
  drops: z.array(z.string()),
});
export type State = z.infer<typeof currentSchema>;

/** Format 1 has CSV files only, no seals, and one ledger that names each table by its file without ".csv". */
const firstSchema = currentSchema
  .extend({ format: z.undefined().optional(), ledger: z.array(z.string()) })
  .transform(({ ledger, files, moves, drops }): State => {
    const entriesOf = (name: string): string[] =>
      ledger.filter((entry) => decodeEntry(entry).table.name === name.replace(/\.csv$/, ''));
    const withEntries = files.map((file) => ({ ...file, ledger: entriesOf(file.name) }));
    return { format: STATE_FORMAT, files: withEntries, moves, drops };
  });

export const stateSchema = z.union([currentSchema, firstSchema]);

async function checksumOf(path: string): Promise<number> {
  let checksum = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 }))
    checksum = crc32(chunk as Buffer, checksum);
  return checksum;
}

export async function sealOf(path: string, { size, mtimeMs }: Stats): Promise<Seal> {
  return { size, modified: mtimeMs, checksum: await atPath(path, checksumOf(path)) };
}

/** Whether a file starts with this header, and ends with a whole row. */
async function isFramed({ path, stats }: PinnedFile, text: string): Promise<boolean> {
  const header = Buffer.from(text);
  const handle = await atPath(path, open(path));
  try {
    const start = await handle.read(Buffer.alloc(header.length), { position: 0 });
    const end = await handle.read(Buffer.alloc(1), { position: Math.max(0, stats.size - 1) });
    return start.buffer.equals(header) && end.buffer[0] === 10;
  } finally {
    await handle.close();
  }
}

/** Whether a file is as DataPortal left it. A record without a seal can only tell by the file's header. */
export async function isAsWritten(
  file: PinnedFile,
  record: FileRecord,
  format: Pick<FileFormat, 'header'>,
): Promise<boolean> {
  const { path, stats } = file;
  const { seal } = record;
  if (!stats.isFile()) return false;
  if (!seal) return format.header !== undefined && isFramed(file, format.header({ ...record, path }));
  if (stats.size !== seal.size) return false;
  return stats.mtimeMs === seal.modified || (await sealOf(path, stats)).checksum === seal.checksum;
}
