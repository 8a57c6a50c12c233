import { z } from 'zod';
import { nameSchema, namesSchema } from './names.ts';

/** A user name and a password as they are edited. Without a password, the stored one stays. */
export const loginSchema = z.strictObject({
  // Basic authentication splits at the first colon.
  name: nameSchema.regex(/^[^:]*$/, 'A user name cannot hold a colon'),
  password: z.string().min(1, 'A password cannot be empty').max(1024).optional(),
});
export type Login = z.infer<typeof loginSchema>;

const idSchema = z.uuid();
const idsSchema = z.array(idSchema).max(10_000);

export const userEditSchema = loginSchema.extend({
  /** May run transfers with explicit parameters, not only stored definitions. Default: as it was, at first false. */
  adHoc: z.boolean().optional(),
  /** The stored user that this is, whatever its name now. Without an id the user is new, and inherits nothing. */
  id: idSchema.optional(),
});
export type UserEdit = z.infer<typeof userEditSchema>;

/** Someone who may start transfers through a listener. */
export interface User {
  /** Stays when the user is renamed, and is never given to another. */
  id: string;
  /** Changes with the name, the password and `adHoc`. */
  revision: string;
  name: string;
  adHoc: boolean;
  /** The definitions that the user may run. */
  definitions: string[];
}

/** Users go by their ids. `before` is the set that is being replaced: if the stored one differs, nothing changes. */
export const associationSchema = z.discriminatedUnion('mode', [
  /** Exactly these users may run the definition. */
  z.strictObject({
    mode: z.literal('users-of-definition'),
    definition: nameSchema,
    users: idsSchema,
    before: idsSchema,
  }),
  /** The user may run exactly these definitions. */
  z.strictObject({
    mode: z.literal('definitions-of-user'),
    user: idSchema,
    definitions: namesSchema,
    before: namesSchema,
  }),
  /** Gives or takes away each of these users' access to each of these definitions. Other access stays. */
  z.strictObject({ mode: z.literal(['grant', 'revoke']), users: idsSchema, definitions: namesSchema }),
]);
export type Association = z.infer<typeof associationSchema>;
