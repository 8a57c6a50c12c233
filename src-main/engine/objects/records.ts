/** The ledger's record of who copied which object. */
import { z } from 'zod';
import { objectRefSchema } from '../../../src-shared/database-objects.ts';

/** One owner's objects. The ledger's first entry holds the records of all owners. */
export const objectRecordSchema = z.object({
  source: z.string(),
  definition: z.string().optional(),
  definitionId: z.string().optional(),
  toSchema: z.string().optional(),
  /** `digest` stands for the definition that the run gave the object. */
  objects: z.array(objectRefSchema.extend({ digest: z.string() })),
});
export type ObjectRecord = z.infer<typeof objectRecordSchema>;
