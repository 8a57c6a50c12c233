import { z } from 'zod';
import { endpointSchema } from './endpoint.ts';
import { nameSchema } from './names.ts';
import { transferSchema } from './transfer.ts';
import { loginSchema } from './users.ts';

const readerSchema = loginSchema.extend({
  /** The stored user that this is, whose password stays unless another is given. Without it the user is new. */
  previousName: nameSchema.optional(),
});
export type Reader = z.infer<typeof readerSchema>;

/** What this installation's Portal publishes under one name: a database, chosen tables of it, or a query. */
export const dataSourceSchema = transferSchema.pick({ tables: true, query: true }).extend({
  name: nameSchema,
  endpoint: endpointSchema,
  /** Readers may also take the definitions of its views, routines and triggers. */
  withCode: z.boolean().optional(),
  /** Anyone who reaches the Portal may read it. Otherwise only its users may. */
  public: z.boolean().default(false),
  users: z.array(readerSchema).max(1000).default([]),
});
export type DataSourceEdit = z.input<typeof dataSourceSchema>;

export interface DataSource extends Omit<z.output<typeof dataSourceSchema>, 'users'> {
  /** The users' names. */
  users: string[];
}

/** A DataSource whose endpoint lacks its secrets. */
export interface DataSourceView extends DataSource {
  /** The endpoint as a URL or path. */
  location: string;
  /** The names of the secret fields that have a stored value. */
  storedSecrets: string[];
  /** Changes whenever the DataSource does. */
  revision: string;
}
