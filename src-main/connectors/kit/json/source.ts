import { createHash } from 'node:crypto';
import { tmpdir } from 'node:os';
import { DataPortalError, toFailure } from '../../../../src-shared/errors.ts';
import { Spool } from '../../../engine/compare/spool.ts';
import { parseFilter } from '../../../engine/filter.ts';
import type { Values } from '../../../engine/parameters.ts';
import { batchOf, linesOf } from '../../../engine/rows/codec.ts';
import type { Batch, Condition, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { type FileTable, fileTable, snapshotOf } from '../tabular/source.ts';
import { RecordColumns, withoutColumns } from './records.ts';

/** A preview stops at the page that brings this many records. */
const PEEK_RECORDS = 100;

interface Extraction {
  /** Each record is valid JSON. */
  pages: AsyncIterable<string[]>;
  /** The setting of that name. */
  columns?: string;
}

/** A system that gives JSON records, a page at a time. */
export interface RecordSystem {
  id: string;
  address: string;
  /** It checks the connection too. */
  tables(): Promise<string[]>;
  /** A table's records or, with `query`, that query's. */
  extract(wanted: { table: string; query?: string }, values: Values): Extraction;
  close(): Promise<void>;
}

/**
 * A table's columns are known only after its last record, so the records wait in a spool: a line for each, with its
 * values' JSON between tabs, which compact JSON never holds.
 */
async function spooledTable(name: string, extraction: Extraction, spool: Spool, peek?: boolean): Promise<FileTable> {
  const [found, pile] = [new RecordColumns(name, extraction.columns), spool.pile()];
  for await (const records of extraction.pages) {
    for (const record of records) {
      const values = found.valuesOf(record, pile.rows + 1);
      found.observe(values);
      pile.add(values.join('\t'));
    }
    await spool.settle().catch(({ cause }: Error) => {
      const message = `The records cannot be kept in ${tmpdir()}: ${toFailure(cause).message}.`;
      throw new DataPortalError('failed', message, { cause });
    });
    if (peek && pile.rows >= PEEK_RECORDS) break;
  }
  const columns = found.describe();
  if (columns.length === 0) throw withoutColumns(name);
  async function* read(names: string[]): AsyncGenerator<Batch> {
    const spell = found.rowSpeller(names.map((each) => columns.find((column) => column.name === each)!));
    for await (const batch of pile) yield batchOf(linesOf(batch).map((line) => spell(line.split('\t'))));
  }
  return { columns, rows: pile.rows, notes: [], read };
}

/** A source whose snapshot reads each table's records once, to their end, and serves every read from that copy. */
export function jsonSource(system: RecordSystem): Source {
  const spool = new Spool();
  let names: Promise<string[]> | undefined;
  const listed = (): Promise<string[]> => (names ??= system.tables());

  async function snapshot({ tables: named, queries = [], values = {}, peek }: SnapshotRequest): Promise<Snapshot> {
    const known = named.length > 0 ? await listed() : [];
    const absent = named.find(({ name }) => !known.includes(name));
    if (absent) throw new DataPortalError('not-found', `The source has no table "${absent.name}".`);
    const [tables, filters] = [new Map<string, FileTable>(), new Map<string, Condition[]>()];
    const wanted: { name: string; sql?: string; filter?: string }[] = [...named, ...queries];
    for (const { name, sql, filter } of wanted) {
      const table = await spooledTable(name, system.extract({ table: name, query: sql }, values), spool, peek);
      tables.set(name, table);
      if (filter !== undefined) filters.set(name, parseFilter(filter, fileTable(name, table.columns), values));
    }
    const unfiltered = snapshotOf(tables);
    return {
      ...unfiltered,
      read: ({ conditions = [], ...request }) =>
        unfiltered.read({ ...request, conditions: [...conditions, ...(filters.get(request.table.name) ?? [])] }),
    };
  }

  return {
    dialect: system.id,
    fingerprint: createHash('sha256').update(`${system.id} ${system.address}`).digest('hex'),
    // A query is in the system's own language. A filter compares columns with constants.
    runsSql: true,
    list: async () => ({ tables: (await listed()).map((name) => ({ name, kind: 'table' })), partial: true, notes: [] }),
    snapshot,
    async close() {
      await Promise.allSettled([system.close(), spool.close()]);
    },
  };
}
