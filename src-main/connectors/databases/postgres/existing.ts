import { tableKey, type Table, type TableRef } from '../../../../src-shared/schema.ts';
import { rowsFor } from '../../kit/sql/catalog.ts';
import { groupBy } from '../../kit/sql/group.ts';
import type { Names } from '../../kit/sql/lifecycle/destination.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { NAMES, RELATIONS, type NameRow, type RelationRow } from './catalog-queries.ts';
import { describeTables, refOf } from './catalog.ts';
import { Publications } from './publications.ts';
import type { PgSession } from './session.ts';
import { listTriggers } from './triggers.ts';

/** What a destination's database holds, as `list` found it last. Until then it holds nothing. */
export class ExistingTables {
  /** Known once `readPublications` has been called. */
  publications?: Publications;
  private relations = new Map<string, RelationRow>();
  private partsOf: (oid: number | null) => NameRow[] = () => [];
  private partitionsOf: (oid: number | null) => RelationRow[] = () => [];

  /** `place` is known once the database is there. */
  constructor(private readonly place: () => { session: PgSession; defaultSchema: string }) {}

  async list(session: PgSession): Promise<Names> {
    const ref = (row: NameRow | RelationRow): TableRef => refOf(row, this.place().defaultSchema);
    const [relations, names] = await session.rowSets(RELATIONS, NAMES);
    this.relations = new Map(relations.map((row) => [tableKey(ref(row)), row]));
    this.partsOf = groupBy(names, ({ table }) => table);
    this.partitionsOf = groupBy(relations, ({ root }) => root);
    const users = relations.filter(({ kind, name }) => 'rp'.includes(kind) && !isBookkeeping(name));
    const tables = new Map(users.map((row) => [row.oid, ref(row)]));
    // A partition's indexes go with its table, as the table's own do.
    const owners = new Map(relations.map(({ oid, root }) => [oid, tables.get(root ?? oid)]));
    const others = names.filter(({ oid, table }) => !tables.has(oid) && !owners.get(table ?? 0));
    return {
      objects: [
        ...[...tables.values()].map((table) => ({ ...table, isTable: true })),
        ...others.map((row) => ({ ...ref(row), isTable: false })),
      ],
      keyNames: names.flatMap(({ table, name }) =>
        [owners.get(table ?? 0) ?? []].flat().map((owner) => ({ table: owner, name })),
      ),
    };
  }

  row(table: TableRef): RelationRow | undefined {
    return this.relations.get(tableKey(table));
  }

  /** The ids of a table and of its partitions. */
  oidsOf(table: TableRef): number[] {
    const row = this.row(table);
    return row ? [row, ...this.partitionsOf(row.oid)].map(({ oid }) => oid) : [];
  }

  /** Counts a table's indexes and sequences. */
  countParts(table: TableRef): number {
    return this.partsOf(this.row(table)?.oid ?? 0).length;
  }

  async describe(tables: TableRef[]): Promise<Table[]> {
    const { session, defaultSchema } = this.place();
    const rows = rowsFor(tables, (table) => this.row(table));
    const objects = { scope: 'all' as const, isOwnVendor: true, relations: [...this.relations.values()] };
    return (await describeTables(session, rows, defaultSchema, objects)).tables;
  }

  /** Subscribers, and triggers that cannot be suspended, are to see every row. */
  async canSpareRows(table: TableRef): Promise<boolean> {
    const row = this.row(table);
    if (row?.kind !== 'r' || !row.readable || row.hidesRows) return false;
    if ((await this.readPublications()).covers(table)) return false;
    return (await listTriggers(this.place().session, [row.oid], () => table, [])).every(({ suspension }) => suspension);
  }

  async readPublications(): Promise<Publications> {
    const { session, defaultSchema } = this.place();
    return (this.publications ??= await Publications.read(session, defaultSchema));
  }
}
