/** A snapshot's objects: all of them, or those that its tables need. */
import { type DatabaseObject, type ObjectListing, objectKey } from '../../../../../src-shared/database-objects.ts';
import { READER_NAME } from '../../../../../src-shared/log.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import { tableRef } from '../../../../../src-shared/schema.ts';
import { listed } from '../../../../engine/notes.ts';
import type { ObjectScope } from '../../../../engine/objects/contract.ts';
import { groupBy } from '../../../kit/sql/group.ts';
import { isBookkeeping } from '../../../kit/sql/staging.ts';
import { IS_BARE_TABLE, tablesNotCopied } from '../catalog-queries.ts';
import { DEFAULT_SCHEMA, textLiteral } from '../dialect.ts';
import type { PgSession } from '../session.ts';
import { FIRST_USER_OID } from '../user-types.ts';
import { type CatalogObject, GRAPH, Graph, type GraphRow, closureOf, isTable } from './graph.ts';
import { BARE_TABLE, CONFIGURATION_ROW, isRoutine, isType, isView } from './kinds.ts';
import { type Listed, type ListedObject, ObjectReader } from './listing.ts';
import { mentionsOf } from './mentions.ts';

const notInExtension = (catalog: string, what: string, name: string): string =>
  `SELECT ${textLiteral(what)}, ${name} FROM ${catalog} o WHERE oid >= ${FIRST_USER_OID}
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = o.tableoid AND objid = o.oid AND deptype = 'e')`;
const THIS_DATABASE = '(SELECT oid FROM pg_database WHERE datname = current_database())';
const REACHES_OUT = 'are not carried, since they reach other servers with logins that a copy must not take';
const SERVER_CODE = "are not carried, since they belong to the server's installation";

/** Each row has a note's heading, and a name. */
const LEFT_BEHIND = `
  SELECT kind || ' are not carried' AS heading, name FROM (${tablesNotCopied(`NOT (${IS_BARE_TABLE})`)}) t
  UNION ALL ${[
    notInExtension(
      'pg_event_trigger',
      "Event triggers are not carried, since they would fire on each later run's own steps",
      'evtname',
    ),
    notInExtension(
      'pg_publication',
      'Publications are not carried, since a table that is published cannot be replaced',
      'pubname',
    ) + ` AND pubname !~ '${READER_NAME.source}'`,
    notInExtension('pg_foreign_server', `Foreign servers ${REACHES_OUT}`, 'srvname'),
    notInExtension('pg_foreign_data_wrapper', `Foreign-data wrappers ${SERVER_CODE}`, 'fdwname'),
    notInExtension('pg_language', `Languages outside extensions ${SERVER_CODE}`, 'lanname'),
    notInExtension('pg_am', `Access methods outside extensions ${SERVER_CODE}`, 'amname'),
    notInExtension('pg_transform', `Transforms outside extensions ${SERVER_CODE}`, 'trftype::regtype::name'),
    `SELECT 'Subscriptions ${REACHES_OUT}', subname FROM pg_subscription WHERE subdbid = ${THIS_DATABASE}`,
    `SELECT 'Settings of the database itself are not carried, since the destination has its own', split_part(setting, '=', 1)
      FROM pg_db_role_setting, unnest(setconfig) setting WHERE setrole = 0 AND setdatabase = ${THIS_DATABASE}`,
  ].join('\n  UNION ALL ')}`;

/** The functions and types of each extension. */
const EXTENSION_NAMES = `
  SELECT refobjid AS oid, array_agg(DISTINCT coalesce(proname, typname)::text) AS names FROM pg_depend
  LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid) LEFT JOIN pg_type t ON (t.tableoid, t.oid) = (classid, objid)
  WHERE deptype = 'e' AND coalesce(proname, typname) IS NOT NULL GROUP BY 1`;

const canBeMentioned = (entry: CatalogObject): boolean =>
  isRoutine(entry) || isType(entry) || /^(sequence|collation|text search)/.test(entry.kind);

class SourceListing {
  private readonly reader: ObjectReader;
  private readonly found: Listed = { objects: [], unreadConfiguration: [] };
  private readonly definitions = new Map<CatalogObject | undefined, ListedObject>();
  private readonly mentioned = new Map<CatalogObject, CatalogObject[]>();
  private readonly partitionsOf: (id: string | null) => CatalogObject[];
  /** What a routine's body can use, each with the names by which it would. */
  private readonly namedObjects: [CatalogObject, string[]][];

  constructor(
    private readonly session: PgSession,
    private readonly graph: Graph,
    private readonly tables: CatalogObject[],
  ) {
    this.reader = new ObjectReader(session, graph, DEFAULT_SCHEMA);
    this.partitionsOf = groupBy(graph.objects.filter(isTable), ({ table }) => table);
    this.namedObjects = graph.objects.filter(canBeMentioned).map((entry) => [entry, [entry.name]]);
  }

  async readAll(): Promise<void> {
    await this.read(
      this.graph.objects.filter(({ schema, name }) => !isBookkeeping(name) && !isBookkeeping(schema ?? '')),
    );
  }

