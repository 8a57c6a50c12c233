import {
  type Column,
  type Table,
  tableKey,
  tableLabel,
  type TableRef,
  tableRef,
} from '../../../../src-shared/schema.ts';
import { FILE_DIALECT, fileTable } from '../../../connectors/kit/tabular/source.ts';
import type { Values } from '../../../engine/parameters.ts';
import type { Batch, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { Refusal } from '../../portal/index.ts';
import type { BeforeExtract, Job, Rows, Script, Value } from './api.ts';
import { suppliedColumns, suppliedRows } from './supplied.ts';
import { fire, type Origin, ScriptedTable } from './table.ts';

interface Context extends Pick<Job, 'id' | 'source' | 'log'> {
  folder: string;
}

/** One table or query of a request, as `beforeExtract` left it. */
interface Wish {
  ref: TableRef;
  job: Job;
  query?: string;
  filter?: string;
  supplied?: { columns: Column[]; rows: AsyncIterable<Batch> };
}

/** A script finds each value under its name in any letter case, as a query does. */
function parametersOf(values: Values): Job['parameters'] {
  const plain = Object.fromEntries(Object.entries(values).map(([name, { value }]) => [name, value]));
  const keyOf = (name: string | symbol): string | symbol =>
    typeof name === 'string' && Object.hasOwn(plain, name.toLowerCase()) ? name.toLowerCase() : name;
  return new Proxy(plain, {
    get: (target, name): unknown => Reflect.get(target, keyOf(name)),
    has: (target, name) => Reflect.has(target, keyOf(name)),
    getOwnPropertyDescriptor: (target, name) => Reflect.getOwnPropertyDescriptor(target, keyOf(name)),
  });
}

async function consult(script: Script, asked: Wish): Promise<Wish> {
  let supplied: Wish['supplied'];
  const event: BeforeExtract = {
    ...{ ...asked.job, query: asked.query, filter: asked.filter },
    supply(types, rows) {
      const columns = suppliedColumns(types);
      supplied = { columns, rows: suppliedRows(columns, rows as Rows<Record<string, Value>>) };
    },
  };
  await fire(script, 'beforeExtract', event);
  const { query, filter } = event;
  if (filter !== undefined && (supplied || query !== undefined)) {
    const advice = 'It must apply the filter itself, and then set job.filter to undefined';
    throw new Refusal('usage', `The agent's script replaces "${asked.job.table}", which has a filter. ${advice}.`);
  }
  return { ...asked, query, filter, supplied };
}

/** A source whose tables pass through a script's events. Without `plain`, the script must supply every row. */
export function scriptedSource(plain: Source | undefined, script: Script, { folder, ...context }: Context): Source {
  let dialect = plain?.dialect ?? FILE_DIALECT;

  function jobFor(ref: TableRef, { values = {}, peek = false }: SnapshotRequest): Job {
    return {
      ...{ ...context, table: tableLabel(ref), preview: peek },
      parameters: parametersOf(values),
      log: (message) => context.log(String(message)),
      fail(message) {
        throw new Refusal('failed', `The agent's script failed the job: ${message}`);
      },
    };
  }

  async function takeSnapshot(
    wishes: Wish[],
    { values, peek, memory, reset, intake }: SnapshotRequest,
  ): Promise<Snapshot | undefined> {
    if (wishes.length === 0) return undefined;
    if (!plain) throw new Refusal('usage', `"${context.source}" has no database, and its script supplied no rows.`);
    const tables = wishes.flatMap(({ ref, query, filter }) => (query === undefined ? [{ ...ref, filter }] : []));
    const queries = wishes.flatMap(({ ref, query }) =>
      query === undefined ? [] : [{ name: tableLabel(ref), sql: query }],
    );
    if (!plain.runsSql && (queries.length > 0 || tables.some(({ filter }) => filter !== undefined)))
      throw new Refusal('usage', `The agent's script sets a query or a filter, but "${context.source}" runs no SQL.`);
    return plain.snapshot({ tables, queries, values, peek, memory, reset, intake });
  }

  async function snapshot(request: SnapshotRequest): Promise<Snapshot> {
    const asked = [
      ...request.tables.map((table) => ({ ref: tableRef(table), filter: table.filter })),
      ...(request.queries ?? []).map(({ name, sql }) => ({ ref: { name }, query: sql })),
    ];
    const wishes: Wish[] = [];
    for (const each of asked) wishes.push(await consult(script, { ...each, job: jobFor(each.ref, request) }));
    const extracted = wishes.filter(({ supplied }) => !supplied);
    const taken = await takeSnapshot(extracted, request);
    // Supplied columns have no types in the database's own words.
    if (extracted.length < wishes.length) dialect = FILE_DIALECT;

    const described = new Map(taken?.tables.map((table) => [tableKey(table), table]));
    const tables = wishes.map(({ ref, job, query, supplied }) => {
      if (supplied) {
        const table = { ...fileTable(ref.name, supplied.columns), ...ref };
        return new ScriptedTable(table, { supplied: supplied.rows }, script, job, folder);
      }
      const inner = query === undefined ? ref : { name: tableLabel(ref) };
      const table = { ...(described.get(tableKey(inner)) as Table), ...ref };
      const origin: Origin = { read: (narrowing) => (taken as Snapshot).read({ ...narrowing, table: inner }) };
      return new ScriptedTable(table, origin, script, job, folder);
    });
    const byKey = new Map(tables.map((each) => [tableKey(each.table), each]));
    return {
      tables: tables.map(({ table }) => table),
      notes: taken?.notes ?? [],
      streams: taken?.streams ?? 1,
      read: (read) => (byKey.get(tableKey(read.table)) as ScriptedTable).read(read),
      // A script may drop or add rows, so a refused row cannot be traced to its input.
      inputs: taken?.inputs && { ...taken.inputs, refuse: undefined },
      confirm: taken?.confirm?.bind(taken),
    };
  }

  return {
    get dialect() {
      return dialect;
    },
    fingerprint: plain?.fingerprint ?? context.id,
    runsSql: plain?.runsSql ?? true,
    feed: plain?.feed,
    list: async () => plain?.list() ?? { tables: [{ name: context.source, kind: 'table' }], partial: true, notes: [] },
    snapshot,
    close: async () => plain?.close(),
  };
}
