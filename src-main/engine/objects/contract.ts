/** What a snapshot and a destination offer in order to carry objects other than tables. */
import type { DatabaseObject, ObjectListing, ObjectRef } from '../../../src-shared/database-objects.ts';
import type { Note } from '../../../src-shared/report.ts';
import type { TableRef } from '../../../src-shared/schema.ts';

/**
 * - `all`: every object. The snapshot's notes then name none of them, and the engine shows no notes of the listing,
 *   since it names each object that it leaves out.
 * - `needed`: at least those that the requested tables need, and all that those use.
 */
export type ObjectScope = 'all' | 'needed';

/** A snapshot has it if its request asked for objects. */
export interface SourceObjects {
  /** Asked before the first read. `notes` name what the source has but gives neither as a table nor as an object. */
  list(): Promise<ObjectListing & { notes: Note[] }>;
}

export interface PlannedObject {
  /** In the destination's names and SQL. */
  object: DatabaseObject;
  /**
   * `keep`: the destination has this definition already, and the object must outlast the commit with its grants.
   * Only its `state` is set, and its stored rows if it has any.
   */
  action: 'create' | 'replace' | 'keep';
  /** Users have changed the destination's object since a run made it. It keeps the comments that the source lacks. */
  isEdited?: boolean;
  /** Its SQL was translated from another vendor's. */
  translated?: boolean;
}

/** What a run does to the destination's objects. Any other object is someone else's, and stays. */
export interface ObjectChanges {
  /** Each after the objects that it uses. */
  planned: PlannedObject[];
  /** Each before the objects that it uses. */
  dropped: ObjectRef[];
  /** Every object that a run has copied. Such a trigger neither fires on loaded rows nor stops a run. */
  copied: ObjectRef[];
}

/** For a copy whose schemas have other names. Here each schema is named, the default ones too. */
export interface Move {
  /** The source's tables, indexes and objects that go into a schema of another name. */
  names: Required<TableRef>[];
  /** The schema in the copy of one of those. Any other name keeps its schema. */
  schemaOf(name: Required<TableRef>): string;
  /** Where the tables of a schema go. */
  target(schema: string): string;
}

/** An object that the destination did not make. `reason` ends a sentence. */
export interface RefusedObject {
  object: ObjectRef;
  reason: string;
}

/** Objects in the destination's SQL and names, and those that cannot be put so. */
export interface Fitted {
  objects: DatabaseObject[];
  refused: RefusedObject[];
  notes: Note[];
}

/**
 * The changes come with the `CommitRequest`, and go live with its tables. An object that the server refuses, as for
 * want of a privilege, does not fail the run. The commit passes each such object to `withoutRefused`, and writes the
 * ledger and returns the notes that this gives.
 */
export interface DestinationObjects {
  /** The objects that are present, spelt as a source of this vendor spells them. Their `uses…` may be left empty. */
  list(): Promise<ObjectListing>;
  /**
   * Equal for two objects that cannot both exist, such as triggers of one name where the name is unique in the database.
   * Default: `objectKey`.
   */
  identity?(object: ObjectRef): string;
  /** The object for a copy whose schemas have other names. Without it, or where it gives undefined, it is left out. */
  relocate?(object: DatabaseObject, move: Move): DatabaseObject | undefined;
  /** The objects as this database will have them, such as with its own name in their SQL. It changes nothing. `tables` are those that the run writes. */
  adapt?(objects: DatabaseObject[], tables: TableRef[]): Promise<Fitted>;
  /** Called before the tables are announced. It provides those that staging needs, and `close` takes them back. */
  prepare?(changes: ObjectChanges): Promise<void>;
}