  /** Each body that is read may name further objects. */
  async readNeeded(): Promise<void> {
    const asked = new Set<CatalogObject>();
    for (let round = 0; ; round++) {
      const more = [...this.neededBy(this.tables)].filter((entry) => !asked.has(entry) && !isTable(entry));
      if (more.length === 0) return;
      if (round === 0 && more.some(isRoutine)) await this.learnExtensionNames();
      for (const entry of more) asked.add(entry);
      await this.read(more);
    }
  }

  listing(scope: ObjectScope): ObjectListing & { notes: Note[] } {
    const { graph, reader, found } = this;
    for (const table of this.tables) {
      const ref = tableRef(reader.refOf(table));
      for (const entry of this.neededBy([table])) {
        const object = this.definitions.get(entry)?.object;
        if (object) (object.neededBy ??= []).push(ref);
      }
    }
    const objects = found.objects.map(({ object }) => object);
    // An extension's rows go where it goes.
    const byKey = new Map(objects.map((object) => [objectKey(object), object]));
    for (const object of objects.filter(({ kind }) => kind === CONFIGURATION_ROW))
      object.neededBy = byKey.get(object.usesObjects.map(objectKey).join())?.neededBy;
    const unplaced = objects.filter(({ kind, state }) => kind === 'sequence' && state === undefined);
    return {
      objects,
      unreadable: graph.objects
        .filter(({ kind }) => kind === 'foreign table' && scope === 'all')
        .map((entry) => ({ ...reader.refOf(entry), reason: 'its rows lie on another server' })),
      hiddenKinds: found.unreadConfiguration.length > 0 ? [CONFIGURATION_ROW] : [],
      notes: [
        ...unplaced.map(({ name }) =>
          listed('caution', 'Sequences that this login may not read arrive without their positions', `"${name}"`),
        ),
        ...found.unreadConfiguration.map((name) =>
          listed('not-carried', "Extensions' rows that this login may not read are not carried", `"${name}"`),
        ),
      ],
    };
  }

  private async read(entries: CatalogObject[]): Promise<void> {
    const { objects, unreadConfiguration } = await this.reader.read(entries);
    this.found.objects = this.found.objects.concat(objects);
    this.found.unreadConfiguration.push(...unreadConfiguration);
    for (const each of objects) this.definitions.set(each.entry, each);
  }

  private async learnExtensionNames(): Promise<void> {
    const extensions = this.graph.objects.filter(({ kind }) => kind === 'extension');
    if (extensions.length === 0) return;
    const rows = await this.session.rows<{ oid: number; names: string[] }>(EXTENSION_NAMES);
    for (const entry of extensions)
      this.namedObjects.push([entry, rows.find(({ oid }) => oid === entry.oid)?.names ?? []]);
  }

  private mentionedBy(entry: CatalogObject): CatalogObject[] {
    const object = this.definitions.get(entry)?.object;
    if (!object || !isRoutine(object)) return [];
    if (!this.mentioned.has(entry)) {
      const mentions = mentionsOf(object);
      this.mentioned.set(
        entry,
        this.namedObjects.flatMap(([other, names]) => (names.some(mentions) ? other : [])),
      );
    }
    return this.mentioned.get(entry) ?? [];
  }

  private neededBy(tables: CatalogObject[]): Set<CatalogObject> {
    const members = tables.flatMap((table) => [table, ...this.partitionsOf(table.id)]);
    return closureOf(members, (entry) =>
      [...this.graph.usedBy(entry), ...this.mentionedBy(entry)].filter((other) => !isTable(other) && !isView(other)),
    );
  }
}

/** For another vendor: the objects that hold code. The tables' own notes say what becomes of types and settings. */
export function withCodeOnly<Listing extends ObjectListing>(listing: Listing): Listing {
  const holdsCode = (object: DatabaseObject): boolean =>
    isView(object) || isRoutine(object) || ['trigger', 'rule', 'policy', BARE_TABLE].includes(object.kind);
  const objects = listing.objects.filter((each) => holdsCode(each) || (each.kind === 'sequence' && !each.neededBy));
  const keys = new Set([...objects, ...listing.unreadable].map(objectKey));
  return {
    ...listing,
    objects: objects.map((object) => ({
      ...object,
      usesObjects: object.usesObjects.filter((used) => keys.has(objectKey(used))),
    })),
  };
}

/** `session` is in the snapshot's transaction, with only pg_catalog on its search path. `tables` are the snapshot's. */
export async function listObjects(
  session: PgSession,
  scope: ObjectScope,
  tables: { oid: number }[],
  [[row], leftBehind]: Survey,
): Promise<ObjectListing & { notes: Note[] }> {
  const graph = new Graph(row);
  const oids = new Set(tables.map(({ oid }) => oid));
  const chosen = graph.objects.filter((entry) => isTable(entry) && oids.has(entry.oid));
  const source = new SourceListing(session, graph, chosen);
  await (scope === 'all' ? source.readAll() : source.readNeeded());
  const listing = source.listing(scope);
  listing.notes.push(...leftBehind.map(({ heading, name }) => listed('not-carried', heading, `"${name}"`)));
  return listing;
}

export type Survey = [GraphRow[], { heading: string; name: string }[]];

/** The first look at the objects, which the caller sends with other statements. */
export const SURVEY = [GRAPH, LEFT_BEHIND] as const;
