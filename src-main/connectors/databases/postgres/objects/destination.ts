/** The destination's side of objects, up to the swap. It makes nothing but schemas and types under interim names. */
import {
  type DatabaseObject,
  type ObjectListing,
  type ObjectRef,
  objectKey,
} from '../../../../../src-shared/database-objects.ts';
import type { Note } from '../../../../../src-shared/report.ts';
import type { Table } from '../../../../../src-shared/schema.ts';
import { nameList } from '../../../../../src-shared/wording.ts';
import type { StageRequest } from '../../../../engine/destination.ts';
import type { DestinationObjects, Move, ObjectChanges, PlannedObject } from '../../../../engine/objects/contract.ts';
import { doubleQuoted } from '../../../kit/sql/dialect.ts';
import { type Token, tokenize, unquoted } from '../../../kit/sql/lexer.ts';
import { type StagingNames, isBookkeeping } from '../../../kit/sql/staging.ts';
import { refusalOf } from '../../../kit/sql/vendor.ts';
import { refOf } from '../catalog.ts';
import { syntax, textLiteral } from '../dialect.ts';
import { type GrownEnum, createEnumSql } from '../enums.ts';
import { needsOf, provisionsFor } from '../needs.ts';
import { namesIn, qualifiedSql } from '../qualified-names.ts';
import type { PgSession } from '../session.ts';
import { type Need, UserTypes } from '../user-types.ts';
import { Graph } from './graph.ts';
import { BARE_TABLE, CONFIGURATION_ROW, isType, isView } from './kinds.ts';
import { type ListedObject, ObjectReader } from './listing.ts';
import { Readiness } from './readiness.ts';
import { Relocation } from './relocation.ts';
import { refuseObstacles } from './retirement.ts';
import { type Goal, Work, inOrder } from './work.ts';

/** What the swap needs to know of the objects. */
export interface Preparation {
  goal: Goal;
  /** The destination's objects when the run was planned. */
  present: ListedObject[];
  readiness: Readiness;
  /** The schemas that are there once the interim ones have their names. */
  schemas: Set<string>;
  unknownCollations: Set<string>;
  grown: GrownEnum[];
  /** Statements that move shared sequences on. */
  advance: string[];
  notes: Note[];
}

const textArray = (texts: string[]): string => `ARRAY[${[...new Set(texts)].map(textLiteral).join(', ')}]::text[]`;
const withPartitions = (table: Table): Table[] => [table, ...(table.layout?.partitions ?? [])];

/** An extension's schema is no part of its name. A configuration row's is the extension's to make. */
function homeOf({ kind, schema, sql }: DatabaseObject): { schema?: string } {
  if (kind !== 'extension') return { schema: kind === CONFIGURATION_ROW ? undefined : schema };
  const words = tokenize(sql, syntax).filter((token) => token.kind !== 'space');
  return { schema: unquoted(words[words.findIndex(({ text }) => text === 'SCHEMA') + 1] as Token) };
}

/** Reading a definition waits for a table that someone has locked against readers. */
const BRIEFLY = "SET LOCAL lock_timeout = '30s'";

export class PgObjects implements DestinationObjects {
  private catalog?: { graph: Graph; listed: ListedObject[] };
  private changes?: ObjectChanges;

  constructor(
    private readonly place: () => { session: PgSession; defaultSchema: string },
    private readonly names: StagingNames,
  ) {}

  async list(): Promise<ObjectListing> {
    const { listed } = await this.readCatalog();
    return { objects: listed.map(({ object }) => object), unreadable: [], hiddenKinds: [] };
  }

  /** Tables, views and sequences share their names, as do types and domains, and routines with the same arguments. */
  identity(object: ObjectRef): string {
    const { kind } = object;
    if (isView(object) || kind === 'sequence' || kind === BARE_TABLE) return objectKey({ ...object, kind: 'table' });
    if (kind === 'procedure' || kind === 'aggregate') return objectKey({ ...object, kind: 'function' });
    return objectKey(isType(object) ? { ...object, kind: 'type' } : object);
  }

  relocate(object: DatabaseObject, move: Move): DatabaseObject | undefined {
    return new Relocation(move, this.place().defaultSchema).of(object);
  }

  prepare(changes: ObjectChanges): Promise<void> {
    this.changes = changes;
    return Promise.resolve();
  }

