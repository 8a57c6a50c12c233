/** The ledger's record of who copied which object. */
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { type DatabaseObject, objectRefSchema } from '../../../src-shared/database-objects.ts';

/** Who wrote a table or an object. */
export const ownerSchema = z.object({
  /** The source's address, and the definition's name if a definition ran. */
  source: z.string(),
  definition: z.string().optional(),
  definitionId: z.string().optional(),
  /** The schema that the run was told to write to. One source may have a copy in each of several. */
  toSchema: z.string().optional(),
});
export type Owner = z.infer<typeof ownerSchema>;

/** One owner's objects. The ledger's first entry holds the records of all owners. */
export const objectRecordSchema = ownerSchema.extend({
  /** `digest` stands for the definition that the run gave the object. */
  objects: z.array(objectRefSchema.extend({ digest: z.string() })),
});
export type ObjectRecord = z.infer<typeof objectRecordSchema>;

/** Equal for two objects with the same definition. */
export function digestOf({ kind, table, sql, settings = {} }: DatabaseObject): string {
  const definition = JSON.stringify([kind, table?.name, sql, Object.entries(settings).sort()]);
  return createHash('sha256').update(definition).digest('base64url').slice(0, 22);
}
