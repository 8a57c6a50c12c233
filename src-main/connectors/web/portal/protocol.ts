/** The messages of the Portal protocol. docs/portal-protocol.md describes it; `frames.ts` is how replies travel. */
import { z } from 'zod';
import { objectListingSchema } from '../../../../src-shared/database-objects.ts';
import { noteSchema } from '../../../../src-shared/report.ts';
import { tableRefSchema, tableSchema, tableSummarySchema } from '../../../../src-shared/schema.ts';
import { FEWEST_ROWS_PER_SAMPLE, digestingSchema } from '../../../engine/compare/digests.ts';
import { intakeSchema } from '../../../engine/feed.ts';
import { readRequestSchema } from '../../../engine/source.ts';
import { packedBucketsSchema } from './digests.ts';

export const PROTOCOL_VERSION = 1;
export const PORTAL_PATH = `/portal/v${PROTOCOL_VERSION}`;
/** The reply header that names a new session. */
export const SESSION_HEADER = 'portal-session';

/** A reply that has nothing to say sends a heartbeat this often. */
export const HEARTBEAT_MS = 5000;
/** A client shows this often that it still needs its session. */
export const PING_MS = 60_000;

export const MAX_LOG_LINES = 10_000;

export const catalogSchema = z.object({
  dataSources: z.array(z.object({ name: z.string(), needsPassword: z.boolean() })),
});
export type Catalog = z.infer<typeof catalogSchema>;

export const openingSchema = z.strictObject({ dataSource: z.string(), compress: z.boolean().default(false) });

export const greetingSchema = z.object({
  dialect: z.string(),
  fingerprint: z.string(),
  runsSql: z.boolean(),
  defaultMode: z.enum(['append', 'upsert']).optional(),
  /** It may have nothing to load, so a transfer calls `idle` first. */
  idles: z.boolean().optional(),
  /** A snapshot's request may have `intake`. */
  takesIntake: z.boolean().optional(),
  /** A snapshot's request may ask for `objects`. */
  offersObjects: z.boolean().optional(),
});

const snapshotRequestSchema = z.strictObject({
  tables: z.array(tableRefSchema.extend({ filter: z.string().optional() })),
  queries: z.array(z.object({ name: z.string(), sql: z.string() })).optional(),
  values: z.record(z.string(), z.object({ type: z.enum(['text', 'number', 'date']), value: z.string() })).optional(),
  peek: z.boolean().optional(),
  dialect: z.string().optional(),
  memory: z.string().optional(),
  reset: z.boolean().optional(),
  intake: intakeSchema.optional(),
  objects: z.enum(['all', 'needed']).optional(),
});

/** What a client can ask of a session. */
export const callSchema = z.discriminatedUnion('call', [
  z.strictObject({
    call: z.literal(['idle', 'list', 'nothingNew', 'memory', 'confirm', 'committed', 'ping', 'close']),
  }),
  z.strictObject({ call: z.literal('snapshot'), request: snapshotRequestSchema }),
  z.strictObject({ call: z.literal(['read', 'summarize']), request: readRequestSchema }),
  z.strictObject({
    call: z.literal(['digest', 'readBuckets']),
    request: readRequestSchema,
    digesting: digestingSchema,
    buckets: packedBucketsSchema,
  }),
  z.strictObject({
    call: z.literal('sample'),
    request: readRequestSchema,
    digesting: digestingSchema,
    step: z.int().min(FEWEST_ROWS_PER_SAMPLE),
  }),
  z.strictObject({ call: z.literal('refuse'), request: readRequestSchema, reason: z.string().max(4000) }),
]);
export type Call = z.infer<typeof callSchema>;

export const notesSchema = z.array(noteSchema);
export const listingSchema = z.object({
  tables: z.array(tableSummarySchema),
  defaultSchema: z.string().optional(),
  partial: z.boolean().optional(),
  complete: z.boolean().optional(),
  notes: notesSchema,
});
export const snapshotSchema = z.object({
  tables: z.array(tableSchema),
  notes: notesSchema,
  streams: z.int().positive(),
  dialect: z.string(),
  /** It gives only what is new, as a feed does, and answers the calls `nothingNew`, `memory` and `committed`. */
  remembers: z.boolean().optional(),
  /** It answers the call `refuse`. */
  refuses: z.boolean().optional(),
  /** The tables for which a `read` may have a `slice`. */
  sliceable: z.array(tableRefSchema).optional(),
  /** It answers the call `summarize`. */
  summarizes: z.boolean().optional(),
  /** It answers the calls `digest`, `readBuckets` and `sample`. */
  digests: z.boolean().optional(),
  /** No snapshot backs its reads, so a transfer calls `confirm` after them. */
  confirms: z.boolean().optional(),
  properties: z.record(z.string(), z.int()).optional(),
  objects: objectListingSchema.extend({ notes: notesSchema }).optional(),
});

/** Kinds that speak of the destination or of the client's own wish are not a server's to give. */
export const failureSchema = z.object({
  kind: z.enum(['usage', 'unreachable', 'login', 'privilege', 'not-found', 'interrupted', 'failed']).catch('failed'),
  message: z.string().transform((message) => message.slice(0, 4000)),
  /** Only those about a query, for the same reason. */
  remedies: z
    .array(
      z.object({
        action: z.string().min(1).max(200),
        option: z.enum(['query', 'values']),
        parameter: z.object({ name: z.string().regex(/^\w{1,200}$/) }).optional(),
      }),
    )
    .max(5)
    .optional()
    .catch(undefined),
});
