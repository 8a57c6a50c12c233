import { resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Table } from '../../../../src-shared/schema.ts';
import { BATCH_BYTES, batchOf, encodeField } from '../../../engine/rows/codec.ts';
import type { Batch, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { missingTable, notCarried } from '../../kit/sql/reading.ts';
import { isBookkeeping } from '../../kit/sql/staging.ts';
import { fingerprintOf } from '../../kit/tabular/files.ts';
import { select } from '../../kit/tabular/select.ts';
import { Catalog } from './catalog.ts';
import { type Definition, type Field, readDefinition } from './definition.ts';
import { AccessFile } from './file.ts';
import type { Settings } from './index.ts';
import { rawRows, spelledRows } from './rows.ts';

export async function* batchesOf(
  file: AccessFile,
  table: Definition,
  fields: Field[],
  signal?: AbortSignal,
): AsyncGenerator<Batch> {
  const rows = spelledRows(file, table, fields);
  for (let isDone = false; !isDone; await setImmediate()) {
    signal?.throwIfAborted();
    yield file.reading(() => {
      const lines: string[] = [];
      for (let length = 0; length < BATCH_BYTES && !isDone;) {
        const row = rows.next();
        if (row.done) isDone = true;
        else length += lines[lines.push(row.value.map(encodeField).join('\t')) - 1]!.length + 1;
      }
      return batchOf(lines);
    });
  }
}

/** A field can be made required after rows without a value were entered. */
function admitNulls(file: AccessFile, table: Table, definition: Definition): void {
  const required = table.columns.filter(
    ({ name, nullable, type }) => !nullable && type.kind !== 'boolean' && !table.primaryKey?.columns.includes(name),
  );
  if (required.length === 0) return;
  const fields = definition.fields.filter((field) => required.some(({ name }) => name === field.name));
  for (const row of rawRows(file, definition, fields))
    for (const [at, column] of required.entries()) column.nullable ||= row[at] === null;
}

function snapshotOf(file: AccessFile, catalog: Catalog, request: SnapshotRequest, signal: AbortSignal): Snapshot {
  const described = new Map(request.tables.map(({ name }) => [name, catalog.describe(name)]));
  if (!request.peek) for (const { table, definition } of described.values()) admitNulls(file, table, definition);
  return {
    tables: [...described.values()].map(({ table }) => table),
    notes: [...described.values()].flatMap(({ notes }) => notes),
    streams: 2,
    read(read) {
      const { table, definition } = described.get(read.table.name) ?? {};
      if (!table || !definition) throw missingTable(read.table);
      const wanted = new Set([...read.columns, ...(read.conditions ?? []).map(({ column }) => column)]);
      const isWanted = ({ name }: { name: string }): boolean => wanted.has(name);
      return select(
        batchesOf(file, definition, definition.fields.filter(isWanted), signal),
        table.columns.filter(isWanted),
        read,
      );
    },
  };
}

export async function openSource({ path, password }: Settings, signal: AbortSignal): Promise<Source> {
  const file = await AccessFile.open(resolve(path), password);
  let catalog: Catalog | undefined;
  const reading = <Result>(work: (catalog: Catalog) => Result): Promise<Result> =>
    Promise.resolve().then(() => file.reading(() => work((catalog ??= new Catalog(file)))));
  return {
    dialect: 'access',
    fingerprint: fingerprintOf(path),
    runsSql: false,
    list: () =>
      reading(({ tables, others }) => ({
        tables: [...tables.values()]
          .filter(({ name }) => !isBookkeeping(name))
          .map(({ name, page }) => ({ name, kind: 'table' as const, estimatedRows: readDefinition(file, page).rows })),
        complete: true,
        notes: notCarried(others),
      })),
    snapshot: (request) => reading((each) => snapshotOf(file, each, request, signal)),
    close: () => Promise.resolve(file.close()),
  };
}
