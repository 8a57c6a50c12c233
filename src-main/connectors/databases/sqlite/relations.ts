import type { Database } from 'better-sqlite3';
import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type ForeignKey, type Table, verbatimSql } from '../../../../src-shared/schema.ts';
import { listed } from '../../../engine/notes.ts';
import type { BoundValue, SnapshotRequest } from '../../../engine/source.ts';
import { doubleQuoted } from '../../kit/sql/dialect.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { filled, template } from '../../kit/sql/guard.ts';
import { type Relation, missingTable, notCarried, resultTable } from '../../kit/sql/reading.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { dropForeignFunctions, needsCollation, plainTwin } from './application.ts';
import { Catalog, type SchemaRow } from './catalog.ts';
import { syntax } from './dialect.ts';
import { exposeRowid } from './rowids.ts';
import { verbatimOf } from './verbatim.ts';
import { isVirtual } from './virtual.ts';

function bound({ type, value }: BoundValue): string | number | bigint | null {
  if (type === 'text') return value;
  if (value === '') return null;
  return type === 'date' ? value : /^[+-]?\d{1,18}$/.test(value) ? BigInt(value) : Number(value);
}

export function isReadable({ kind, name }: SchemaRow): boolean {
  return ['table', 'view', 'virtual'].includes(kind) && !isBookkeeping(name);
}

/** Rows are counted up to this many, and estimated beyond. */
export const MANY_ROWS = 10_000;

/** An estimate that reads few rows. `from` is the table in SQL. */
export function estimateRows(db: Database, { kind, sql }: SchemaRow, from: string): number | undefined {
  if (kind !== 'table') return undefined;
  const scalar = (select: string): number => db.prepare<[], number>(select).pluck().get() ?? 0;
  const few = scalar(`SELECT count(*) FROM (SELECT 1 FROM ${from} LIMIT ${MANY_ROWS})`);
  if (few < MANY_ROWS || /^CREATE VIRTUAL|without\s+rowid/i.test(sql ?? '')) return few;
  const span = scalar(`SELECT (SELECT max(_rowid_) FROM ${from}) - (SELECT min(_rowid_) FROM ${from}) + 1`);
  // An index may have a collation that SQLite lacks.
  return span < 1e8 ? span : scalar(`SELECT count(*) FROM ${from} NOT INDEXED`);
}

/** Runs a SELECT once, into a temporary table whose untyped columns change no value. */
function keep(db: Database, table: Table, select: string): Relation {
  const from = `temp.${doubleQuoted(`_dataportal_${table.name}`)}`;
  db.exec(`CREATE TABLE ${from} (${table.columns.map(({ name }) => doubleQuoted(name)).join(', ')})`);
  const { changes } = db.prepare(`INSERT INTO ${from} ${select}`).run();
  return { table: { ...table, estimatedRows: changes }, from };
}

function queryRelation(db: Database, name: string, select: string): Relation {
  db.prepare(`SELECT * FROM (${select})`);
  const fields = db.prepare(select.replace(/^\(/, 'SELECT * FROM (')).columns();
  const columns = fields.map(({ name: column, type }): Column => ({
    name: column,
    native: type ?? '',
    type: { kind: 'text' },
    nullable: true,
    anyBytes: true,
  }));
  return keep(db, resultTable(name, columns), `SELECT * FROM (${select})`);
}

/** The foreign keys that may refer to a rowid, by their parent's name. */
function keysToRowids(catalog: Catalog): (parent: string) => ForeignKey[] {
  const children = catalog.rows.filter(
    ({ kind, sql }) => kind === 'table' && /references[^]*(row|o)id/i.test(sql ?? ''),
  );
  const keys = children.flatMap(({ name }) => catalog.foreignKeys(name));
  return groupBy(keys, ({ parent }) => parent.name);
}

/** A request's tables and queries, with their declared types. `db` must be in the snapshot's transaction. */
export function relationsOf(db: Database, request: SnapshotRequest): { relations: Relation[]; notes: Note[] } {
  const catalog = new Catalog(db);
  const values: ReturnType<typeof bound>[] = [];
  // Parameters reach a user's SQL through a function, so that every statement around it can use them.
  db.function('dp_parameter', { deterministic: true, directOnly: true }, (at: number) => values[at]);
  const userSql = (sql: string, what: 'query' | 'filter'): string =>
    filled(template(sql, syntax, what, request.values), (value) => `dp_parameter(${values.push(bound(value)) - 1})`);

  const keysTo = keysToRowids(catalog);
  const notes: Note[] = [];
  const tables = request.tables.map((ref): Relation => {
    const row = ref.schema === undefined && catalog.find(ref.name);
    if (!row || !isReadable(row)) throw missingTable(ref);
    const from = needsCollation(db, row) ? `${plainTwin(row)} AS ${doubleQuoted(row.name)}` : catalog.rowsOf(row);
    const table: Table = { ...catalog.describe(row), estimatedRows: estimateRows(db, row, from) };
    const omissions = [...catalog.omissions(table.name), ...dropForeignFunctions(db, table)];
    if (request.objects && request.dialect === 'sqlite') table.verbatim = verbatimOf(catalog, table, omissions);
    const triggers = catalog
      .partsOf(table.name.toLowerCase())
      .flatMap(({ kind, name }) => (kind === 'trigger' && request.objects !== 'all' ? { kind: 'Triggers', name } : []));
    notes.push(...notCarried([...triggers, ...(verbatimSql(table, 'table') ? [] : omissions)], table));
    if (request.dialect !== 'sqlite') {
      notes.push(...exposeRowid(db, table, keysTo(table.name)));
      const heading = 'Full-text and R-tree tables arrive as plain tables, without their indexes';
      if (isVirtual(table)) notes.push(listed('not-carried', heading, `"${table.name}"`, table.name));
    }
    const filter = ref.filter && userSql(ref.filter, 'filter');
    // A view may give other rows each time that it is read.
    if (row.kind === 'view') return keep(db, table, `SELECT * FROM ${from}${filter ? ` WHERE (${filter})` : ''}`);
    if (filter) db.prepare(`SELECT 1 FROM ${from} WHERE (${filter})`);
    return { table, from, filter };
  });
  const queries = (request.queries ?? []).map(({ name, sql }) => queryRelation(db, name, userSql(sql, 'query')));
  return { relations: [...tables, ...queries], notes };
}
