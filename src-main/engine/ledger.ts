import { z } from 'zod';
import { DataPortalError } from '../../src-shared/errors.ts';
import { tableRefSchema } from '../../src-shared/schema.ts';
import { logPositionSchema } from './change-log.ts';
import { objectRecordSchema, ownerSchema } from './objects/records.ts';
import { rowSummarySchema } from './source.ts';

/** The destination's bookkeeping table. Staging's names start with it too, and no source lists any of them. */
export const LEDGER_TABLE = '_dataportal';

const FORMAT = 1;

/** What each end needs in order to tell that a copied table is still as it was. */
const proofSchema = z.object({
  rows: z.int().nonnegative(),
  /** The source's columns that were copied, in the destination's order. */
  columns: z.array(z.string()),
  /** Each end's mark. */
  source: z.string(),
  destination: z.string(),
});
export type Proof = z.infer<typeof proofSchema>;

/** The rows whose cursor value lies before `end`, as a run left them: the source's summary, and the number in the copy. */
const olderRowsSchema = z.object({ end: z.string(), source: rowSummarySchema, copyRows: z.int().nonnegative() });
export type OlderRows = z.infer<typeof olderRowsSchema>;

/** How far an incremental load has come. `basis` stands for the rows among which that holds: source, filter and so on. */
const watermarkSchema = z.object({
  column: z.string(),
  basis: z.string(),
  value: z.string(),
  /** The copy's columns that have their values up to the watermark. Default: all of the entry's. */
  columns: z.array(z.string()).optional(),
  older: olderRowsSchema.optional(),
});
export type Watermark = z.infer<typeof watermarkSchema>;

/** The ids of a table's indexes, constraints, defaults and comments, each with its text if it has one. */
const partRecordSchema = z.record(z.string(), z.string());
export type PartRecord = z.infer<typeof partRecordSchema>;

/** A digest of the structure that a table was planned with, and the planned parts that it is known to lack. */
const structureSchema = z.object({ digest: z.string(), lacks: z.array(z.string()).optional() });
export type Structure = z.infer<typeof structureSchema>;

/** The place in the source's log up to which a table has every change. */
const logRecordSchema = z.object({
  /** The name under which the source keeps its log for this copy. */
  reader: z.string(),
  position: logPositionSchema,
  /** As in the `LogSurvey` from before the table was last planned. */
  server: z.string(),
  listing: z.string(),
  /** Stands for the source table's structure, and the settings that shape it. */
  signature: z.string(),
});
export type LogRecord = z.infer<typeof logRecordSchema>;

const entrySchema = z.object({
  table: tableRefSchema,
  ...ownerSchema.shape,
  /** What the owner may overwrite: the whole table, its rows, or nothing, having only appended to it. */
  claim: z.enum(['table', 'rows', 'none']),
  /** The label of the source table, and whether a snapshot of the whole source wrote it. */
  origin: z.string(),
  whole: z.boolean(),
  /** The columns that this owner made or loaded. Any other was added by someone else, or shows the table to be made anew. */
  columns: z.array(z.string()),
  /** The table was written under `allowedColumns`: a share's reader sees whatever it holds. */
  shared: z.literal(true).optional(),
  /** For a shared table: all of the source table's columns in their order, the hidden ones too. */
  sourceColumns: z.array(z.string()).optional(),
  /** What the table got from the source when it was made. Any other part was added by someone else. */
  parts: partRecordSchema.optional(),
  structure: structureSchema.optional(),
  watermark: watermarkSchema.optional(),
  /** The source's own record. Only one of an owner's entries has it. */
  memory: z.string().optional(),
  proof: proofSchema.optional(),
  log: logRecordSchema.optional(),
  /** Who copied the objects other than tables. Only one entry of the ledger has it. */
  objects: z.array(objectRecordSchema).optional(),
  run: z.string(),
});

/** One owner's record of one table. It commits with the table's rows. */
export type LedgerEntry = z.infer<typeof entrySchema>;
export type Ledger = LedgerEntry[];

export function encodeEntry(entry: LedgerEntry): string {
  return JSON.stringify({ format: FORMAT, ...entry });
}

export function decodeEntry(text: string): LedgerEntry {
  try {
    return entrySchema.extend({ format: z.literal(FORMAT) }).parse(JSON.parse(text));
  } catch (cause) {
    throw new DataPortalError(
      'failed',
      `The destination's ${LEDGER_TABLE} table was edited, or written by a newer DataPortal. Upgrade, or drop that table to start afresh.`,
      { cause },
    );
  }
}
