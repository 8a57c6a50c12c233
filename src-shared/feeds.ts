import { z } from 'zod';
import type { Endpoint } from './endpoint.ts';
import { DataPortalError } from './errors.ts';
import { fileTypeExamples, parseFileType } from './file-types.ts';
import { validate } from './validate.ts';

/** A feed adds to its table, unless its transfer names another mode. */
export function feedMode({ primaryKey }: { primaryKey?: unknown }): 'append' | 'upsert' {
  return primaryKey ? 'upsert' : 'append';
}

const feedColumnSchema = z.strictObject({
  /** As in the files' header, in any letter case. */
  name: z.string().min(1),
  type: z.string().refine(parseFileType, `write a type such as ${fileTypeExamples.join(', ')}`),
  /** A file with an empty cell in this column is refused. */
  required: z.boolean().optional(),
  /** .NET date patterns, with ";" between them. Without any, the usual spellings are understood. */
  format: z.string().optional(),
  decimalMark: z.enum(['point', 'comma']).optional(),
  dateOrder: z.enum(['day-first', 'month-first']).optional(),
});
export type FeedColumn = z.infer<typeof feedColumnSchema>;

/** What a feed's files must hold. It is the feed's setting `schema`, as JSON. */
export const feedSchemaSchema = z.strictObject({
  /** A feed loads nothing until this is true. */
  verified: z.boolean().default(false),
  columns: z
    .array(feedColumnSchema)
    .min(1)
    .refine((all) => new Set(all.map(({ name }) => name.toLowerCase())).size === all.length, 'a name is there twice'),
});
export type FeedSchema = z.output<typeof feedSchemaSchema>;

export function parseFeedSchema(json: string): FeedSchema {
  let parsed: unknown;
  try {
    parsed = JSON.parse(json);
  } catch (cause) {
    throw new DataPortalError('usage', `The feed's schema is not valid JSON: ${(cause as Error).message}.`, { cause });
  }
  return validate(feedSchemaSchema, parsed, "The feed's schema");
}

export function schemaOf({ settings: { schema } }: Endpoint): FeedSchema | undefined {
  return typeof schema === 'string' && schema !== '' ? parseFeedSchema(schema) : undefined;
}

export function withSchema(feed: Endpoint, schema: FeedSchema): Endpoint {
  return { ...feed, settings: { ...feed.settings, schema: JSON.stringify(schema) } };
}

/** What a feed's files show. */
export interface Discovery {
  /** The names of the files that it comes from. */
  files: string[];
  columns: FeedColumn[];
  /** The first rows, spelt as in the file. */
  rows: (string | null)[][];
  /** Sentences about what was guessed or left out, and why columns stay text. */
  remarks: string[];
}

/** How the waiting files suit a schema. */
export interface Fitting {
  fit: string[];
  /** A sentence for each file that would be refused. */
  refused: string[];
}
