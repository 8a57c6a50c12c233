import { z } from 'zod';
import { effectSchema, type Permission } from '../../../src-shared/effects.ts';
import { permissionLabels } from '../../../src-shared/permissions.ts';

// Existing scripts depend on the parameters' names and values.

export { TRANSFER_PATH } from '../../../src-shared/listeners.ts';
/** Followed by `/` and a token. */
export const RUNS_PATH = '/DataPortal/Runs';
export const OPENAPI_PATH = '/DataPortal/openapi.json';
export const LOGO_PATH = '/DataPortal/logo.png';

/** The form's hidden field, which differs on each page. No declared parameter can have this name. */
export const SUBMISSION_FIELD = 'Submission-Id';

export const MAX_BODY_BYTES = 64 * 1024;
const MAX_WAIT_SECONDS = 3600;

interface ParameterMeta {
  title: string;
  description: string;
  /** Marks a secret, which no reply and no log repeats. */
  format?: 'password';
}

const text = (title: string, description: string): z.ZodString => z.string().meta({ title, description });

const password = (title: string): z.ZodOptional<z.ZodString> =>
  z.string().meta({ title, description: "That user's password.", format: 'password' }).optional();

const flag = (title: string, description: string): z.ZodOptional<z.ZodType<boolean, string>> =>
  z.stringbool({ error: 'give true or false' }).meta({ title, description }).optional();

export const loginSchema = z.object({
  User: text('Listener user', 'Who asks for the transfer. Basic authentication does the same.').optional(),
  Password: password('Listener password'),
});

/** What any request may carry. */
export const commonSchema = loginSchema.extend({
  Wait: flag(
    'Wait for the end',
    'With false, a program gets a URL at once, to follow or cancel the run. The default is true.',
  ),
});

export const storedSchema = z.object({
  TransferDef: text('Transfer definition', 'The name of a stored definition.'),
});

export const sourceSchema = z.object({
  DSHost: text('Portal host', 'host:port. Without a port, 80 or 443.'),
  DSName: text('DataSource', 'Its name on that Portal.'),
  DSUser: text('DataSource user', 'Not needed for a public DataSource.').optional(),
  DSPassword: password('DataSource password'),
  DSProtocol: z
    .preprocess((value) => String(value).toLowerCase(), z.enum(['http', 'https'], 'give http or https'))
    .meta({ title: 'Portal protocol', description: 'The default is http.' })
    .optional(),
});

export const destinationSchema = z.object({
  DestDBVendorType: text('Database vendor', "A vendor's id, or another name for it."),
  DestDB: text('Database', "Created when missing. For a file, its name in the listener's folder."),
  DestHost: text('Database host', 'host or host:port. Required, except for a file.').optional(),
  DestInitialDB: text(
    'Initial database',
    'An existing database to connect through, where the vendor needs one.',
  ).optional(),
  DestUser: text('Database user', 'Not needed for a file.').optional(),
  DestPassword: password('Database password'),
});

export const permissionSchema = z.object({
  ReplaceExisting: flag(
    permissionLabels.replaceExisting,
    'With true, tables in the way are overwritten, though this source did not write them.',
  ),
  RemoveOthers: flag(
    permissionLabels.removeOthers,
    'With true, every other table in the schemas that the transfer writes is removed as well.',
  ),
  DropColumns: flag(permissionLabels.dropColumns, 'With true, columns that someone added to the copy are given up.'),
  AllowEmpty: flag(permissionLabels.allowEmpty, 'With true, a source whose tables are all empty empties the copy.'),
});

export const permissionParameters = {
  replaceExisting: 'ReplaceExisting',
  removeOthers: 'RemoveOthers',
  dropColumns: 'DropColumns',
  allowEmpty: 'AllowEmpty',
} as const satisfies Record<Permission, keyof typeof permissionSchema.shape>;

/** A transfer spelt out in the request. */
export const adHocSchema = sourceSchema.extend(destinationSchema.shape).extend(permissionSchema.shape);
export type AdHocParameters = z.output<typeof adHocSchema>;

export const allParametersSchema = storedSchema.extend(adHocSchema.shape).extend(commonSchema.shape);

/** What a run's URL takes. */
export const followSchema = z.object({
  Wait: z
    .string()
    .refine((text) => /^\d+$/.test(text) && Number(text) <= MAX_WAIT_SECONDS, `give 0 to ${MAX_WAIT_SECONDS} seconds`)
    .meta({
      title: 'Seconds to wait',
      description: `Answers when the run ends, or after this many seconds (at most ${MAX_WAIT_SECONDS}).`,
    })
    .transform(Number)
    .optional(),
});

export interface ParameterInfo extends ParameterMeta {
  name: string;
  required: boolean;
}

export function describeParameters(schema: z.ZodObject): ParameterInfo[] {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input' });
  return Object.entries(properties).map(([name, property]) => {
    const { title, description, format } = property as ParameterMeta;
    return { name, title, description, format, required: required.includes(name) };
  });
}

const changes = {
  inserted: z.int().optional().describe('After a success, the rows that were added.'),
  updated: z.int().optional().describe('After a success, the rows that were overwritten by key.'),
  deleted: z.int().optional().describe('After a success, the rows that were deleted, or whose table was overwritten.'),
};

export const replySchema = z.object({
  success: z.boolean().nullable().describe('Whether the transfer is in the destination. Null until the run ends.'),
  status: z
    .enum(['refused', 'queued', 'running', 'succeeded', 'failed', 'cancelled', 'interrupted'])
    .describe('A refused request started no run.'),
  message: z.string().describe('Plain sentences for people.'),
  runId: z.int().optional().describe("The run's id in the history. Requests that shared a run have the same."),
  url: z.string().optional().describe('Follows or cancels the run. Only the requester is told it.'),
  tables: z
    .array(z.object({ name: z.string(), rows: z.int(), ...changes }))
    .describe('Rows per destination table after a success; while the run lasts, rows read so far per source table.'),
  rows: z.int().optional().describe('After a success, the rows of all tables.'),
  ...changes,
  effects: z
    .array(effectSchema.extend({ message: z.string() }))
    .optional()
    .describe(
      'What the run overwrote or removed. When it lacked a permission, what it would have; `needs` names that.',
    ),
  seconds: z.number().optional().describe('After a success, how long the run took.'),
  notes: z.array(z.string()).optional().describe('After a success, what was changed or not carried.'),
});
export type Reply = z.infer<typeof replySchema>;
