import type { Note } from '../../../../src-shared/report.ts';
import type { ForeignKey, Table } from '../../../../src-shared/schema.ts';
import { gather, listed, partOf } from '../../../engine/notes.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { bareTable, notCarried } from '../../kit/sql/reading.ts';
import { type ColumnRow, type IndexRow, columnFrom, indexFrom } from './catalog-rows.ts';
import { expressionOf } from './defaults.ts';
import { type KeyActions, actionsIn, checksIn, definitionOf } from './definition.ts';
import { quoted, textLiteral } from './dialect.ts';
import { recoverLossy } from './lossy.ts';
import type { Server } from './server.ts';
import type { MySession } from './session.ts';
import { addVerbatim } from './verbatim.ts';

export interface TableRow {
  name: string;
  kind: string;
  engine: string | null;
  rows: string | null;
  bytes: string | null;
  next: string | null;
  collation: string | null;
  options: string | null;
  comment: string | null;
}

export interface TableKey extends ForeignKey {
  table: string;
}

/** One column of a foreign key. `schema` is that of the end which lies in another database. */
export type KeyColumnRow = Record<'table' | 'name' | 'column' | 'parent' | 'parentColumn', string> & {
  schema: string | null;
};

export function listTables(session: MySession): Promise<TableRow[]> {
  return session.rows<TableRow>(`
    SELECT table_name AS name, table_type AS kind, engine AS engine, table_rows AS \`rows\`, data_length AS bytes, auto_increment AS next,
      table_collation AS \`collation\`, create_options AS options, table_comment AS comment
    FROM information_schema.tables WHERE table_schema = database() ORDER BY CAST(table_name AS BINARY)`);
}

/** Unlike `listTables`, this opens no table. `before` is run in the same round trip. */
export async function listNames(session: MySession, ...before: string[]): Promise<string[]> {
  const sql = 'SELECT table_name AS name FROM information_schema.tables WHERE table_schema = database()';
  return ((await session.results<{ name: string }[]>([...before, sql])).at(-1) ?? []).map(({ name }) => name);
}

export function hasTransactions(engine: string | null | undefined): boolean {
  return /^(InnoDB|RocksDB)$/i.test(engine ?? '');
}

export function isTable({ kind }: TableRow): boolean {
  return kind === 'BASE TABLE' || kind === 'SYSTEM VERSIONED';
}

/** The database's foreign keys. One to another database has that as its parent's schema. */
export async function listForeignKeys(
  session: MySession,
  isWanted: (table: string) => boolean = () => true,
): Promise<TableKey[]> {
  const parts = await session.rows<KeyColumnRow>(`
    SELECT table_name AS \`table\`, constraint_name AS name, column_name AS \`column\`, referenced_table_name AS parent,
      referenced_column_name AS parentColumn, nullif(referenced_table_schema, database()) AS \`schema\`
    FROM information_schema.key_column_usage WHERE table_schema = database() AND referenced_table_name IS NOT NULL ORDER BY ordinal_position`);
  if (parts.length === 0) return [];
  const rules = await session.rows<Pick<TableKey, 'name' | 'table'> & KeyActions>(`
    SELECT constraint_name AS name, table_name AS \`table\`, delete_rule AS onDelete, update_rule AS onUpdate
    FROM information_schema.referential_constraints WHERE constraint_schema = database()`);
  // From MariaDB 12.1 on, two tables can each have a key of one name.
  const keyOf = ({ table, name }: { table: string; name: string }): string => `${table}\0${name}`;
  const rulesOf = groupBy(rules, keyOf);
  const wanted = groupsOf(parts, keyOf).filter(([{ table }]) => isWanted(table));
  const definitions = new Map<string, string>();
  const keys: TableKey[] = [];
  for (const own of wanted.sort(([a], [b]) => a.name.localeCompare(b.name, 'en'))) {
    const { table, name, schema, parent } = own[0];
    const [rule] = rulesOf(keyOf(own[0]));
    // MariaDB lists no rules for a login that may only SELECT.
    if (!rule && !definitions.has(table)) definitions.set(table, await definitionOf(session, table));
    keys.push({
      ...(rule ?? { name, table, ...actionsIn(definitions.get(table) ?? '', name) }),
      parent: { schema: schema ?? undefined, name: parent },
      columns: own.map(({ column }) => column),
      parentColumns: own.map(({ parentColumn }) => parentColumn),
    });
  }
  return keys;
}

