/** Firebird's system tables. Their names are CHAR columns, whose padding is no part of a name. */
import type { Column, ForeignKey, Index, Table, TableRef } from '../../../../src-shared/schema.ts';
import { familyOf } from '../../../engine/values/types.ts';
import { doubleQuoted, singleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy, groupsOf } from '../../kit/sql/group.ts';
import { parenthesised, textOf, tokenize, unquoted } from '../../kit/sql/lexer.ts';
import { bareTable, missingTable } from '../../kit/sql/reading.ts';
import { type Field, type RowOf, optional, records, required } from '../../kit/sql/records.ts';
import type { LiveKey } from '../../kit/sql/vendor.ts';
import { unlessKind } from '../../kit/unless-kind.ts';
import { syntax } from './dialect.ts';
import type { FbSession } from './session.ts';
import { logicalType, nativeOf } from './types.ts';

export const trimmed = <Value = string>(column: string): Field<Value> => `TRIM(TRAILING FROM ${column})`;

/** A condition that narrows a catalog query to some tables, if they are few. */
export function among(column: string, tables: TableRef[]): string {
  if (tables.length > 200) return `${column} NOT STARTING WITH 'RDB$'`;
  return `${column} IN (${["''", ...tables.map(({ name }) => singleQuoted(name))].join()})`;
}

const RELATION = {
  name: trimmed('RDB$RELATION_NAME'),
  /** 0 is a table, 1 a view, 2 an external file, and 4 and 5 are temporary tables. */
  type: required<number>('IIF(RDB$VIEW_BLR IS NULL, COALESCE(RDB$RELATION_TYPE, 0), 1)'),
  comment: optional('RDB$DESCRIPTION'),
};

export function listRelations(session: FbSession): Promise<RowOf<typeof RELATION>[]> {
  return records(session, RELATION, 'RDB$RELATIONS WHERE COALESCE(RDB$SYSTEM_FLAG, 0) = 0 ORDER BY RDB$RELATION_NAME');
}

const COLUMN = {
  table: trimmed('r.RDB$RELATION_NAME'),
  name: trimmed('r.RDB$FIELD_NAME'),
  code: required<number>('f.RDB$FIELD_TYPE'),
  subType: required<number>('COALESCE(f.RDB$FIELD_SUB_TYPE, 0)'),
  precision: required<number>('COALESCE(f.RDB$FIELD_PRECISION, 0)'),
  scale: required<number>('COALESCE(f.RDB$FIELD_SCALE, 0)'),
  characters: required<number>(
    'CAST(COALESCE(NULLIF(f.RDB$CHARACTER_LENGTH, 0), f.RDB$FIELD_LENGTH / s.RDB$BYTES_PER_CHARACTER) AS INT)',
  ),
  charset: trimmed('s.RDB$CHARACTER_SET_NAME'),
  collation: optional(trimmed('c.RDB$COLLATION_NAME')),
  notNull: required<number>('MAXVALUE(COALESCE(r.RDB$NULL_FLAG, 0), COALESCE(f.RDB$NULL_FLAG, 0))'),
  dimensions: optional<number>('f.RDB$DIMENSIONS'),
  defaultSource: optional('COALESCE(r.RDB$DEFAULT_SOURCE, f.RDB$DEFAULT_SOURCE)'),
  formula: optional('f.RDB$COMPUTED_SOURCE'),
  generator: optional(trimmed('r.RDB$GENERATOR_NAME')),
  comment: optional('r.RDB$DESCRIPTION'),
};

const columnsIn = (tables: TableRef[]): string => `
  RDB$RELATION_FIELDS r JOIN RDB$FIELDS f ON f.RDB$FIELD_NAME = r.RDB$FIELD_SOURCE
  LEFT JOIN RDB$CHARACTER_SETS s ON s.RDB$CHARACTER_SET_ID = COALESCE(f.RDB$CHARACTER_SET_ID, 0)
  LEFT JOIN RDB$COLLATIONS c ON c.RDB$CHARACTER_SET_ID = f.RDB$CHARACTER_SET_ID AND c.RDB$COLLATION_ID > 0
    AND c.RDB$COLLATION_ID = COALESCE(r.RDB$COLLATION_ID, f.RDB$COLLATION_ID)
  WHERE ${among('r.RDB$RELATION_NAME', tables)} ORDER BY r.RDB$FIELD_POSITION`;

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

const SEGMENT = {
  table: trimmed('i.RDB$RELATION_NAME'),
  index: trimmed('i.RDB$INDEX_NAME'),
  column: optional(trimmed('s.RDB$FIELD_NAME')),
  unique: required<number>('COALESCE(i.RDB$UNIQUE_FLAG, 0)'),
  descending: required<number>('COALESCE(i.RDB$INDEX_TYPE, 0)'),
  formula: optional('i.RDB$EXPRESSION_SOURCE'),
  constraint: optional(trimmed('c.RDB$CONSTRAINT_NAME')),
  kind: optional<'PRIMARY KEY' | 'UNIQUE' | 'FOREIGN KEY'>(trimmed('c.RDB$CONSTRAINT_TYPE')),
};

/** The columns of the indexes that are in use. */
const segmentsIn = (tables: TableRef[]): string => `
  RDB$INDICES i LEFT JOIN RDB$INDEX_SEGMENTS s ON s.RDB$INDEX_NAME = i.RDB$INDEX_NAME
  LEFT JOIN RDB$RELATION_CONSTRAINTS c ON c.RDB$INDEX_NAME = i.RDB$INDEX_NAME
  WHERE ${among('i.RDB$RELATION_NAME', tables)} AND COALESCE(i.RDB$INDEX_INACTIVE, 0) <> 1
  ORDER BY i.RDB$INDEX_ID, s.RDB$FIELD_POSITION`;

export async function listForeignKeys(session: FbSession): Promise<LiveKey[]> {
  // A key that names no action has RESTRICT here, which Firebird's SQL lacks and which means NO ACTION.
  const action = (column: string): Field<ForeignKey['onDelete']> =>
    `REPLACE(${trimmed(column)}, 'RESTRICT', 'NO ACTION')`;
  const rows = await records(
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

function addKeys(table: Table, segments: RowOf<typeof SEGMENT>[]): void {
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
  const columnsOf = groupBy(await records(session, COLUMN, columnsIn(refs)), ({ table }) => table);
  const segmentsOf = groupBy(await records(session, SEGMENT, segmentsIn(refs)), ({ table }) => table);
  const checks = await records(
    session,
    {
      table: trimmed('c.RDB$RELATION_NAME'),
      name: trimmed('c.RDB$CONSTRAINT_NAME'),
      sql: optional('t.RDB$TRIGGER_SOURCE'),
    },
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
    table.checks = checksOf(ref.name).flatMap(({ name, sql }) =>
      sql ? { name, sql: textOf(parenthesised(tokenize(sql, syntax)).inside) } : [],
    );
    tables.push(table);
  }
  return { tables, storedDigits };
}
