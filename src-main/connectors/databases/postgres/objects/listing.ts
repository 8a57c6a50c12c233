/** Reads objects from the catalog. Both ends of a run use this, so that a faithful copy has the source's very text. */
import {
  type DatabaseObject,
  type ObjectRef,
  type UsedTable,
  objectRef,
} from '../../../../../src-shared/database-objects.ts';
import { groupBy } from '../../../kit/sql/group.ts';
import { type Attachment, CARRIED_ATTACHMENTS } from '../attachments.ts';
import { withIds } from '../catalog-queries.ts';
import { refOf } from '../catalog.ts';
import { CATALOG_PATH, dialectIn } from '../dialect.ts';
import type { PgSession } from '../session.ts';
import {
  CONFIGURED_RELATIONS,
  type ConfigurationRow,
  type ConfiguredRelation,
  configurationRowsSql,
} from './configuration.ts';
import {
  type SettingRow,
  type DefinitionRow,
  READABLE,
  SHAPE,
  settingsSql,
  definitionsSql,
  hasDefinition,
} from './definitions.ts';
import { type CatalogObject, type Graph, isTable } from './graph.ts';
import { BARE_TABLE, CONFIGURATION_ROW, isRestrictive, isView } from './kinds.ts';

export interface ListedObject {
  object: DatabaseObject;
  /** Absent for a setting, a comment and a configuration row, which have no entry of their own in the catalog. */
  entry?: CatalogObject;
  /** For those: the statement that takes it away. */
  undo?: string;
  /** The table or view that it hangs on. */
  parent?: CatalogObject;
}

export interface Listed {
  objects: ListedObject[];
  /** The extensions' tables and sequences whose contents the login may not read. */
  unreadConfiguration: string[];
}

const NO_ROWS = 'SELECT WHERE false';

export class ObjectReader {
  constructor(
    private readonly session: PgSession,
    readonly graph: Graph,
    private readonly defaultSchema: string,
  ) {}

  refOf({ kind, schema, name, signature, table }: CatalogObject): ObjectRef {
    const parent = this.graph.find(table);
    return objectRef({
      ...refOf({ schema: schema ?? this.defaultSchema, name }, this.defaultSchema),
      kind,
      signature: signature ?? undefined,
      table: parent && kind !== 'table' ? this.tableRef(parent) : undefined,
    });
  }

  /** Reads some objects, and all that hangs on the tables and views among them. `setup` is a statement to run first. */
  async read(entries: CatalogObject[], setup = CATALOG_PATH): Promise<Listed> {
    if (entries.length === 0) return { objects: [], unreadConfiguration: [] };
    const relations = entries.filter((entry) => isTable(entry) || isView(entry) || entry.kind === BARE_TABLE);
    const extensions = entries.filter(({ kind }) => kind === 'extension');
    const defined = entries.filter(hasDefinition);
    const oidOf = ({ oid }: CatalogObject): number => oid;
    const about = (sql: string, some: CatalogObject[]): string =>
      some.length > 0 ? withIds(sql, some.map(oidOf)) : NO_ROWS;
    const [, definitions, settingRows, attachments, configured] = await this.session.rowSets<
      [never, DefinitionRow, SettingRow, Attachment, ConfiguredRelation]
    >(
      setup,
      defined.length > 0 ? definitionsSql(defined) : NO_ROWS,
      defined.length > 0 ? settingsSql(defined) : NO_ROWS,
      about(CARRIED_ATTACHMENTS, relations),
      about(CONFIGURED_RELATIONS, extensions),
    );
    const standalone = this.standalone(defined, definitions, settingRows);
    const rows = await this.readContents(
      standalone,
      configured.filter(({ readable }) => readable),
    );
    return {
      objects: [...standalone, ...rows, ...this.attached(relations, attachments)],
      unreadConfiguration: configured.flatMap(({ readable, sql }) => (readable ? [] : sql)),
    };
  }

  private tableRef({ schema, name }: CatalogObject): UsedTable {
    return refOf({ schema: schema ?? this.defaultSchema, name }, this.defaultSchema);
  }

