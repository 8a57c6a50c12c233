import type { Note } from '../../../../src-shared/report.ts';
import {
  type Column,
  type ForeignKey,
  type Table,
  type TableRef,
  tableLabel,
  tableRef,
} from '../../../../src-shared/schema.ts';
import { gather, listed, partOf } from '../../../engine/notes.ts';
import type { ObjectScope } from '../../../engine/objects/contract.ts';
import { groupBy } from '../../kit/sql/group.ts';
import { tokenize } from '../../kit/sql/lexer.ts';
import { bareTable, notCarried } from '../../kit/sql/reading.ts';
import type { Query } from '../../kit/sql/records.ts';
import * as queries from './catalog-queries.ts';
import { type Counter, readCounters } from './counters.ts';
import { portableDefault } from './defaults.ts';
import { syntax, textLiteral } from './dialect.ts';
import { withLayouts } from './layouts.ts';
import type { PgSession } from './session.ts';
import { inEncoding } from './types.ts';
import { NEW_FLAGS, NEW_LETTERS, asNotCarried, usesOfFlags } from './unknown-features.ts';
import { type Need, UserTypes } from './user-types.ts';
import { TEMPORAL } from './versions.ts';

const actions: Record<string, ForeignKey['onDelete']> = {
  r: 'RESTRICT',
  c: 'CASCADE',
  n: 'SET NULL',
  d: 'SET DEFAULT',
};

/** What another vendor is offered as objects, and so needs no note here. */
const CODE = ['Triggers', 'Rules', 'Row security policies'];

const ROUTINES = ['pg_proc', 'pg_operator', 'pg_ts_config'];

/** What an index's definition says beyond its columns. */
function extrasOf(sql: string): string[] {
  const words = tokenize(sql, syntax).flatMap(({ kind, text }) => (kind === 'word' ? [text] : []));
  return ['DEFERRABLE', 'NULLS NOT DISTINCT', 'INCLUDE', TEMPORAL].filter((extra) => words.join(' ').includes(extra));
}

export function refOf({ schema, name }: { schema: string; name: string }, defaultSchema: string): TableRef {
  return tableRef({ schema: schema === defaultSchema ? undefined : schema, name });
}

function addCounter(column: Column, { row, next }: Counter, identity: string): Need[] {
  const isCounter = identity !== '' || column.defaultSql === `nextval(${textLiteral(row.reference)}::regclass)`;
  if (isCounter) column.counter = { next, step: Number(row.step) };
  if (!isCounter || !row.owned)
    return [{ kind: 'sequence', schema: row.schema, name: row.name, sql: `${row.options} START ${next}` }];
  const kind = { a: 'ALWAYS', d: 'BY DEFAULT' }[identity] ?? 'SERIAL';
  // An identity's sequence takes the type of its column.
  const type = kind === 'SERIAL' && row.type !== 'bigint' ? ` AS ${row.type}` : '';
  Object.assign(column, {
    counterSql: `${kind} ${row.options} START ${row.start}${type}${row.cache === '1' ? '' : ` CACHE ${row.cache}`}`,
    sequence: { name: row.name, isUsed: row.last !== null },
    default: undefined,
    defaultSql: undefined,
  });
  return [];
}

type ByTable<Row> = (oid: number) => Row[];

interface CatalogRows {
  settings: queries.SettingsRow;
  sequences: queries.SequenceRow[];
  columnsOf: ByTable<queries.ColumnRow>;
  indexesOf: ByTable<queries.IndexRow>;
  constraintsOf: ByTable<queries.ConstraintRow>;
  usesOf: ByTable<queries.UseRow>;
  attachedTo: ByTable<queries.AttachedRow>;
  layouts: queries.LayoutRow[];
}

async function readCatalog(session: PgSession, oids: number[]): Promise<CatalogRows> {
  const of = <Row>(sql: Query<Row>): Query<Row> => queries.withIds(sql, oids);
  const byTable = <Row extends { table: number }>(rows: Row[]): ByTable<Row> => groupBy(rows, ({ table }) => table);
  const [[settings], sequences, columns, indexes, constraints, uses, attached, layouts, newLetters, newFlags] =
    await session.rowSets(
      queries.SETTINGS,
      of(queries.SEQUENCES),
      of(queries.COLUMNS),
      of(queries.INDEXES),
      of(queries.CONSTRAINTS),
      of(queries.USES),
      of(queries.ATTACHED),
      of(queries.LAYOUTS),
      of(NEW_LETTERS),
      NEW_FLAGS,
    );
  const unknown = [...newLetters, ...(await usesOfFlags(session, newFlags, oids))];
  const isKnown = ({ table, name }: { table: number; name: string }): boolean =>
    !unknown.some((row) => row.kind === 'key' && row.table === table && row.name === name);
  return {
    settings: settings as queries.SettingsRow,
    sequences,
    layouts,
    columnsOf: byTable(columns),
    indexesOf: byTable(indexes.filter(isKnown)),
    constraintsOf: byTable(constraints.filter(isKnown)),
    usesOf: byTable(uses),
    attachedTo: byTable([...attached, ...unknown.map(asNotCarried)]),
  };
}

/** For tables that are copied with objects. */
export interface WithObjects {
  scope: ObjectScope;
  /** They then keep what uses routines, and their partitions and parents. */
  isOwnVendor: boolean;
  /** All of the database's. */
  relations: queries.RelationRow[];
}

