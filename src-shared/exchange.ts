/** The file that export writes and import reads. */
import { z } from 'zod';
import { exportedSchema } from './definitions.ts';
import { endpointSchema } from './endpoint.ts';
import { asKeys } from './issues.ts';
import { scheduleSchema } from './schedules.ts';
import { workspaceNameSchema } from './shares.ts';
import { transferSchema } from './transfer.ts';
import { validate } from './validate.ts';

/** Stands in the place of a secret. */
const variableSchema = z.strictObject({
  env: z.string().regex(/^[A-Za-z_]\w*$/, 'it must be letters, digits and underscores, as in SHOP_PASSWORD'),
});
export type Variable = z.infer<typeof variableSchema>;

const endSchema = endpointSchema.extend({
  settings: z.record(z.string(), z.union([z.string(), z.boolean(), variableSchema])),
});

const entrySchema = exportedSchema.extend({
  transfer: transferSchema.extend({ from: endSchema, to: endSchema }),
  /** Null for none. Left out, as in a file of 0.1.0, a stored one stays. */
  schedule: scheduleSchema
    .extend({ webhook: z.union([scheduleSchema.shape.webhook.unwrap(), variableSchema]).optional() })
    .nullish(),
  /** Present for a share, whose workspace is the transfer's destination. */
  share: z.strictObject({ workspace: workspaceNameSchema }).optional(),
});
/** A definition, with all that belongs to it but its users. */
export type FileEntry = z.output<typeof entrySchema>;

export const definitionFileSchema = z.strictObject({
  format: z.literal(1, 'it must be 1. Import takes a file that an export of this or an earlier DataPortal has written'),
  definitions: z.array(entrySchema).max(10_000),
});
export type DefinitionFile = z.output<typeof definitionFileSchema>;

export function parseDefinitionFile(file: unknown): DefinitionFile {
  return validate(definitionFileSchema, file, 'The file of definitions', asKeys);
}

/** Where a definition has a secret: in a field of one end, or as its schedule's `webhook`. */
export interface SecretPlace {
  part: 'from' | 'to' | 'schedule';
  field: string;
}

export interface NamedSecret extends SecretPlace {
  variable: string;
}

/** The secrets for which an entry names variables. */
export function namedSecrets({ transfer: { from, to }, schedule }: FileEntry): NamedSecret[] {
  const parts = { from: from.settings, to: to.settings, schedule: { webhook: schedule?.webhook } };
  return (['from', 'to', 'schedule'] as const).flatMap((part) =>
    Object.entries(parts[part]).flatMap(([field, value]) =>
      typeof value === 'object' ? { part, field, variable: value.env } : [],
    ),
  );
}

/** What became of a file's definitions, by name. A list that would be empty is left out, but for the first three. */
export interface ImportOutcome {
  added: string[];
  replaced: string[];
  skipped: string[];
  /** Those that were stored without a permission of theirs, since it was given for another destination. */
  restricted?: string[];
  /** Those whose schedule was stored as paused, though the file has it running. */
  paused?: string[];
  /** Those that were set to ignore local settings, from which they would have taken a password. */
  isolated?: string[];
  /** One share of each workspace that was created. Its reader has no credentials until they are reset. */
  newWorkspaces?: string[];
}

/** A sentence for each thing that an import did otherwise than its file says, or that is left to do. */
export function describeImport({ restricted = [], paused = [], isolated = [] }: ImportOutcome): string[] {
  return [
    ...restricted.map((name) => `"${name}" has lost permissions that were given for another destination.`),
    ...paused.map((name) => `The schedule of "${name}" is paused until you resume it.`),
    ...isolated.map(
      (name) => `"${name}" would have used a password of this machine, so its Local Settings are set to "ignore".`,
    ),
  ];
}
