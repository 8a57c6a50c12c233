import { z } from 'zod';
import { nameSchema } from './names.ts';
import type { RunSummary } from './runs.ts';
import { type Parameter, transferSchema } from './transfer.ts';

/** A named, stored transfer. */
export const definitionSchema = z.strictObject({
  name: nameSchema,
  transfer: transferSchema,
  /** Whether a remote request needs one of the definition's users. */
  passwordRequired: z.boolean().default(true),
});
export type Definition = z.output<typeof definitionSchema>;

/** A definition whose endpoints lack their secrets. */
export interface DefinitionView extends Definition {
  /** Tells it from other definitions that have had its name. The first one of a name has none. */
  id?: string;
  /** The names of the secret fields that have a stored value. */
  storedSecrets: { from: string[]; to: string[] };
}

export interface DefinitionSummary {
  name: string;
  id?: string;
  passwordRequired: boolean;
  /** A URL or path, without secrets. */
  from: string;
  to: string;
  parameters: Parameter[];
  /** Set if it syncs from its source's log. */
  log?: 'once' | 'follow';
  updatedAt: string;
  lastRun?: Pick<RunSummary, 'id' | 'status' | 'rows' | 'refusedFiles' | 'queuedAt' | 'endedAt'>;
}

/** A definition as a file has it. */
export const exportedSchema = definitionSchema.extend({
  id: z.uuid().optional(),
  /** The address of the destination for which the transfer's permissions were given. They hold for no other. */
  permissionsFor: z.string().optional(),
});
export type ExportedDefinition = z.output<typeof exportedSchema>;