/** MyISAM counts a key's later column within each group of rows, and so lists no position for the whole table. */
async function placeGroupedCounter(session: MySession, { name, columns, primaryKey, indexes }: Table): Promise<void> {
  const column = columns.find(({ counter }) => counter);
  const leading = [primaryKey?.columns[0], ...indexes.map((index) => index.columns[0]?.name)];
  if (!column || leading.includes(column.name)) return;
  const sql = `SELECT HIGH_PRIORITY CAST(max(${quoted(column.name)}) AS DECIMAL(65)) + 1 FROM ${quoted(name)}`;
  const [[next] = []] = await session.arrays(sql);
  if (typeof next === 'string' && BigInt(next) > 1n) column.counter = { next };
}

/** `isExact` says that the table's `verbatim` will carry all but its history. */
function remarksOn(
  { name, kind, options }: TableRow,
  columns: ColumnRow[],
  indexes: IndexRow[],
  isExact: boolean,
): Note[] {
  const note = (applies: unknown, heading: string): Note[] =>
    applies ? [listed('not-carried', heading, `"${name}"`, name)] : [];
  const history = note(kind === 'SYSTEM VERSIONED', 'The history of system-versioned tables is not carried');
  if (isExact) return history;
  return [
    ...history,
    ...note(
      options?.includes('partitioned'),
      'Partitioned tables arrive with all their rows, but without their partitions',
    ),
    ...columns
      .filter(({ extra }) => extra.includes('INVISIBLE'))
      .map((column) =>
        listed('not-carried', 'Invisible columns arrive as visible ones', partOf(name, column.name), name),
      ),
    ...[...new Set(indexes.filter(({ hidden }) => Number(hidden)).map((index) => index.name))].map((index) => ({
      ...listed('not-carried', 'Invisible indexes arrive as visible ones', partOf(name, index), name),
      weight: 'low' as const,
    })),
  ];
}

interface Describing {
  /** False for a login without a privilege on the whole database, which MariaDB lists no checks for. */
  seesChecks?: boolean;
  /** The tables are for a copy in the same vendor that takes objects too, so they get their `verbatim` and sequences. */
  isExact?: boolean;
  /** Triggers are given as objects, so no note names them. */
  givesTriggers?: boolean;
}

