import { z } from 'zod';
import { effectSchema } from './effects.ts';
import { endpointSchema } from './endpoint.ts';
import { nameStyles } from './name-styles.ts';

export const loadModes = [
  'snapshot',
  'sync',
  'replace-rows',
  'append',
  'upsert',
  'incremental',
  'period',
  'date-range',
] as const;
export type LoadMode = (typeof loadModes)[number];

/** The modes that give the copy the source's tables and their structure, not only their rows. */
export const mirrorModes: LoadMode[] = ['snapshot', 'sync'];

const name = z.string().min(1);

/** How rows reach a table. A table's own options override the transfer's one by one. Columns go by their source names. */
export const loadOptionsSchema = z.strictObject({
  /** Default: `snapshot`. */
  mode: z.enum(loadModes).optional(),
  /** The columns that identify a row. Default: the primary key. */
  key: z.array(name).optional(),
  /** The column that `incremental`, `period` and `date-range` go by. */
  cursor: name.optional(),
  /** `incremental`: how far behind the watermark to read again, as a span ("10 minutes") or, for numbers, a number. */
  lookBack: name.optional(),
  /** `incremental`: skips the check that the copy has every row behind the look-back, which scans the table at both ends. */
  trustCursor: z.boolean().optional(),
  /** `period`: a span such as "7 days". */
  period: name.optional(),
  /** `date-range`: the first value inside the range. `incremental`: the start date. A value, `:Parameter`, or empty. */
  start: z.string().optional(),
  /** `date-range`: the first value past the range. */
  end: z.string().optional(),
});
export type LoadOptions = z.infer<typeof loadOptionsSchema>;

export type LoadOption = Exclude<keyof LoadOptions, 'mode'>;

/** The options that each mode goes by. */
export const modeOptions: Record<LoadMode, LoadOption[]> = {
  snapshot: [],
  sync: ['key'],
  'replace-rows': [],
  append: [],
  upsert: ['key'],
  incremental: ['cursor', 'key', 'lookBack', 'start', 'trustCursor'],
  period: ['cursor', 'period', 'key'],
  'date-range': ['cursor', 'start', 'end', 'key'],
};

const columnShapeSchema = z.strictObject({
  /** The column's name in the destination. */
  as: name.optional(),
  /** A type in the destination vendor's words, and perhaps how to read the values: `date using pattern dd/MM/yyyy`. */
  type: name.optional(),
  nullable: z.boolean().optional(),
  /** A constant. */
  default: z.string().optional(),
  /** The column is never read. */
  ignore: z.boolean().optional(),
  /** For a value that the destination cannot hold: make it NULL, or strip what does not fit. Default: fail. */
  onMisfit: z.enum(['fail', 'null', 'strip']).optional(),
});
export type ColumnShape = z.infer<typeof columnShapeSchema>;

const tableShapeSchema = z.strictObject({
  /** The table's name in the destination. `:Parameter` stands for a parameter's value. */
  as: name.optional(),
  /** A SQL condition. A source that runs no SQL takes comparisons with constants, joined by AND. */
  filter: name.optional(),
  load: loadOptionsSchema.optional(),
  /** By source column name, with `*` and `?` as wildcards. */
  columns: z.record(z.string(), columnShapeSchema).optional(),
  /** Set by a share: no other source column is read, whatever the table gains later. Letter case counts. */
  allowedColumns: z.array(z.string()).optional(),
});
export type TableShape = z.infer<typeof tableShapeSchema>;

const parameterSchema = z.strictObject({
  name: z.string().regex(/^[A-Za-z_]\w*$/, 'A parameter name is letters, digits and underscores'),
  type: z.enum(['text', 'number', 'date']),
  /** Stands in for a value that is omitted or empty. Without one, a value must be given. */
  default: z.string().optional(),
});
export type Parameter = z.infer<typeof parameterSchema>;

/** The label of a query's result, in `shapes` and, unless `as` says otherwise, in the destination. */
export const QUERY_TABLE = 'query';

/** In `shapes`: the pattern for every table, and so for the one table of a file, whatever its name. */
export const ONLY_TABLE = '*';

