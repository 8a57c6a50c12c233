import { createHash } from 'node:crypto';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { parseFilter } from '../../../engine/filter.ts';
import type { Values } from '../../../engine/parameters.ts';
import type { Condition, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { JsonTable } from './table.ts';

/** A preview stops at the page that brings this many records. */
const PEEK_RECORDS = 100;

/** A system that gives JSON records, a page at a time. */
export interface RecordSystem {
  id: string;
  address: string;
  /** It checks the connection too. */
  tables(): Promise<string[]>;
  /** A table's records or, with `query`, that query's, as JSON text. `columns` is the setting of that name. */
  extract(
    wanted: { table: string; query?: string },
    values: Values,
  ): { pages: AsyncIterable<string[]>; columns?: string };
  close(): Promise<void>;
}

/** A source whose snapshot reads each table's records once, to their end, and serves every read from that copy. */
export function jsonSource(system: RecordSystem): Source {
  const tables = new Map<string, JsonTable>();

  async function snapshot({ tables: named, queries = [], values = {}, peek }: SnapshotRequest): Promise<Snapshot> {
    const wanted = [
      ...named.map(({ name }) => ({ table: name })),
      ...queries.map(({ name, sql }) => ({ table: name, query: sql })),
    ];
    const known = named.length > 0 ? await listed() : [];
    const absent = named.find(({ name }) => !known.includes(name));
    if (absent) throw new DataPortalError('not-found', `The source has no table "${absent.name}".`);
    const filters = new Map<string, Condition[]>();
    const described = [];
    for (const each of wanted) {
      const { pages, columns } = system.extract(each, values);
      const table = await JsonTable.create(each.table, columns);
      tables.set(each.table, table);
      for await (const records of pages) {
        await table.add(records);
        if (peek && table.rows >= PEEK_RECORDS) break;
      }
      const filter = named.find(({ name }) => name === each.table)?.filter;
      if (filter !== undefined) filters.set(each.table, parseFilter(filter, table.describe(), values));
      described.push(table.describe());
    }
    return {
      tables: described,
      notes: [],
      streams: 2,
      read({ conditions = [], ...request }) {
        const { name } = request.table;
        const table = tables.get(name);
        if (!table) throw new DataPortalError('not-found', `The snapshot has no table "${name}".`);
        return table.read({ ...request, conditions: [...conditions, ...(filters.get(name) ?? [])] });
      },
    };
  }

  let names: Promise<string[]> | undefined;
  const listed = (): Promise<string[]> => (names ??= system.tables());

  return {
    dialect: system.id,
    fingerprint: createHash('sha256').update(`${system.id} ${system.address}`).digest('hex'),
    // A query is in the system's own language. A filter compares columns with constants.
    runsSql: true,
    list: async () => ({ tables: (await listed()).map((name) => ({ name, kind: 'table' })), partial: true, notes: [] }),
    snapshot,
    async close() {
      await Promise.allSettled([system.close(), ...Array.from(tables.values(), (table) => table.close())]);
    },
  };
}
