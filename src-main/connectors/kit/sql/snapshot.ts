import type { Note } from '../../../../src-shared/report.ts';
import { type Column, type Table, type TableRef, tableRef } from '../../../../src-shared/schema.ts';
import type { Batch, BoundValue, ReadRequest, Slice, Snapshot, SnapshotRequest } from '../../../engine/source.ts';
import type { Dialect } from './dialect.ts';
import { filled, template } from './guard.ts';
import { type Relation, readSql, relationFinder, sliceOf, summarizeOnServer } from './reading.ts';

/** What a source does within the one transaction that its snapshot is. */
export interface Reader {
  dialect: Dialect;
  streams: number;
  /** SQL with one parameter, which is bound to the value as text. `at` is its position among the values. */
  placeholder(value: BoundValue, at: number): string;
  /** A user's query as a table, and the SQL that stands for its rows. */
  describeQuery(name: string, sql: string, values: BoundValue[]): Promise<Relation>;
  /** Refuses a table's filter before anything is read. `rest` is `FROM … WHERE …`. */
  tryFilter?(rest: string, values: BoundValue[]): Promise<unknown>;
  /** For a vendor that can read tables in slices. A table with a filter is read whole. */
  slices?: { fit(table: Table): boolean; conditionOf(table: Table, slice: Slice): Promise<string> };
  /** `rest` is `FROM … WHERE …`. */
  read(table: Table, columns: Column[], rest: string, values: BoundValue[], limit?: number): AsyncIterable<Batch>;
  /** `rowsOf` gives a request's `FROM … WHERE …`, and `valuesOf` what the placeholders of a table's filter are bound to. */
  translation?(
    rowsOf: (read: ReadRequest) => string,
    valuesOf: (table: TableRef) => BoundValue[],
  ): Snapshot['translation'];
}

/** A snapshot of the requested tables, which are already described, and of the request's queries. */
export async function snapshotOf(
  reader: Reader,
  request: SnapshotRequest,
  { tables, notes }: { tables: Table[]; notes: Note[] },
): Promise<Snapshot> {
  const { dialect, slices } = reader;
  const bound = (sql: string, what: 'query' | 'filter'): { sql: string; values: BoundValue[] } => {
    const parts = template(sql, dialect.syntax, what, request.values);
    return { sql: filled(parts, (value, at) => reader.placeholder(value, at)), values: parts.values };
  };
  const relations = tables.map((table, at): Relation & { values: BoundValue[] } => {
    const text = request.tables[at]?.filter;
    const filter = text ? bound(text, 'filter') : undefined;
    return { table, from: dialect.table(table), filter: filter?.sql, values: filter?.values ?? [] };
  });
  for (const { from, filter, values } of relations)
    if (filter) await reader.tryFilter?.(`FROM ${from} WHERE (${filter})`, values);
  for (const query of request.queries ?? []) {
    const { sql, values } = bound(query.sql, 'query');
    relations.push({ ...(await reader.describeQuery(query.name, sql, values)), values });
  }
  const relationOf = relationFinder(relations);
  return {
    tables: relations.map(({ table }) => table),
    notes,
    streams: reader.streams,
    translation: reader.translation?.(
      (read) => readSql(dialect, relationOf(read.table), read).rest,
      (table) => relationOf(table).values,
    ),
    sliceable: tables.filter((table, at) => !request.tables[at]?.filter && slices?.fit(table)).map(tableRef),
    summarize:
      dialect.rowHash &&
      ((read) => {
        const relation = relationOf(read.table);
        return summarizeOnServer(dialect, relation, read, (columns, rest) =>
          reader.read(relation.table, columns, rest, relation.values),
        );
      }),
    async *read(read) {
      const whole = relationOf(read.table);
      const relation = slices ? await sliceOf(whole, read, (slice) => slices.conditionOf(whole.table, slice)) : whole;
      const { columns, rest } = readSql(dialect, relation, read);
      yield* reader.read(relation.table, columns, rest, relation.values, read.limit);
    },
  };
}