/** Describes tables. The session must have only pg_catalog on its search path, so that SQL comes with full names. */
export async function describeTables(
  session: PgSession,
  chosen: queries.RelationRow[],
  defaultSchema: string,
  withObjects?: WithObjects,
): Promise<{ tables: Table[]; notes: Note[] }> {
  if (chosen.length === 0) return { tables: [], notes: [] };
  const objects = withObjects?.isOwnVendor ? withObjects : undefined;
  const chosenOids = new Set(chosen.map(({ oid }) => oid));
  const partitions = objects?.relations.filter(({ root }) => chosenOids.has(root ?? 0)) ?? [];
  const relations = [...chosen, ...partitions];
  const oids = relations.map(({ oid }) => oid);
  const catalog = await readCatalog(session, oids);
  const { settings, sequences, columnsOf, indexesOf, constraintsOf, usesOf, attachedTo } = catalog;
  const countersOf = groupBy(await readCounters(session, sequences, columnsOf), ({ row }) => row.table);
  const types = await UserTypes.read(
    session,
    oids.flatMap((oid) => usesOf(oid).map((use) => use.oid)),
  );

  const notes: Note[] = [];
  const tables = relations.map((relation): Table => {
    const { oid, comment, options, rows } = relation;
    const table = bareTable(refOf(relation, defaultSchema));
    const label = tableLabel(table);
    const uses = usesOf(oid);
    const needs: Need[] = [
      ...uses.flatMap(({ extension, schema }) =>
        extension && schema ? [{ kind: 'extension', schema, name: extension, sql: '' }] : [],
      ),
      ...types.needs(uses.map((use) => use.oid)),
    ];

    table.columns = columnsOf(oid).map((row) => {
      const { name, native, nullable, expression } = row;
      const lost = (heading: string, kind: Note['kind'] = 'not-carried'): number =>
        notes.push(listed(kind, heading, partOf(label, name), label));
      const column: Column = { name, native, nullable, ...types.meaning(row.type, native, settings.moneyDigits) };
      if (objects && chosenOids.has(row.rowsOf ?? 0)) column.native = native;
      Object.assign(column, { collationSql: row.collation ?? undefined, comment: row.comment ?? undefined });
      if (row.notNull !== null) column.notNull = { name: row.notNull, unvalidated: nullable };
      column.type = inEncoding(column.type, settings.encoding);
      // A view's outer join gives NULL whatever the domain says.
      if ('rpx'.includes(relation.kind)) column.inherited = types.inherited(row.type, column);
      if (!objects && types.isIncomplete(row.type))
        lost('Domains arrive without their defaults and checks that call routines or are NOT VALID');

      const callsRoutine =
        !objects && uses.some((use) => use.column === row.number && ROUTINES.includes(use.catalog) && !use.extension);
      if (column.native !== native)
        lost(
          "Columns of a table's row type, or that point at an object, are read as text, without their defaults",
          'type-changed',
        );
      else if (callsRoutine) lost("Defaults and formulas that call the database's own routines are not carried");
      else if (expression !== null && ['s', 'v'].includes(row.generated))
        Object.assign(column, { generatedSql: expression }, row.generated === 'v' && { virtual: true });
      else if (expression !== null && !row.generated)
        Object.assign(column, { default: portableDefault(expression, column), defaultSql: expression });
      for (const counter of countersOf(oid).filter((each) => each.row.column === row.number)) {
        needs.push(...addCounter(column, counter, row.identity));
        if (counter.row.last === null && !counter.row.readable)
          lost("Counters whose sequences this login may not read go on from their columns' values", 'caution');
      }
      return column;
    });

    for (const { name, primary, unique, constraint, plain, columns, descending, sql } of indexesOf(oid)) {
      const parts = plain ? columns.map((column, at) => ({ name: column, descending: descending[at] })) : [];
      if (primary) table.primaryKey = { name, columns, sql, extras: extrasOf(sql) };
      else table.indexes.push({ name, unique, constraint, columns: parts, sql, extras: extrasOf(sql) });
    }
    for (const row of constraintsOf(oid)) {
      const { name, expression, columns, parentColumns, matchFull } = row;
      // The catalog also calls a constraint that is not enforced not valid.
      const validity = row.enforced === false ? { unenforced: true } : { unvalidated: !row.valid };
      if (expression !== null)
        table.checks.push({ name, sql: expression, ...validity, ...(objects && row.noInherit && { noInherit: true }) });
      else {
        table.foreignKeys.push({
          name,
          columns,
          parentColumns,
          matchFull,
          deferrable: row.deferrable ?? undefined,
          ...validity,
          period: row.period || undefined,
          parent: refOf({ schema: row.parentSchema, name: row.parentName }, defaultSchema),
          onDelete: actions[row.onDelete] ?? 'NO ACTION',
          onDeleteColumns: row.onDeleteColumns.length > 0 ? row.onDeleteColumns : undefined,
          onUpdate: actions[row.onUpdate] ?? 'NO ACTION',
        });
      }
    }
    const isLeft = ({ kind, carriedWith }: queries.AttachedRow): boolean =>
      objects
        ? carriedWith !== 'needed' && carriedWith !== objects.scope
        : withObjects?.scope !== 'all' || !CODE.includes(kind);
    notes.push(...notCarried(attachedTo(oid).filter(isLeft), table));
    return {
      ...table,
      needs,
      ...(relation.hidesRows && { hidesRows: true }),
      comment: comment ?? undefined,
      optionsSql: options ?? undefined,
      estimatedRows: Math.round(rows),
    };
  });
  const described = relations.map(({ oid }, at) => ({ oid, table: tables[at] as Table }));
  const byOid = new Map(objects?.relations.map((row) => [row.oid, refOf(row, defaultSchema)]));
  const rows = { ...catalog, refOf: (oid: number): TableRef => byOid.get(oid) as TableRef };
  return { tables: objects ? withLayouts(described, chosen.length, rows) : tables, notes: gather(notes) };
}
