import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import {
  type Column,
  type Index,
  type Table,
  type TableRef,
  tableKey,
  tableLabel,
  tableRef,
} from '../../../../src-shared/schema.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { bareTable, missingTable, notCarried } from '../../kit/sql/reading.ts';
import type { Query } from '../../kit/sql/records.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import * as queries from './catalog-queries.ts';
import type { ColumnRow, CounterRow, ForeignKeyRow, IndexRow, ObjectRow } from './catalog-queries.ts';
import { needsOthers, readDefault } from './defaults.ts';
import { quoted } from './dialect.ts';
import type { MsSession } from './session.ts';
import { columnType, logicalType, nativeOf } from './types.ts';

const ACTIONS = ['NO ACTION', 'CASCADE', 'SET NULL', 'SET DEFAULT'] as const;
const INDEX_KINDS: Record<number, string> = {
  1: 'CLUSTERED',
  2: 'NONCLUSTERED',
  7: 'NONCLUSTERED',
  5: 'CLUSTERED COLUMNSTORE',
  6: 'NONCLUSTERED COLUMNSTORE',
};

type Thing = { kind: string; name: string };

/** What a column has, and its copy has not. */
const COLUMN_LOSSES: Record<string, (row: ColumnRow) => unknown> = {
  'Masks on columns': ({ masked }) => masked,
  'Period definitions and row versioning on columns': (row) => row.automatic > 0 || typeName(row) === 'timestamp',
  'The base types of values in sql_variant columns': (row) => typeName(row) === 'sql_variant',
  'Formulas that call functions, though not their values, in columns': ({ formula }) => needsOthers(formula ?? ''),
  'Formulas that this login may not view, though not their values, in columns': (row) => row.isComputed && !row.formula,
  'Defaults that are bound, or that this login may not view, on columns': (row) =>
    row.defaultId && !row.fallback && !row.isComputed,
  'Rules on columns': ({ ruleId }) => ruleId,
  'XML schemas of columns': ({ xmlSchemaId }) => xmlSchemaId,
};

/** Why selecting a column would give something other than its values. */
function obstacleOf({ encryption, isVeiled, userType }: ColumnRow): string | undefined {
  if (encryption) return 'is encrypted (Always Encrypted), and only an application has its key. Leave the column out';
  if (isVeiled) return 'is masked for this login. Grant it UNMASK, or leave the column out';
  if (userType !== 'vector') return undefined;
  return 'is a vector, whose numbers the server rounds to 8 digits as text. Leave the column out, or select it in a query';
}

/** An alias type gives way to the one that it stands for, since a copy lacks it. */
function typeName({ userType, systemType }: ColumnRow): string {
  const isBuiltIn =
    userType !== null && (logicalType(userType) ?? /^(hierarchyid|geography|geometry|vector)$/.test(userType));
  const name = (isBuiltIn ? userType : systemType) ?? 'image';
  // Its dimensions are not among its sizes, and no value of it is read.
  return name === 'vector' ? 'ntext' : name;
}

