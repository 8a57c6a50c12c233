/** The objects of a database other than its tables: views, routines, triggers, sequences and the like. */
import { z } from 'zod';
import type { ObjectReport } from './report.ts';
import { tableKey, tableLabel, tableRefSchema } from './schema.ts';
import { counted } from './wording.ts';

export const objectRefSchema = tableRefSchema.extend({
  /** In lower-case words, as in a sentence: `view`, `materialized view`, `function`, `trigger`, `event`, `sequence`. */
  kind: z.string(),
  /** The argument types, where routines can share a name: `integer, text`. */
  signature: z.string().optional(),
  /** The table or view that it hangs on, as a trigger or a policy does. */
  table: tableRefSchema.optional(),
});
export type ObjectRef = z.infer<typeof objectRefSchema>;

const usedTableSchema = tableRefSchema.extend({
  /** Absent where the object may use any column, or count on their number and order. */
  columns: z.array(z.string()).optional(),
});
export type UsedTable = z.infer<typeof usedTableSchema>;

export const databaseObjectSchema = objectRefSchema.extend({
  /** Its definition in the vendor's own words, without owner or grants. A faithful copy has the same text. */
  sql: z.string(),
  /** The rest of its definition, by the vendor's names, such as `sql_mode`. A faithful copy has the same values. */
  settings: z.record(z.string(), z.string()).optional(),
  /** What changes without a new definition, such as a sequence's position. Each run sets it anew. */
  state: z.string().optional(),
  /** The account whose rights it runs with, where that is part of an object. A copy may have another. */
  runsAs: z.string().optional(),
  /** Its database, where SQL can name that. */
  database: z.object({ name: z.string(), collation: z.string() }).optional(),
  /** The tables that it uses, with the one that it hangs on. Where no catalog lists them: all that its text names. */
  usesTables: z.array(usedTableSchema),
  /** The objects that it uses, with the view that it hangs on. */
  usesObjects: z.array(objectRefSchema),
  /** The tables whose own definition uses it, as in a default, a check or an index. */
  neededBy: z.array(tableRefSchema).optional(),
});
export type DatabaseObject = z.infer<typeof databaseObjectSchema>;

export const objectListingSchema = z.object({
  /** In the order in which to make those that do not use each other, such as a table's triggers. */
  objects: z.array(databaseObjectSchema),
  /** Objects that exist but cannot be given. `reason` ends a sentence: "the login may not read its definition". */
  unreadable: z.array(objectRefSchema.extend({ reason: z.string() })),
  /** The kinds of which the login may not see every object, so that one which is not listed may still exist. */
  hiddenKinds: z.array(z.string()),
});
export type ObjectListing = z.infer<typeof objectListingSchema>;

export const NO_OBJECTS: ObjectListing = { objects: [], unreadable: [], hiddenKinds: [] };

/** The kind of the switch that makes a table show only the rows that its policies admit. */
export const ROW_SECURITY = 'row security';

/** Whether its name is one of a schema's, and not of the database, of a table or of an extension's table. */
export function liesInSchema({ kind, table }: ObjectRef): boolean {
  return table ? kind === 'statistics' : !['schema', 'extension', 'cast', 'configuration row'].includes(kind);
}

/** Such as `function "sales.total(integer)"`, or `trigger "audit" on "orders"`. */
export function objectLabel(object: ObjectRef): string {
  const { kind, name, signature, table } = object;
  if (table) return `${kind} "${name}" on "${tableLabel(table)}"`;
  return `${kind} "${tableLabel(object)}${signature === undefined ? '' : `(${signature})`}"`;
}

/** A map key that no two objects of one database share. */
export function objectKey(object: ObjectRef): string {
  return [object.kind, tableKey(object), object.signature, object.table && tableKey(object.table)].join('\0');
}

export function objectRef({ kind, schema, name, signature, table }: ObjectRef): ObjectRef {
  return {
    kind,
    ...(schema !== undefined && { schema }),
    name,
    ...(signature !== undefined && { signature }),
    ...(table && { table }),
  };
}

const OUTCOMES = { create: 'created', replace: 'replaced', keep: 'unchanged', remove: 'removed' };

/** Such as "Other objects: 7 views and 1 function created; 2 triggers unchanged." */
export function describeObjects(objects: ObjectReport[], isPlan = false): string {
  const parts = Object.entries(OUTCOMES).flatMap(([action, outcome]) => {
    const kinds = objects.flatMap((object) => (object.action === action ? object.kind : []));
    const counts = [...new Set(kinds)].map((kind) => {
      const plural = kind
        .replace(/y$/, 'ie')
        .replace(/(x|ss)$/, '$1e')
        .replace(/s?$/, 's');
      return counted(kinds.filter((each) => each === kind).length, kind, plural);
    });
    return counts.length > 0
      ? `${new Intl.ListFormat('en-GB').format(counts)} ${isPlan ? `to ${action}` : outcome}`
      : [];
  });
  return `Other objects: ${parts.join('; ')}.`;
}