export async function describeTables(
  session: MySession,
  server: Server,
  rows: TableRow[],
  { seesChecks = true, isExact = false, givesTriggers = false }: Describing = {},
): Promise<{ tables: Table[]; notes: Note[] }> {
  if (rows.length === 0) return { tables: [], notes: [] };
  // With one name, the server opens only that table.
  const only = (column: string): string =>
    rows.length === 1 ? `AND ${column} = ${textLiteral(rows[0]?.name ?? '')}` : '';
  const byTable = async <Row extends { table: string }>(sql: string): Promise<(table: string) => Row[]> =>
    groupBy(await session.rows<Row>(sql), ({ table }) => table);

  const columnsOf = await byTable<ColumnRow>(`
    SELECT table_name AS \`table\`, column_name AS name, column_type AS native, is_nullable AS nullable, column_default AS \`default\`,
      extra AS extra, generation_expression AS expression, collation_name AS \`collation\`, column_comment AS comment,
      ${server.isMariaDb ? 'NULL' : 'srs_id'} AS srid, table_schema AS \`database\`
    FROM information_schema.columns WHERE table_schema = database() ${only('table_name')} ORDER BY ordinal_position`);
  const indexesOf = await byTable<IndexRow>(`
    SELECT table_name AS \`table\`, index_name AS name, non_unique AS many, column_name AS \`column\`, sub_part AS prefix,
      \`collation\` AS \`order\`, index_type AS type, ${server.isMariaDb ? 'NULL' : 'expression'} AS expression,
      ${server.isMariaDb ? "ignored = 'YES'" : "is_visible = 'NO'"} AS hidden
    FROM information_schema.statistics WHERE table_schema = database() ${only('table_name')} ORDER BY index_name, seq_in_index`);
  const checksOf = await byTable<{ table: string; name: string; clause: string; enforced: string }>(`
    SELECT table_name AS \`table\`, constraint_name AS name, check_clause AS clause, ${server.isMariaDb ? "'YES'" : 'enforced'} AS enforced
    FROM information_schema.check_constraints ${server.isMariaDb ? '' : 'JOIN information_schema.table_constraints USING (constraint_schema, constraint_name)'}
    WHERE constraint_schema = database() ${server.isMariaDb ? '' : "AND constraint_type = 'CHECK'"} ${only('table_name')}`);
  const triggersOf = await byTable<{ table: string; kind: string; name: string }>(`
    SELECT event_object_table AS \`table\`, 'Triggers' AS kind, trigger_name AS name
    FROM information_schema.triggers WHERE event_object_schema = database() ${only('event_object_table')}`);
  const names = new Set(rows.map(({ name }) => name));
  const keysOf = groupBy(await listForeignKeys(session, (name) => names.has(name)), ({ table }) => table);
  const hiddenChecks = new Map<string, Table['checks']>();
  for (const { name } of seesChecks ? [] : rows.filter((row) => isTable(row) && checksOf(row.name).length === 0))
    hiddenChecks.set(name, checksIn(await definitionOf(session, name)));

  const tables = rows.map((row): Table => {
    const table = bareTable(
      { name: row.name },
      columnsOf(row.name).map((column) => columnFrom(column, row, server, isExact)),
    );
    // A system-versioned table's keys end in the time until which a row is current.
    const keyed = columnsOf(row.name).filter(({ expression }) => expression !== 'ROW END');
    const parts = indexesOf(row.name).filter(
      ({ column }) => column === null || keyed.some(({ name }) => name === column),
    );
    for (const index of groupsOf(parts, ({ name }) => name).map((own) => indexFrom(own, table, server))) {
      if (index.name === 'PRIMARY')
        table.primaryKey = { columns: index.columns.map((column) => column.name), sql: index.sql };
      else table.indexes.push(index);
    }
    table.checks =
      hiddenChecks.get(row.name) ??
      checksOf(row.name).map(({ name, clause, enforced }) => ({
        name,
        sql: expressionOf(clause, server),
        unvalidated: enforced !== 'YES',
      }));
    for (const { sql } of table.checks) {
      // This is all that MariaDB keeps of a column declared as JSON.
      const column = table.columns.find(
        (each) => each.native === 'longtext' && sql === `json_valid(${quoted(each.name)})`,
      );
      if (column) column.type = { kind: 'json' };
    }
    return {
      ...table,
      foreignKeys: keysOf(row.name).map(({ table: _, ...key }) => key),
      optionsSql: row.collation ?? undefined,
      comment: (isTable(row) && row.comment) || undefined,
      estimatedRows: row.rows === null ? undefined : Number(row.rows),
    };
  });
  const notes = rows.flatMap((row) => [
    ...remarksOn(row, columnsOf(row.name), indexesOf(row.name), isExact),
    ...notCarried(givesTriggers ? [] : triggersOf(row.name), { name: row.name }),
  ]);
  const stored = tables.filter((_, at) => isTable(rows[at] as TableRow));
  if (isExact) notes.push(...(await addVerbatim(session, server, stored)));
  for (const table of tables) {
    await placeGroupedCounter(session, table);
    const expressions = columnsOf(table.name).flatMap(({ name, extra }) =>
      extra.includes('DEFAULT_GENERATED') ? name : [],
    );
    notes.push(...(await recoverLossy(session, server, table, expressions)));
  }
  return { tables, notes: gather(notes) };
}