  /** Settles what the tables can use in staging. `oidsOf` gives the ids of an existing table and its partitions. */
  async provide(requests: StageRequest[], oidsOf: (table: Table) => number[]): Promise<Preparation> {
    const { session, defaultSchema } = this.place();
    const { planned = [], dropped = [], copied = [] } = this.changes ?? {};
    const needs = needsOf(requests);
    const created = requests.flatMap(({ table, merge }) => (merge ? [] : table));
    const tables = created.flatMap(withPartitions);
    const found = await this.look(tables, needs);
    const plannedObjects = planned.map(({ object }) => object);
    const { grown, advance, ...provisions } = provisionsFor(needs, found.needs, plannedObjects, defaultSchema);

    const { graph, listed } =
      this.catalog ?? (grown.length > 0 ? await this.readCatalog() : { graph: new Graph(), listed: [] });
    const successors = grown.flatMap((each): PlannedObject[] => {
      const key = objectKey({ kind: 'type', ...refOf(each, defaultSchema) });
      const present = listed.find(({ object }) => objectKey(object) === key)?.object;
      return present ? [{ object: { ...present, sql: createEnumSql(each) }, action: 'replace' }] : [];
    });
    const wanted = [...successors, ...provisions.created, ...planned];
    const members = requests.flatMap(({ table }) => withPartitions(table));

    const used = new Set([...members, ...wanted.map(({ object }) => homeOf(object))].map(({ schema }) => schema));
    const goal = { wanted, dropped: dropped.filter(({ kind, name }) => kind !== 'schema' || !used.has(name)), copied };
    const work = new Work(goal, graph, listed, new Set(created.flatMap(oidsOf)));
    refuseObstacles(work, grown);
    const objects = work.tasks.map(({ object }) => object);
    const readiness = new Readiness(inOrder(work.tasks), members, defaultSchema, this.names);

    // The swap makes a schema that is planned, unless staging needs it.
    const plannedSchemas = new Set(objects.flatMap(({ kind, name }) => (kind === 'schema' ? name : [])));
    const homes = [
      ...tables,
      ...[...readiness.interimTypes.values()].map(({ object }) => object),
      ...objects.map(homeOf).filter(({ schema }) => schema !== undefined && !plannedSchemas.has(schema)),
    ];
    for (const { schema = defaultSchema } of homes)
      if (!found.schemas.has(schema))
        readiness.interimSchemas.set(schema, readiness.interimSchemas.get(schema) ?? this.names.next());
    await session.run([...readiness.interimSchemas.values()].map((name) => `CREATE SCHEMA ${doubleQuoted(name)}`));
    if (await refusalOf(session.run(readiness.interimSql()))) readiness.doWithoutInterimTypes();

    const coming = new Set(objects.map((object) => readiness.idOf(object)));
    const unknown = found.unknownCollations.filter(
      (sql) => !namesIn(sql).some((name) => coming.has(qualifiedSql(name))),
    );
    const message = `The destination lacks the collations ${nameList(unknown)}, so its default is used.`;
    return {
      ...{ goal, present: listed, readiness, grown, advance },
      schemas: new Set([...found.schemas, ...readiness.interimSchemas.keys()]),
      unknownCollations: new Set(unknown),
      notes: unknown.length > 0 ? [{ kind: 'not-carried', message }] : [],
    };
  }

  private async look(
    tables: Table[],
    needs: Need[],
  ): Promise<{ schemas: Set<string>; unknownCollations: string[]; needs: Need[] }> {
    const { session } = this.place();
    const collations = tables.flatMap(({ columns }) => columns.flatMap(({ collationSql }) => collationSql ?? []));
    const sequences = needs.filter(({ kind }) => kind === 'sequence').map(({ name }) => name);
    const [schemas, unknown, others] = await session.rowSets<[{ name: string }, { name: string }, Need]>(
      'SELECT nspname AS name FROM pg_namespace',
      `SELECT name FROM unnest(${textArray(collations)}) name WHERE NOT EXISTS (SELECT FROM pg_collation c JOIN pg_namespace n ON n.oid = collnamespace
        WHERE parse_ident(name) IN (ARRAY[nspname, collname]::text[], ARRAY[CASE nspname WHEN 'pg_catalog' THEN collname END]::text[])
          AND collencoding IN (-1, pg_char_to_encoding(getdatabaseencoding())))`,
      `SELECT 'extension' AS kind, '' AS schema, extname AS name, '' AS sql FROM pg_extension
        UNION ALL SELECT 'sequence', nspname, relname, '' FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relname = ANY(${textArray(sequences)})`,
    );
    const hasTypes = needs.some(({ kind }) => kind !== 'sequence' && kind !== 'extension');
    return {
      schemas: new Set(schemas.map(({ name }) => name)),
      unknownCollations: unknown.map(({ name }) => name),
      needs: [...others, ...(hasTypes ? (await UserTypes.read(session)).needs() : [])],
    };
  }

  private async readCatalog(): Promise<{ graph: Graph; listed: ListedObject[] }> {
    const { session, defaultSchema } = this.place();
    const graph = await Graph.read(session);
    const entries = graph.objects.filter(({ name }) => !isBookkeeping(name));
    const { objects } = await new ObjectReader(session, graph, defaultSchema).read(entries, BRIEFLY);
    return (this.catalog = { graph, listed: objects });
  }
}
