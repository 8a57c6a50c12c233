import type { DataSource } from '../../../../src-shared/data-sources.ts';
import { DataPortalError, type ErrorKind, toFailure } from '../../../../src-shared/errors.ts';
import type { Note } from '../../../../src-shared/report.ts';
import { type Table, type TableRef, tableKey, tableLabel, tableRef } from '../../../../src-shared/schema.ts';
import type { Call } from '../../../connectors/web/portal/protocol.ts';
import { mentionOf } from '../../../engine/names.ts';
import { selectTables } from '../../../engine/selection.ts';
import type { Listing, ReadRequest, Snapshot, SnapshotRequest, Source } from '../../../engine/source.ts';
import { Refusal } from './host.ts';
import { publishedObjects, withoutOrigin } from './published-objects.ts';
import { redactor } from './redact.ts';

type Published = Pick<DataSource, 'name' | 'endpoint' | 'tables' | 'query' | 'withCode'>;

const CODE_UNPUBLISHED: Note = {
  kind: 'not-carried',
  message: "The DataSource's owner does not publish its views, routines and triggers.",
};

/** The part of a source that a DataSource publishes. A query appears as one table with the DataSource's name. */
export function publishedPart(
  source: Source,
  { name, endpoint, tables: patterns, query, withCode }: Published,
): Source {
  const redact = redactor(endpoint);
  const discreet = (note: Note): Note => ({ ...note, message: redact(note.message) });
  let listed: Promise<Listing> | undefined;
  let hidden: TableRef[] = [];

  async function list(): Promise<Listing> {
    if (query !== undefined && !source.runsSql)
      throw new Refusal('usage', `The DataSource "${name}" has a query, but its source runs none.`);
    if (query !== undefined) return { tables: [{ name, kind: 'table' }], partial: true, notes: [] };
    const { tables, defaultSchema, partial, complete, notes } = await source.list();
    if (!patterns?.length) return { tables, defaultSchema, partial, complete, notes: notes.map(discreet) };
    const chosen = new Set(selectTables(tables, patterns, defaultSchema));
    hidden = tables.filter((table) => !chosen.has(table));
    // A view that the owner chose is part of a copy of the whole DataSource.
    return {
      tables: [...chosen].map((table) => ({ ...table, kind: 'table' })),
      defaultSchema,
      partial,
      complete,
      notes: [],
    };
  }

  async function snapshot({ tables, queries = [], objects: wanted, ...rest }: SnapshotRequest): Promise<Snapshot> {
    if (queries.length > 0 || tables.some(({ filter }) => filter !== undefined))
      throw new Refusal('usage', 'A Portal runs no SQL from a client.');
    const published = new Set((await (listed ??= list())).tables.map(tableKey));
    const other = tables.find((table) => !published.has(tableKey(table)));
    if (other) throw new Refusal('not-found', `The DataSource "${name}" has no table "${tableLabel(other)}".`);
    if (new Set(tables.map(tableKey)).size < tables.length) throw new Refusal('usage', 'A table is asked for twice.');
    const chosen =
      query === undefined
        ? { tables: tables.map(tableRef) }
        : { tables: [], queries: tables.map(() => ({ name, sql: query })) };
    const taken = await source.snapshot({
      ...rest,
      ...chosen,
      objects: withCode ? wanted : undefined,
      values: undefined,
      shared: true,
    });
    const { inputs } = taken;
    const inside = (table: Table): Table => ({
      ...table,
      foreignKeys: table.foreignKeys.filter(({ parent }) => published.has(tableKey(parent))),
      verbatim: table.verbatim?.filter(({ sql }) => !hidden.some((each) => mentionOf(each.name).test(sql))),
    });
    const notes = taken.notes.filter(
      ({ message }) => !hidden.some((table) => message.includes(`"${tableLabel(table)}"`)),
    );
    if (wanted && !withCode) notes.push(CODE_UNPUBLISHED);
    const offered = withCode && query === undefined ? await taken.objects?.list() : undefined;
    const shown =
      offered && patterns?.length ? { ...publishedObjects(offered, published, hidden), notes: [] } : offered;
    const objects = shown && { ...shown, objects: shown.objects.map(withoutOrigin), notes: shown.notes.map(discreet) };
    return {
      tables: taken.tables.map(inside),
      notes: notes.map(discreet),
      streams: taken.streams,
      sliceable: taken.sliceable,
      read: (request) => taken.read(request),
      digests: taken.digests,
      summarize: taken.summarize?.bind(taken),
      properties: taken.properties,
      objects: objects && { list: () => Promise.resolve(objects) },
      confirm: taken.confirm?.bind(taken),
      inputs: inputs && { ...inputs, committed: async () => (await inputs.committed()).map(discreet) },
    };
  }

  const { dialect, fingerprint, feed } = source;
  return {
    dialect,
    fingerprint,
    runsSql: false,
    feed: feed && { ...feed, idle: async () => (await feed.idle())?.map(discreet) },
    list: () => (listed ??= list()),
    snapshot,
    close: () => source.close(),
  };
}

const causes: Partial<Record<ErrorKind, string>> = {
  unreachable: 'its database cannot be reached',
  login: 'its database refuses the stored login',
  privilege: 'the stored login lacks a privilege',
  'not-found': 'its database, or something that it names, is missing',
  interrupted: 'the connection to its database was lost',
};

/** A driver's message may name the server, the login or a file, so only the kind of fault is passed on. */
export function concealed(error: unknown, subject: string, call?: Call): DataPortalError {
  const { kind } = toFailure(error);
  const read =
    call && ['read', 'readBuckets', 'digest', 'sample'].includes(call.call)
      ? (call as { request: ReadRequest }).request
      : undefined;
  const what = read ? `"${tableLabel(read.table)}" of ${subject}` : subject;
  const guess = read?.conditions?.length ? '; a value in the filter may not suit its column' : '';
  const cause = causes[kind] ?? `its database reported an error${guess}`;
  const passing = kind === 'interrupted' || kind === 'unreachable';
  return new DataPortalError(
    passing ? kind : 'failed',
    `Cannot read ${what}: ${cause}. Its owner's log has the details.`,
  );
}
