import { createHash } from 'node:crypto';
import { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';

const savepointSchema = z.object({
  column: z.string(),
  /** The date controller's highest value so far. */
  value: z.string(),
  /** The digests of the loaded rows that have this very value. Absent where they are too many. */
  ties: z.array(z.string()).optional(),
  /** The checksums of the loaded rows, by day. */
  days: z.record(z.string(), z.number()).optional(),
  /** The pattern that chose the files. */
  pattern: z.string().optional(),
});
export type Savepoint = z.infer<typeof savepointSchema>;

/** A loaded file's rows: how many they are, and their digest. */
const contentSchema = z.object({ name: z.string(), rows: z.number(), digest: z.string() });
export type Content = z.infer<typeof contentSchema>;

const setSchema = z.array(z.string()).transform((items) => new Set(items));

const memorySchema = z.object({
  /** By `fileId`: every file that was loaded, and those of which rows were skipped. */
  loaded: setSchema,
  kept: setSchema,
  /** Digests of the names and versions of loaded files that are still in sight, which need not be read again. */
  versions: setSchema,
  /** The files in the archive that may be purged, by name, with the time of their archiving. */
  archives: z
    .array(z.tuple([z.string(), z.object({ hash: z.string(), at: z.number() })]))
    .transform((entries) => new Map(entries)),
  /** The files whose rows are all in the table, oldest first. Kept where rows are appended. */
  contents: z.array(contentSchema).default(() => []),
  savepoint: savepointSchema.optional(),
});
/** What a feed has done so far. It lies in the destination's ledger, and so commits with the rows. */
export type Memory = z.output<typeof memorySchema>;

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 22);
}

/** A file is known by its name and its content. */
export function fileId(name: string, hash: string): string {
  return digest(`${name}\0${hash}`);
}

export function decodeMemory(text?: string): Memory {
  try {
    return memorySchema.parse(
      text === undefined ? { loaded: [], kept: [], versions: [], archives: [] } : JSON.parse(text),
    );
  } catch (cause) {
    const message = "The destination's record of the loaded files cannot be read, so files might load twice.";
    throw new DataPortalError('failed', `${message} Load into another table.`, { cause });
  }
}

export function encodeMemory(memory: Memory): string {
  return JSON.stringify(memory, (_, value: unknown) =>
    value instanceof Set || value instanceof Map ? [...value] : value,
  );
}
