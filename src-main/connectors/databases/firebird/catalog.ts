/** Firebird's system tables. Their names are CHAR columns, whose padding is no part of a name. */
import type { Column, ForeignKey, Index, Table, TableRef } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { doubleQuoted, singleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { parenthesised, textOf, tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { bareTable, missingTable } from '../../kit/sql/reading.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { syntax } from './dialect.ts';
import type { FbSession } from './session.ts';
import { type FieldType, logicalType, nativeOf } from './types.ts';

export const trimmed = (column: string): string => `TRIM(TRAILING FROM ${column})`;

/** Gives rows as objects. `fields` has the SQL for each of their properties. */
export async function records<Row>(
  session: FbSession,
  fields: Record<keyof Row, string>,
  rest: string,
): Promise<Row[]> {
  const rows = await session.rows(`SELECT ${Object.values(fields).join(', ')} FROM ${rest}`);
  return rows.map(
    (row) => Object.fromEntries(Object.keys(fields).map((name, at) => [name, row[at] ?? undefined])) as Row,
  );
}

/** A condition that narrows a catalog query to some tables, if they are few. */
export function among(column: string, tables: TableRef[]): string {
  if (tables.length > 200) return `${column} NOT STARTING WITH 'RDB$'`;
  return `${column} IN (${["''", ...tables.map(({ name }) => singleQuoted(name))].join()})`;
}

export interface RelationRow {
  name: string;
  /** 0 is a table, 1 a view, 2 an external file, and 4 and 5 are temporary tables. */
  type: number;
  comment?: string;
}

export function listRelations(session: FbSession): Promise<RelationRow[]> {
  const type = 'IIF(RDB$VIEW_BLR IS NULL, COALESCE(RDB$RELATION_TYPE, 0), 1)';
  const fields = { name: trimmed('RDB$RELATION_NAME'), type, comment: 'RDB$DESCRIPTION' };
  return records<RelationRow>(
    session,
    fields,
    'RDB$RELATIONS WHERE COALESCE(RDB$SYSTEM_FLAG, 0) = 0 ORDER BY RDB$RELATION_NAME',
  );
}

interface ColumnRow extends FieldType {
  table: string;
  name: string;
  notNull: number;
  dimensions?: number;
  collation?: string;
  defaultSource?: string;
  formula?: string;
  generator?: string;
  comment?: string;
}

function listColumns(session: FbSession, tables: TableRef[]): Promise<ColumnRow[]> {
  return records<ColumnRow>(
    session,
    {
      table: trimmed('r.RDB$RELATION_NAME'),
      name: trimmed('r.RDB$FIELD_NAME'),
      code: 'f.RDB$FIELD_TYPE',
      subType: 'COALESCE(f.RDB$FIELD_SUB_TYPE, 0)',
      precision: 'COALESCE(f.RDB$FIELD_PRECISION, 0)',
      scale: 'COALESCE(f.RDB$FIELD_SCALE, 0)',
      characters:
        'CAST(COALESCE(NULLIF(f.RDB$CHARACTER_LENGTH, 0), f.RDB$FIELD_LENGTH / s.RDB$BYTES_PER_CHARACTER) AS INT)',
      charset: trimmed('s.RDB$CHARACTER_SET_NAME'),
      collation: trimmed('c.RDB$COLLATION_NAME'),
      notNull: 'MAXVALUE(COALESCE(r.RDB$NULL_FLAG, 0), COALESCE(f.RDB$NULL_FLAG, 0))',
      dimensions: 'f.RDB$DIMENSIONS',
      defaultSource: 'COALESCE(r.RDB$DEFAULT_SOURCE, f.RDB$DEFAULT_SOURCE)',
      formula: 'f.RDB$COMPUTED_SOURCE',
      generator: trimmed('r.RDB$GENERATOR_NAME'),
      comment: 'r.RDB$DESCRIPTION',
    },
    `RDB$RELATION_FIELDS r JOIN RDB$FIELDS f ON f.RDB$FIELD_NAME = r.RDB$FIELD_SOURCE
      LEFT JOIN RDB$CHARACTER_SETS s ON s.RDB$CHARACTER_SET_ID = COALESCE(f.RDB$CHARACTER_SET_ID, 0)
      LEFT JOIN RDB$COLLATIONS c ON c.RDB$CHARACTER_SET_ID = f.RDB$CHARACTER_SET_ID AND c.RDB$COLLATION_ID > 0
        AND c.RDB$COLLATION_ID = COALESCE(r.RDB$COLLATION_ID, f.RDB$COLLATION_ID)
      WHERE ${among('r.RDB$RELATION_NAME', tables)} ORDER BY r.RDB$FIELD_POSITION`,
  );
}

function defaultOf(source: string, { type }: Pick<Column, 'type'>): Pick<Column, 'default' | 'defaultSql'> {
  const tokens = tokenize(source, syntax).filter(({ kind }) => kind !== 'comment');
  const defaultSql = textOf(tokens).replace(/^DEFAULT\s*/i, '');
  const isTime = ['moment', 'time'].includes(familyOf(type));
  if (/^NULL$/i.test(defaultSql)) return {};
  if (isTime && /^((CURRENT_|LOCAL)(DATE|TIME|TIMESTAMP)( ?\(\d\))?|'(NOW|TODAY)')$/i.test(defaultSql))
    return { default: { kind: 'now' }, defaultSql };
  const [, hex, text, number, truth] =
    /^(?:x'([\da-f]*)'|(?:_\w+ ?|DATE ?|TIME(?:STAMP)? ?)?('(?:[^']|'')*')|([+-]?[\d.]+(?:e[+-]?\d+)?)|(TRUE|FALSE))$/i.exec(
      defaultSql,
    ) ?? [];
  let value = text === undefined ? (number ?? truth) : unquoted({ kind: 'string', text });
  if (type.kind === 'boolean') value = value?.charAt(0).toLowerCase();
  if (type.kind === 'binary' && (hex ?? value) !== undefined)
    value = `\\x${hex?.toLowerCase() ?? Buffer.from(value ?? '').toString('hex')}`;
  return { default: value === undefined ? { kind: 'expression' } : { kind: 'value', value }, defaultSql };
}

/** Where a counter stands. A login that may not look at its generator goes by the rows. */
export async function counterOf(
  session: FbSession,
  table: string,
  column: string,
  generator: string,
): Promise<Column['counter']> {
  const next = async (last: string, from: string): Promise<string> =>
    String((await session.rows(`SELECT CAST(${last} AS BIGINT) + 1 FROM ${from}`))[0]?.[0]);
  const drawn = await unlessKind(next(`GEN_ID(${doubleQuoted(generator)}, 0)`, 'RDB$DATABASE'), 'privilege');
  return { next: drawn ?? (await next(`COALESCE(max(${doubleQuoted(column)}), 0)`, doubleQuoted(table))) };
}

interface SegmentRow {
  table: string;
  index: string;
  column?: string;
  unique: number;
  descending: number;
  formula?: string;
  constraint?: string;
  kind?: 'PRIMARY KEY' | 'UNIQUE' | 'FOREIGN KEY';
}

/** The columns of the indexes that are in use. */
function listSegments(session: FbSession, tables: TableRef[]): Promise<SegmentRow[]> {
  return records<SegmentRow>(
    session,
    {
      table: trimmed('i.RDB$RELATION_NAME'),
      index: trimmed('i.RDB$INDEX_NAME'),
      column: trimmed('s.RDB$FIELD_NAME'),
      unique: 'COALESCE(i.RDB$UNIQUE_FLAG, 0)',
      descending: 'COALESCE(i.RDB$INDEX_TYPE, 0)',
      formula: 'i.RDB$EXPRESSION_SOURCE',
      constraint: trimmed('c.RDB$CONSTRAINT_NAME'),
      kind: trimmed('c.RDB$CONSTRAINT_TYPE'),
    },
    `RDB$INDICES i LEFT JOIN RDB$INDEX_SEGMENTS s ON s.RDB$INDEX_NAME = i.RDB$INDEX_NAME
      LEFT JOIN RDB$RELATION_CONSTRAINTS c ON c.RDB$INDEX_NAME = i.RDB$INDEX_NAME
      WHERE ${among('i.RDB$RELATION_NAME', tables)} AND COALESCE(i.RDB$INDEX_INACTIVE, 0) <> 1
      ORDER BY i.RDB$INDEX_ID, s.RDB$FIELD_POSITION`,
  );
}

export async function listForeignKeys(session: FbSession): Promise<LiveKey[]> {
  type Row = Record<'table' | 'name' | 'parent' | 'column' | 'parentColumn', string> &
    Pick<ForeignKey, 'onDelete' | 'onUpdate'>;
  // A key that names no action has RESTRICT here, which Firebird's SQL lacks and which means NO ACTION.
  const action = (column: string): string => `REPLACE(${trimmed(column)}, 'RESTRICT', 'NO ACTION')`;
  const rows = await records<Row>(
    session,
    {
      table: trimmed('c.RDB$RELATION_NAME'),
      name: trimmed('c.RDB$CONSTRAINT_NAME'),
      parent: trimmed('p.RDB$RELATION_NAME'),
      column: trimmed('cs.RDB$FIELD_NAME'),
      parentColumn: trimmed('ps.RDB$FIELD_NAME'),
      onDelete: action('r.RDB$DELETE_RULE'),
      onUpdate: action('r.RDB$UPDATE_RULE'),
    },
    `RDB$REF_CONSTRAINTS r JOIN RDB$RELATION_CONSTRAINTS c ON c.RDB$CONSTRAINT_NAME = r.RDB$CONSTRAINT_NAME
      JOIN RDB$RELATION_CONSTRAINTS p ON p.RDB$CONSTRAINT_NAME = r.RDB$CONST_NAME_UQ
      JOIN RDB$INDEX_SEGMENTS cs ON cs.RDB$INDEX_NAME = c.RDB$INDEX_NAME
      JOIN RDB$INDEX_SEGMENTS ps ON ps.RDB$INDEX_NAME = p.RDB$INDEX_NAME AND ps.RDB$FIELD_POSITION = cs.RDB$FIELD_POSITION
      ORDER BY c.RDB$CONSTRAINT_NAME, cs.RDB$FIELD_POSITION`,
  );
  return groupsOf(rows, ({ name }) => name).map((parts) => {
    const { table, name, parent, onDelete, onUpdate } = parts[0];
    const [columns, parentColumns] = [parts.map((part) => part.column), parts.map((part) => part.parentColumn)];
    return { table: { name: table }, name, parent: { name: parent }, onDelete, onUpdate, columns, parentColumns };
  });
}

function addKeys(table: Table, segments: SegmentRow[]): void {
  for (const parts of groupsOf(segments, ({ index }) => index).filter(([{ kind }]) => kind !== 'FOREIGN KEY')) {
    const { index, constraint, kind, formula, ...row } = parts[0];
    const names = parts.flatMap(({ column }) => column ?? []);
    const descending = row.descending === 1 || undefined;
    const key: Index = {
      name: constraint ?? index,
      unique: row.unique === 1,
      columns: names.map((name) => ({ name, descending })),
      constraint: kind === 'UNIQUE',
      sql: formula && `${descending ? 'DESCENDING ' : ''}COMPUTED BY ${formula}`,
    };
    if (kind === 'PRIMARY KEY') table.primaryKey = { name: key.name, columns: names };
    else table.indexes.push(key);
  }
}

/** Without foreign keys. `storedDigits` has the most digits that each decimal column really holds. */
export async function describeTables(
  session: FbSession,
  refs: TableRef[],
): Promise<{ tables: Table[]; storedDigits: Map<Column, number> }> {
  const storedDigits = new Map<Column, number>();
  if (refs.length === 0) return { tables: [], storedDigits };
  const relations = new Map((await listRelations(session)).map((row) => [row.name, row]));
  const columnsOf = groupBy(await listColumns(session, refs), ({ table }) => table);
  const segmentsOf = groupBy(await listSegments(session, refs), ({ table }) => table);
  const checks = await records<{ table: string; name: string; source?: string }>(
    session,
    { table: trimmed('c.RDB$RELATION_NAME'), name: trimmed('c.RDB$CONSTRAINT_NAME'), source: 't.RDB$TRIGGER_SOURCE' },
    `RDB$RELATION_CONSTRAINTS c JOIN RDB$CHECK_CONSTRAINTS k ON k.RDB$CONSTRAINT_NAME = c.RDB$CONSTRAINT_NAME
      JOIN RDB$TRIGGERS t ON t.RDB$TRIGGER_NAME = k.RDB$TRIGGER_NAME AND t.RDB$TRIGGER_TYPE = 1
      WHERE c.RDB$CONSTRAINT_TYPE = 'CHECK' AND ${among('c.RDB$RELATION_NAME', refs)}`,
  );
  const checksOf = groupBy(checks, ({ table }) => table);

  const tables: Table[] = [];
  for (const ref of refs) {
    const relation = relations.get(ref.name);
    if (!relation) throw missingTable(ref);
    const table = { ...bareTable({ name: ref.name }), comment: relation.comment };
    for (const row of columnsOf(ref.name)) {
      const { native: element, storedDigits: digits } = nativeOf(row);
      const native = row.dimensions ? `${element}[]` : element;
      const type = logicalType(native) ?? { kind: 'text' };
      const column: Column = { name: row.name, type, native, nullable: !row.notNull || relation.type === 1 };
      Object.assign(column, { collationSql: row.collation, comment: row.comment });
      if (relation.type !== 1) {
        Object.assign(column, row.defaultSource && defaultOf(row.defaultSource, column), { generatedSql: row.formula });
        if (row.generator) column.counter = await counterOf(session, ref.name, row.name, row.generator);
      }
      if (digits && !row.dimensions) storedDigits.set(column, digits);
      table.columns.push(column);
    }
    addKeys(table, segmentsOf(ref.name));
    table.checks = checksOf(ref.name).flatMap(({ name, source }) =>
      source ? { name, sql: textOf(parenthesised(tokenize(source, syntax)).inside) } : [],
    );
    tables.push(table);
  }
  return { tables, storedDigits };
}