/** Everything that a transfer does. A definition stores one under a name. */
export const transferSchema = z.strictObject({
  from: endpointSchema,
  to: endpointSchema,
  /** Table labels, with `*` and `?` as wildcards. Default: every table. */
  tables: z.array(name).optional(),
  /** Tables and views to leave out, as patterns like those of `tables`. */
  exclude: z.array(name).optional(),
  /** A read-only SQL query, instead of tables. */
  query: name.optional(),
  load: loadOptionsSchema.optional(),
  /** The destination's schema for every table. Default: the login's own, and the source's other schemas by their names. */
  toSchema: name.optional(),
  /** Respells the names of schemas, tables, columns, indexes and keys, but for those that `as` gives. */
  names: z.enum(nameStyles).optional(),
  /** For each source type, with `*` and `?` as wildcards: the `type` of the columns that have no rule of their own. */
  casts: z.record(name, name).optional(),
  /** By source table label, with `*` and `?` as wildcards. */
  shapes: z.record(z.string(), tableShapeSchema).optional(),
  parameters: z.array(parameterSchema).optional(),
  /** Carries no views, routines, triggers or other such objects, and leaves those of earlier runs as they are. */
  tablesOnly: z.boolean().optional(),
  /** Takes such objects from a Portal or an agent too. Their code runs with the rights of the destination's login. */
  withCode: z.boolean().optional(),
  /** `sync` takes the changes from the source's log, rather than finding them by comparison. */
  fromLog: z.boolean().optional(),
  /** With `fromLog`: the run goes on applying changes until it is cancelled, and then succeeds. */
  follow: z.boolean().optional(),
  /** With `fromLog`: a replication slot that holds more of the source's log than this is given up. Default: 10. */
  maxLogGigabytes: z.number().positive().optional(),
  /** Allows overwriting tables that are in the way, though this transfer did not write them. */
  replaceExisting: z.boolean().optional(),
  /** Also removes every other table from the schemas that the transfer writes. */
  removeOthers: z.boolean().optional(),
  /** Allows losing the values of columns that someone added to the copy. */
  dropColumns: z.boolean().optional(),
  /** Allows a source whose tables are all empty to empty the copy. */
  allowEmpty: z.boolean().optional(),
  /** Adds and widens an existing table's columns when they do not match, instead of failing. */
  restructure: z.boolean().optional(),
  /** Lets the destination's triggers fire for rows that are loaded into existing tables, and keeps what they write. */
  fireTriggers: z.boolean().optional(),
  /** Carries a foreign key only between snapshots of one run, so that other tables can load at their own pace. */
  independentTables: z.boolean().optional(),
  /** Compares the staged rows with the source by content before they go live. Default: only for an untried connector. */
  verify: z.boolean().optional(),
  /** The most connections that read, and that load, at once. Default: by the machine and the servers' free connections. */
  streams: z.int().min(1).max(8).optional(),
  /** Slows the reading of the source's rows to this rate. */
  maxBytesPerSecond: z.number().min(10_000).optional(),
  /** How long the last step waits for readers to let go of a table. Default: 15. */
  lockTimeoutSeconds: z.number().positive().max(3600).optional(),
  /** How long the proof of one translation may take. Default: 30, or for a table's parts ten times its load if that is more. */
  proofTimeoutSeconds: z.number().positive().max(3600).optional(),
});
export type Transfer = z.infer<typeof transferSchema>;

/** Whether the transfer, or any one of its tables, names this mode. */
export function usesMode({ load, shapes = {} }: Transfer, mode: LoadMode): boolean {
  return load?.mode === mode || Object.values(shapes).some((shape) => shape.load?.mode === mode);
}

/** What differs from one run of a transfer to the next. */
export const runInputSchema = z.strictObject({
  /** The stored definition's name, which then owns the tables. Otherwise the source does. */
  definition: name.optional(),
  /** Tells the definition from an earlier one of that name, whose tables it does not own. */
  definitionId: name.optional(),
  /** The plan's effects that the user was shown and agreed to. They take the place of the transfer's permissions. */
  confirmed: z.array(effectSchema).optional(),
  /** Parameter values by name, in any letter case. */
  values: z.record(z.string(), z.string()).optional(),
  /** Forgets the incremental watermarks, so that the run starts from the start date again. */
  resetWatermarks: z.boolean().optional(),
});
export type RunInput = z.infer<typeof runInputSchema>;
