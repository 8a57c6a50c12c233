import { z } from 'zod';

const size = z.int().nonnegative();

/** A type in no vendor's words. Types map vendor → logical → vendor; `engine/rows` gives each one's spelling. */
export const logicalTypeSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal(['boolean', 'date', 'uuid', 'json']) }),
  z.object({ kind: z.literal('integer'), bytes: z.int().min(1).max(8), unsigned: z.boolean().optional() }),
  /** Without a precision, any number of digits. */
  z.object({ kind: z.literal('decimal'), precision: size.optional(), scale: size.optional() }),
  z.object({ kind: z.literal('float'), bytes: z.literal([4, 8]) }),
  /** `length` counts characters. `padded` values are filled to it with spaces. */
  z.object({
    kind: z.literal('text'),
    length: size.optional(),
    padded: z.boolean().optional(),
    /** The characters that it takes, if not all. The server refuses the others. */
    repertoire: z.enum(['ascii', 'latin1', 'windows-1252', 'bmp']).optional(),
  }),
  z.object({ kind: z.literal('binary'), length: size.optional() }),
  /**
   * `time` is a time of day and `duration` a signed span in hours, minutes and seconds. `timestamp` is a wall-clock
   * reading and `instant` a point in time. `precision` counts fractional digits of a second.
   */
  z.object({ kind: z.literal(['time', 'duration', 'timestamp', 'instant']), precision: z.int().min(0).max(12) }),
  /** A column whose values each have their own type: integer, real, text or bytes. */
  z.object({ kind: z.literal('variant') }),
]);
export type LogicalType = z.infer<typeof logicalTypeSchema>;

const defaultSchema = z.discriminatedUnion('kind', [
  /** A constant, spelt as in a row. */
  z.object({ kind: z.literal('value'), value: z.string() }),
  /** The current date or time, whichever the column holds. */
  z.object({ kind: z.literal('now') }),
  /** Something that only the source's vendor understands. */
  z.object({ kind: z.literal('expression') }),
]);

const columnSchema = z.object({
  name: z.string(),
  type: logicalTypeSchema,
  /** The type in the vendor's own words. */
  native: z.string(),
  nullable: z.boolean(),
  default: defaultSchema.optional(),
  /** The default in the vendor's own words. */
  defaultSql: z.string().optional(),
  /** Auto-increment, with the value that the next row gets. */
  counter: z.object({ next: z.string().regex(/^-?\d+$/), step: z.int().optional() }).optional(),
  /** The column is computed from others; within one vendor its rows are not copied but computed again. */
  generatedSql: z.string().optional(),
  /** Its formula is computed when it is read, and nothing is stored. */
  virtual: z.boolean().optional(),
  /** NOT NULL as a named constraint. An `unvalidated` one binds only new rows, so its column is `nullable`. */
  notNull: z.object({ name: z.string(), unvalidated: z.boolean().optional() }).optional(),
  collationSql: z.string().optional(),
  /** A character set that Unicode cannot stand in for exactly. Between two columns of the same one, the bytes are copied. */
  encoding: z.string().optional(),
  /** Its text may be any bytes. Between two such columns, bytes that are not UTF-8 are copied as they are. */
  anyBytes: z.boolean().optional(),
  /** The vendor's own row number, which no table declares. It is copied only where it takes the place of another. */
  implicit: z.boolean().optional(),
  /** It stores the numbers of objects that lie elsewhere in the database, and its rows carry their contents. */
  largeObject: z.boolean().optional(),
  onUpdateSql: z.string().optional(),
  /** The sequence behind the counter, where that has a name. `isUsed` is false until it has given a value. */
  sequence: z.object({ name: z.string(), isUsed: z.boolean() }).optional(),
  /** How the vendor spells the counter, where it has more than one way. */
  counterSql: z.string().optional(),
  comment: z.string().optional(),
  /** Its type was to be found from its values, and it has none. So any existing column takes it. */
  untyped: z.boolean().optional(),
  /** No logical type describes it: other vendors get its text or bytes. */
  opaque: z.boolean().optional(),
  /** Its bytes are shapes: an SRID of four bytes, and then well-known binary, all little-endian. */
  spatial: z.boolean().optional(),
  /** An opaque type that reads a meaning of its own into text, as an interval takes `90` for seconds. */
  interprets: z.boolean().optional(),
  /** Its rows hold values that its declared type does not describe, so `type` comes from those. */
  outgrown: z.boolean().optional(),
  /** What its user-defined type declares. Other vendors get it as the column's own. */
  inherited: z.object({ notNull: z.boolean(), default: defaultSchema.optional() }).optional(),
  /** A destination's existing column, which drops the spaces or zero bytes at the end of a value. */
  trims: z.boolean().optional(),
  /** It may hold the all-zero date, which becomes NULL in other vendors. */
  zeroDates: z.boolean().optional(),
  /** Its values are parsed when they are stored, so even a column of the same type may respell or round them. */
  reparsed: z.boolean().optional(),
});
export type Column = z.infer<typeof columnSchema>;

export const tableRefSchema = z.object({
  /** Absent for the vendor's default schema, and where the vendor has none. */
  schema: z.string().optional(),
  name: z.string(),
});
export type TableRef = z.infer<typeof tableRefSchema>;

const indexSchema = z.object({
  name: z.string(),
  unique: z.boolean(),
  /** Empty for an index that has no equivalent in other vendors. `prefix` counts the leading characters indexed. */
  columns: z.array(z.object({ name: z.string(), descending: z.boolean().optional(), prefix: size.optional() })),
  /** Declared as a table constraint rather than as an index. */
  constraint: z.boolean().optional(),
  /** What only `sql` says, such as `DEFERRABLE`. Other vendors get the index without it. */
  extras: z.array(z.string()).optional(),
  /** The definition in the vendor's own words, where `columns` does not say it all. */
  sql: z.string().optional(),
});
export type Index = z.infer<typeof indexSchema>;

