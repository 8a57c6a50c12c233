import { DataPortalError } from '../../../../src-shared/errors.ts';
import { sameName } from '../../../../src-shared/names.ts';
import { type Column, type Table, tableRef } from '../../../../src-shared/schema.ts';
import { counted, nameList } from '../../../../src-shared/wording.ts';
import { select, sorted } from '../../../connectors/kit/tabular/select.ts';
import { parseFilter } from '../../../engine/filter.ts';
import { findColumn, findNamed } from '../../../engine/lookup.ts';
import type { Values } from '../../../engine/parameters.ts';
import type { Batch, ReadRequest, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { parseSheetFilter, parseSheetQuery, type SheetQuery } from './query.ts';

interface Answer {
  table: Table;
  read(request: ReadRequest): AsyncIterable<Batch>;
}

function answer(taken: Snapshot, sheet: Table, query: SheetQuery & { name: string }, values: Values): Answer {
  const chosen = query.columns?.map(({ name, as }) => ({ column: findColumn(sheet, name), as }));
  const outputs = chosen ?? sheet.columns.map((column) => ({ column, as: undefined }));
  const columns = outputs.map(({ column, as }): Column => ({ ...column, name: as ?? column.name }));
  const twice = columns.find((column) => findNamed(columns, column.name, ({ name }) => name) !== column);
  if (twice) throw new DataPortalError('usage', `The query has two columns named "${twice.name}". Give one an alias.`);
  const conditions = query.filter === undefined ? [] : parseFilter(query.filter, sheet, values);
  const order = query.order?.map(({ by, descending }) => {
    // As in SQL, an alias goes before a column of the sheet that has the same name.
    const output =
      typeof by === 'number' ? outputs[by - 1] : findNamed(outputs, by, ({ column, as }) => as ?? column.name);
    if (!output && typeof by === 'number')
      throw new DataPortalError(
        'usage',
        `The query is ordered by column ${by} of ${counted(columns.length, 'column')}.`,
      );
    return { column: (output?.column ?? findColumn(sheet, String(by))).name, descending };
  });
  return {
    table: { ...sheet, name: query.name, columns },
    read(request) {
      const all = sheet.columns.map(({ name }) => name);
      const rows = taken.read({ table: tableRef(sheet), columns: all, conditions });
      const inOrder = order ? sorted(rows, sheet.columns, order) : rows;
      const result = select(inOrder, sheet.columns, { columns: outputs.map(({ column }) => column.name) });
      return select(result, columns, request);
    },
  };
}

/** Lets a workbook answer the plain queries that Microsoft's Excel ODBC driver is asked. */
export function sheetQueries(workbook: Source): Source {
  async function snapshot({ tables, queries = [], values = {}, peek }: SnapshotRequest): Promise<Snapshot> {
    const sheets = (await workbook.list()).tables.map(({ name }) => name);
    const wanted = [
      ...tables.map(({ name, filter }) => ({ name, sheet: name, filter: filter && parseSheetFilter(filter) })),
      ...queries.map(({ name, sql }) => ({ name, ...parseSheetQuery(sql) })),
    ].map((query) => {
      const sheet = sheets.find((name) => sameName(name, query.sheet));
      if (sheet !== undefined) return { ...query, sheet };
      throw new DataPortalError('not-found', `The workbook has no sheet "${query.sheet}". It has ${nameList(sheets)}.`);
    });
    const used = [...new Set(wanted.map(({ sheet }) => sheet))];
    const taken = await workbook.snapshot({ tables: used.map((name) => ({ name })), peek });
    const answers = wanted.map((query) =>
      answer(taken, taken.tables[used.indexOf(query.sheet)] as Table, query, values),
    );
    return {
      ...taken,
      tables: answers.map(({ table }) => table),
      read: (request) => (answers.find(({ table }) => table.name === request.table.name) as Answer).read(request),
    };
  }
  return { ...workbook, runsSql: true, snapshot };
}
