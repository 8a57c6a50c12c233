import { DataPortalError } from '../../../src-shared/errors.ts';
import { type Table, tableRef } from '../../../src-shared/schema.ts';
import { nameList } from '../../../src-shared/wording.ts';
import { parseFilter } from '../../engine/filter.ts';
import { findColumn } from '../../engine/lookup.ts';
import type { Snapshot, SnapshotRequest, Source } from '../../engine/source.ts';

const MAX_QUERY_LENGTH = 10_000;
/** A sheet is written `[Sheet1$]`, and also `['My Sheet$']`, `` `Sheet1$` `` or `"Sheet1$"`. */
const FROM = /\bFROM\s*[[`"]'?([^\]]{1,40}?)\$'?[\]`"]\s*(?:WHERE\b([^]+))?$/i;
const COLUMN = /\[[^\]]*\]|`[^`]*`|"[^"]*"|[^\s,][^,]*/g;

interface SheetQuery {
  name: string;
  sheet: string;
  columns?: string[];
  filter?: string;
}

export function parseSheetQuery(sql: string): Omit<SheetQuery, 'name'> {
  const text = sql.length > MAX_QUERY_LENGTH ? '' : sql.trim().replace(/;$/, '').trim();
  const from = /^SELECT\b/i.test(text) ? FROM.exec(text) : null;
  const [, sheet, filter] = from ?? [];
  const list = text.slice('SELECT'.length, from?.index).trim();
  if (list === '' || sheet === undefined) {
    const forms = 'SELECT * FROM [Sheet1$], with a list of columns instead of * or with a WHERE of comparisons';
    throw new DataPortalError('usage', `A workbook answers only ${forms}.`);
  }
  const columns =
    list === '*' ? undefined : list.match(COLUMN)?.map((name) => name.trim().replace(/^[[`"](.*).$/s, '$1'));
  return { sheet, columns, filter };
}

/** The driver's `[Name]` as the engine's `"Name"`, outside of strings. */
const requoted = (filter: string): string =>
  filter.replace(/'[^']*'|\[([^\][]*)\]/g, (all, name?: string) => (name ? `"${name.replaceAll('"', '""')}"` : all));

/** Lets a workbook answer the plain queries that Microsoft's Excel ODBC driver is asked. */
export function sheetQueries(workbook: Source): Source {
  async function snapshot({ tables, queries = [], values = {}, peek }: SnapshotRequest): Promise<Snapshot> {
    const sheets = (await workbook.list()).tables.map(({ name }) => name);
    const wanted = [
      ...tables.map(({ name, filter }): SheetQuery => ({ name, sheet: name, filter })),
      ...queries.map(({ name, sql }): SheetQuery => ({ name, ...parseSheetQuery(sql) })),
    ].map((query) => {
      const sheet = sheets.find((name) => name.toLowerCase() === query.sheet.toLowerCase());
      if (sheet !== undefined) return { ...query, sheet };
      throw new DataPortalError('not-found', `The workbook has no sheet "${query.sheet}". It has ${nameList(sheets)}.`);
    });
    const used = [...new Set(wanted.map(({ sheet }) => sheet))];
    const taken = await workbook.snapshot({ tables: used.map((name) => ({ name })), peek });
    const results = wanted.map(({ name, sheet, columns, filter }) => {
      const from = taken.tables[used.indexOf(sheet)] as Table;
      const conditions = filter === undefined ? [] : parseFilter(requoted(filter), from, values);
      const chosen = columns?.map((column) => findColumn(from, column)) ?? from.columns;
      return { from, conditions, table: { ...from, name, columns: chosen } };
    });
    return {
      ...taken,
      tables: results.map(({ table }) => table),
      read(request) {
        const { from, conditions } = results.find(
          ({ table }) => table.name === request.table.name,
        ) as (typeof results)[0];
        return taken.read({
          ...request,
          table: tableRef(from),
          conditions: [...conditions, ...(request.conditions ?? [])],
        });
      },
    };
  }
  return { ...workbook, runsSql: true, snapshot };
}