const actionSchema = z.enum(['NO ACTION', 'RESTRICT', 'CASCADE', 'SET NULL', 'SET DEFAULT']);

const foreignKeySchema = z.object({
  name: z.string(),
  columns: z.array(z.string()),
  parent: tableRefSchema,
  parentColumns: z.array(z.string()),
  onDelete: actionSchema,
  onUpdate: actionSchema,
  /** The columns that `onDelete` sets, if not all. Only the source's vendor can carry such a key. */
  onDeleteColumns: z.array(z.string()).optional(),
  deferrable: z.enum(['IMMEDIATE', 'DEFERRED']).optional(),
  matchFull: z.boolean().optional(),
  unvalidated: z.boolean().optional(),
  /** It is declared but never checked. Only the source's vendor can carry such a key. */
  unenforced: z.boolean().optional(),
  /** Its last column is a period, which the parent's periods must cover. Only the source's vendor can carry such a key. */
  period: z.boolean().optional(),
});
export type ForeignKey = z.infer<typeof foreignKeySchema>;

const checkSchema = foreignKeySchema
  .pick({ unvalidated: true, unenforced: true })
  .extend({ name: z.string().optional(), sql: z.string(), noInherit: z.boolean().optional() });

const plainTableSchema = tableRefSchema.extend({
  columns: z.array(columnSchema),
  primaryKey: indexSchema
    .pick({ sql: true, extras: true })
    .extend({ name: z.string().optional(), columns: z.array(z.string()) })
    .optional(),
  indexes: z.array(indexSchema),
  foreignKeys: z.array(foreignKeySchema),
  checks: z.array(checkSchema),
  /** User-defined types, sequences and extensions that the columns need, each after those that it needs. */
  needs: z.array(z.object({ kind: z.string(), schema: z.string(), name: z.string(), sql: z.string() })).optional(),
  /** For a destination's existing table: the name of its `implicit` column, which `columns` leaves out. */
  rowNumber: z.string().optional(),
  /** For a destination's existing table: changes to its rows cannot be undone. */
  lacksTransactions: z.boolean().optional(),
  /** The login that it was described for sees only some of its rows. */
  hidesRows: z.boolean().optional(),
  optionsSql: z.string().optional(),
  comment: z.string().optional(),
  estimatedRows: z.number().optional(),
  /** A column of dates. An upsert does not replace a row by one with an earlier date. */
  versionColumn: z.string().optional(),
});

const storageSchema = z.object({
  /** Its rows are not written to the server's log, and do not outlast a crash. */
  unlogged: z.boolean().optional(),
  /** It stores no rows itself, and this says how they are divided among its partitions. */
  partitionKeySql: z.string().optional(),
});

/** It has only the checks and foreign keys that it does not get from its `parent`. */
const partitionSchema = plainTableSchema.extend({
  parent: tableRefSchema,
  /** Which of the parent's rows it holds. */
  boundSql: z.string(),
  layout: storageSchema.optional(),
});
export type Partition = z.infer<typeof partitionSchema>;

/** How a table's rows are stored. Used only between two ends of one vendor. */
const layoutSchema = storageSchema.extend({
  /** At every level, each after its parent. Their rows are read and loaded through the table itself. */
  partitions: z.array(partitionSchema).optional(),
  /** The tables that it inherits from, with the columns and the named checks and NOT NULLs that it has only from those. */
  inherits: z
    .object({ parents: z.array(tableRefSchema), columns: z.array(z.string()), checks: z.array(z.string()) })
    .optional(),
});

/** A part of a table in the vendor's own words, where the table's description does not say it all. */
const verbatimSchema = z.object({
  /** `table` is the whole statement, and `column` the attributes that a column has beyond its description. */
  of: z.enum(['table', 'column', 'primary-key', 'index', 'period', 'storage', 'partitions']),
  /** The column's, index's or period's. */
  name: z.string().optional(),
  sql: z.string(),
  /** What a table made without it lacks. It ends "Tables arrive without": `their partitions`. */
  carries: z.string().optional(),
  /** It holds only for a table of the source's name. */
  namesTable: z.boolean().optional(),
  /** Later runs could not load rows into a table that has it. */
  blocksLoads: z.boolean().optional(),
});
export type Verbatim = z.infer<typeof verbatimSchema>;

/** Fields whose names end in `Sql` or `sql`, and `native`, are used only between two ends of one vendor. */
export const tableSchema = plainTableSchema.extend({
  layout: layoutSchema.optional(),
  /** Given only where objects are asked for, by a destination of the same vendor. */
  verbatim: z.array(verbatimSchema).optional(),
});
export type Table = z.infer<typeof tableSchema>;

export const tableSummarySchema = tableRefSchema.extend({
  /** A view is copied only when it is chosen by its exact name. */
  kind: z.enum(['table', 'view']),
  estimatedRows: z.number().optional(),
});
export type TableSummary = z.infer<typeof tableSummarySchema>;

/** The name by which users choose and shape a table: `orders`, or `sales.orders` outside the default schema. */
export function tableLabel({ schema, name }: TableRef): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

/** A map key that no two tables share, which a label cannot promise. */
export function tableKey({ schema, name }: TableRef): string {
  return `${schema ?? ''}\0${name}`;
}

export function tableRef({ schema, name }: TableRef): TableRef {
  return schema === undefined ? { name } : { schema, name };
}

export function verbatimSql({ verbatim }: Table, of: Verbatim['of'], name?: string): string | undefined {
  return verbatim?.find((piece) => piece.of === of && piece.name === name)?.sql;
}