function columnOf(row: ColumnRow, counters: CounterRow[], role: 'source' | 'destination'): Column {
  const native = nativeOf(typeName(row), row);
  const column: Column = { name: row.name, nullable: row.nullable, ...columnType(native) };
  if (row.collation !== null) column.collationSql = row.collation;
  if (row.comment) column.comment = row.comment;
  if (row.fallback !== null) Object.assign(column, readDefault(row.fallback, column));
  if (row.formula !== null && !needsOthers(row.formula))
    column.generatedSql = `${row.formula}${row.persisted ? ' PERSISTED' : ''}`;
  if (role === 'destination') {
    // An existing table fills these itself.
    if (row.isComputed || row.automatic > 0 || column.native !== native) column.generatedSql ??= native;
    // It was made under ANSI_PADDING OFF.
    const mayTrim = /^var(char|binary)\(\d/.test(native) || (row.nullable && native.startsWith('binary'));
    if (mayTrim && !row.isPadded) column.trims = true;
  }
  const counter = counters.find(({ name }) => name === row.name);
  if (counter) {
    const { seed, step, position, isUsed } = counter;
    const next = isUsed ? String(BigInt(position) + BigInt(step)) : position;
    Object.assign(column, { counter: { next, step: Number(step) }, counterSql: seed });
  }
  return column;
}

function indexOf(rows: IndexRow[], columns: Column[]): Index {
  const { index: name, type, isUnique: unique, isPrimary, isConstraint, filter } = rows[0] as IndexRow;
  const [kind, keys] = [INDEX_KINDS[type], rows.filter(({ position, included }) => position > 0 && !included)];
  const list = (some: IndexRow[]): string =>
    `(${some.map(({ column, descending }) => `${quoted(column)}${descending ? ' DESC' : ''}`).join(', ')})`;
  if (kind === undefined) return { name, unique, columns: [] };
  if (kind.endsWith('COLUMNSTORE'))
    return {
      name,
      unique,
      columns: [],
      sql: type === 5 ? kind : `${kind} ${list(rows)}${filter ? ` WHERE ${filter}` : ''}`,
    };

  const included = rows.filter((row) => row.included);
  const sql = [kind, list(keys), included.length > 0 && `INCLUDE ${list(included)}`, filter && `WHERE ${filter}`];
  // Leaving out the rows with NULL is how other vendors' unique indexes behave anyway.
  const tested = filter?.replace(/^\((.*)\)$/s, '$1').split(' AND ') ?? [];
  const isPortable = tested.every((test) => keys.some(({ column }) => test === `${quoted(column)} IS NOT NULL`));
  const parts = keys.map(({ column, descending }) => ({ name: column, descending: descending || undefined }));
  return {
    name,
    unique,
    constraint: isPrimary || isConstraint,
    sql: sql.filter(Boolean).join(' '),
    columns: isPortable && parts.every((part) => columns.some((each) => each.name === part.name)) ? parts : [],
  };
}

/** A database's objects at one moment, and the way to learn more of them. */
export class Catalog {
  private readonly byId: Map<number, ObjectRow>;
  private readonly byName: Map<string, ObjectRow>;
  private readonly obstacles = new Map<Column, string | undefined>();

  private constructor(
    readonly session: MsSession,
    readonly objects: ObjectRow[],
    private readonly defaultSchema: string,
  ) {
    this.byId = new Map(objects.map((row) => [row.id, row]));
    this.byName = new Map(objects.map((row) => [tableKey(this.ref(row)), row]));
  }

  static async read(session: MsSession, defaultSchema: string): Promise<Catalog> {
    return new Catalog(session, await session.records<ObjectRow>(queries.OBJECTS), defaultSchema);
  }

  ref({ schema, name }: ObjectRow): TableRef {
    return tableRef({ schema: schema === this.defaultSchema ? undefined : schema, name });
  }

  object(id: number): ObjectRow | undefined {
    return this.byId.get(id);
  }

  find(table: TableRef): ObjectRow {
    const row = this.byName.get(tableKey(table));
    if (!row) throw missingTable(table);
    return row;
  }

  /** Refuses the described columns whose values this login cannot get exactly. */
  checkReadable(table: TableRef, columns: Column[]): void {
    const column = columns.find((each) => this.obstacles.get(each));
    if (!column) return;
    const label = tableLabel(table);
    const message = `Column "${column.name}" of "${label}" ${this.obstacles.get(column)}.`;
    throw new DataPortalError('usage', message, { tables: [label] });
  }

  /** The rows of a query about some tables, for each of those. */
  async about<Row>(tables: TableRef[], sql: (ids: string) => Query<Row>): Promise<(table: TableRef) => Row[]> {
    const ids = tables.map((table) => this.find(table).id).join(', ');
    const rowsOf = groupBy(ids ? await this.session.records<Row & { id: number }>(sql(ids)) : [], ({ id }) => id);
    return (table) => rowsOf(this.find(table).id);
  }

  /** The rows that each table stores at this moment, by its id. */
  async rowCounts(): Promise<Map<number, number>> {
    return new Map((await this.session.rows(queries.ROW_COUNTS)) as [number, number][]);
  }

  async foreignKeys(): Promise<LiveKey[]> {
    const rows = await this.session.records<ForeignKeyRow>(queries.FOREIGN_KEYS);
    return groupsOf(rows, ({ key }) => String(key)).flatMap((parts) => {
      const [row] = parts;
      const [child, parent] = [this.object(row.child), this.object(row.parent)];
      if (!child || !parent) return [];
      return {
        name: row.name,
        table: this.ref(child),
        parent: this.ref(parent),
        columns: parts.map(({ column }) => column),
        parentColumns: parts.map((part) => part.parentColumn),
        onDelete: ACTIONS[row.onDelete] ?? 'NO ACTION',
        onUpdate: ACTIONS[row.onUpdate] ?? 'NO ACTION',
        unvalidated: row.untrusted || undefined,
        isDisabled: row.isDisabled,
      };
    });
  }

  async describe(refs: TableRef[], role: 'source' | 'destination'): Promise<{ tables: Table[]; notes: Note[] }> {
    type CheckRow = { name: string; sql: string | null; isDisabled: boolean; untrusted: boolean };
    const columnsOf = await this.about(refs, queries.columnsSql);
    const countersOf = await this.about(refs, queries.countersSql);
    const indexesOf = await this.about(refs, queries.indexesSql);
    const checksOf = await this.about<CheckRow>(refs, queries.checksSql);
    const factsOf = await this.about(refs, queries.tablesSql);
    const keysOf = groupBy(refs.length > 0 ? await this.foreignKeys() : [], ({ table }) => tableKey(table));
    const childrenOf = groupBy(this.objects, ({ parent }) => parent);

    const notes: Note[] = [];
    const tables = refs.map((ref) => {
      const [{ id, type }, rows, [facts]] = [this.find(ref), columnsOf(ref), factsOf(ref)];
      const lost: Thing[] = [];
      const kept = <Each extends { name: string }>(
        all: Each[],
        kind: string,
        isLost: (each: Each) => unknown,
      ): Each[] => all.filter((each) => !(isLost(each) && lost.push({ kind, name: each.name })));
      const counters = type === 'U' ? countersOf(ref) : [];
      const columns = rows.map((row) => columnOf(row, counters, role));
      columns.forEach((column, at) => this.obstacles.set(column, obstacleOf(rows[at] as ColumnRow)));
      const table = { ...bareTable(ref, columns), comment: facts?.comment ?? undefined };

      const heads = groupsOf(indexesOf(ref), ({ index }) => index).map((parts) => ({
        ...parts[0],
        name: parts[0].index,
        parts,
      }));
      const isHidden = (row: IndexRow): boolean => row.hasFilter && !row.filter;
      const visible = kept(heads, 'Indexes whose filters this login may not view', isHidden);
      for (const head of kept(visible, 'Disabled indexes', ({ isDisabled }) => isDisabled)) {
        const index = indexOf(head.parts, columns);
        if (!head.isPrimary) table.indexes.push(index);
        else table.primaryKey = { name: index.name, columns: index.columns.map(({ name }) => name), sql: index.sql };
      }
      table.foreignKeys = kept(keysOf(tableKey(ref)), 'Disabled foreign keys', ({ isDisabled }) => isDisabled).map(
        ({ table: _, isDisabled: __, ...key }) => key,
      );
      table.checks = kept(checksOf(ref), 'Disabled or hidden checks', ({ isDisabled, sql }) => isDisabled || !sql).map(
        ({ name, sql, untrusted }) => ({ name, sql: sql ?? '', unvalidated: untrusted || undefined }),
      );
      kept(childrenOf(id), 'Triggers', (child) => child.type === 'TR' || child.type === 'TA');
      for (const [kind, isLost] of Object.entries(COLUMN_LOSSES)) kept(rows, kind, isLost);
      notes.push(...notCarried(lost, ref));
      return table;
    });
    return { tables, notes };
  }
}