  private usesOf(entry: CatalogObject): Pick<DatabaseObject, 'usesTables' | 'usesObjects'> {
    const uses = this.graph.from(entry.id).flatMap(({ used, isByType, columns }) => {
      const other = this.graph.find(used);
      // A trigger's function may read any column.
      return other ? { other, columns: isByType || entry.kind === 'trigger' ? undefined : (columns ?? []) } : [];
    });
    return {
      usesTables: uses.flatMap(({ other, columns }) =>
        isTable(other) ? { ...this.tableRef(this.graph.rootOf(other)), columns } : [],
      ),
      usesObjects: uses.flatMap(({ other }) => (isTable(other) ? [] : this.refOf(other))),
    };
  }

  private standalone(
    entries: CatalogObject[],
    definitions: DefinitionRow[],
    settingRows: SettingRow[],
  ): ListedObject[] {
    const definitionOf = new Map(definitions.map((row) => [row.id, row]));
    const settingsOf = groupBy(settingRows, ({ id }) => id);
    return entries.flatMap((entry) => {
      const { sql, shape = null, state } = definitionOf.get(entry.id) ?? {};
      if (!sql) return [];
      const settings = Object.fromEntries(settingsOf(entry.id).map(({ setting, text }) => [setting, text]));
      if (shape !== null) settings[SHAPE] = shape;
      return {
        entry,
        object: { ...this.refOf(entry), sql, settings, state: state ?? undefined, ...this.usesOf(entry) },
      };
    });
  }

  private attached(relations: CatalogObject[], attachments: Attachment[]): ListedObject[] {
    const byOid = new Map(relations.map((relation) => [relation.oid, relation]));
    const hangingOn = groupBy(this.graph.objects, ({ table }) => table);
    const listed = attachments.map(({ oid, kind, name, sql, undo, column }): ListedObject => {
      const parent = byOid.get(oid) as CatalogObject;
      const entry = hangingOn(parent.id).find((each) => each.kind === kind && each.name === name);
      if (entry) return { entry, parent, object: { ...this.refOf(entry), sql, ...this.usesOf(entry) } };
      const root = { ...this.tableRef(this.graph.rootOf(parent)), columns: column === null ? [] : [column] };
      const uses = isTable(parent)
        ? { usesTables: [root], usesObjects: [] }
        : { usesTables: [], usesObjects: [this.refOf(parent)] };
      const object = { kind: String(kind), name, table: this.tableRef(parent), sql, ...uses };
      return { parent, undo: undo ?? undefined, object };
    });
    // Without one of its restrictive policies a table would show more rows, so then no policy may admit any.
    const policiesOn = groupBy(
      listed.filter(({ object }) => object.kind === 'policy'),
      ({ parent }) => parent,
    );
    for (const { object, parent } of listed) {
      if (object.kind !== 'policy' || isRestrictive(object)) continue;
      const restrictive = policiesOn(parent).filter((other) => isRestrictive(other.object));
      object.usesObjects.push(...restrictive.map((other) => objectRef(other.object)));
    }
    return listed;
  }

  /** Gives sequences their positions and tables without columns their sizes, and reads the extensions' configuration rows. */
  private async readContents(objects: ListedObject[], configured: ConfiguredRelation[]): Promise<ListedObject[]> {
    const stateful = objects.filter(({ object }) => object.state === READABLE);
    if (stateful.length + configured.length === 0) return [];
    const results = await this.session.rowSets<Partial<ConfigurationRow & { state: string }>[]>(
      ...stateful.map(
        ({ object }) =>
          `SELECT ${object.kind === 'sequence' ? "last_value || ' ' || is_called" : 'count(*)::text'} AS state FROM ${dialectIn(this.defaultSchema).table(object)}`,
      ),
      ...configured.map(configurationRowsSql),
    );
    for (const [at, { object }] of stateful.entries()) object.state = results[at]?.[0]?.state;
    return configured.flatMap((relation, at) =>
      (results[stateful.length + at] as ConfigurationRow[]).map(({ key, sql, undo }) => ({
        undo: undo ?? undefined,
        object: {
          kind: CONFIGURATION_ROW,
          ...refOf(relation, this.defaultSchema),
          signature: key,
          sql,
          usesTables: [],
          usesObjects: [{ kind: 'extension', name: relation.extension }],
        },
      })),
    );
  }
}
