import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { Note, RowChanges } from '../../../../src-shared/report.ts';
import type { Table, TableRef } from '../../../../src-shared/schema.ts';
import { counted, nameList } from '../../../../src-shared/wording.ts';
import type {
  Capabilities,
  CommitRequest,
  Destination,
  Inventory,
  RowSelection,
  StageRequest,
  Staged,
} from '../../../engine/destination.ts';
import { decodeEntry, encodeEntry } from '../../../engine/ledger.ts';
import { decodeRows, encodeRows } from '../../../engine/rows/codec.ts';
import type { Batch } from '../../../engine/source.ts';
import { countByReading } from '../../kit/tabular/select.ts';
import { fileTable } from '../../kit/tabular/source.ts';
import { bulk } from './bulk.ts';
import { capabilitiesOf } from './capabilities.ts';
import { Client } from './client.ts';
import { type Field, documentWriter, idWriter, propertiesOf } from './documents.ts';
import type { Settings } from './index.ts';
import {
  type Meta,
  type OwnIndex,
  allNames,
  countOf,
  newIndexName,
  ownIndexes,
  pathOf,
  removeIndex,
  scroll,
} from './indexes.ts';
import { Lease } from './lease.ts';
import { blockWrites, matchingDocuments, mergeIntoClone } from './merging.ts';

const isLive = ({ meta, aliases }: OwnIndex): boolean => Object.hasOwn(aliases, meta.table);
const fieldOf = ({ name, native, type }: Field): Field => ({ name, native, type });

/** A table is an alias of one index. A run builds new indexes, and moves all the aliases in one request. */
class Cluster implements Destination {
  readonly dialect = 'elasticsearch';
  readonly streams = 1;
  readonly capabilities: Capabilities;
  readonly fingerprint: string;
  readonly product: string;
  readonly #client: Client;
  readonly #settings: Settings;
  readonly #lease: Lease;
  /** By table. */
  #live = new Map<string, OwnIndex>();
  readonly #next = new Map<string, Omit<OwnIndex, 'aliases'>>();
  readonly #blocked = new Set<string>();

  constructor(client: Client, settings: Settings, product: string, fingerprint: string) {
    this.capabilities = capabilitiesOf(settings);
    this.fingerprint = fingerprint;
    this.product = product;
    this.#client = client;
    this.#settings = settings;
    this.#lease = new Lease(client);
  }

  /** Others' indexes, and ours that the index name cannot stand for, are never replaced or dropped. */
  async inventory(): Promise<Inventory> {
    const [own, names] = await Promise.all([ownIndexes(this.#client), allNames(this.#client)]);
    const [start = '', end] = (this.#settings.index ?? '{table}').split('{table}');
    const inSight = (table: string): boolean =>
      end === undefined ? table === start : table.startsWith(start) && table.endsWith(end);
    this.#live = new Map(
      own.filter((index) => isLive(index) && inSight(index.meta.table)).map((index) => [index.meta.table, index]),
    );
    return {
      tables: [...this.#live.keys()].map((name) => ({ name })),
      others: names.filter((name) => !this.#live.has(name)).map((name) => ({ name })),
      keyNames: [],
      ledger: [...this.#live.values()].flatMap(({ meta }) => meta.ledger.map(decodeEntry)),
    };
  }

  describe(tables: TableRef[]): Promise<Table[]> {
    const columnsOf = (name: string): Table['columns'] =>
      this.#live.get(name)?.meta.fields.map((field) => ({ ...field, nullable: true })) ?? [];
    return Promise.resolve(tables.map(({ name }) => fileTable(name, columnsOf(name))));
  }

  async isEmpty({ name }: TableRef): Promise<boolean> {
    return (await countOf(this.#client, name)) === 0;
  }

  async countRows(selections: RowSelection[]): Promise<number[]> {
    if (selections.some(({ conditions }) => conditions?.length))
      return countByReading(selections, (selection, columns) => this.readRows(selection, columns));
    return Promise.all(selections.map(({ table }) => countOf(this.#client, table.name)));
  }

  async *readRows({ table, conditions = [] }: RowSelection, columns: string[]): AsyncGenerator<Batch> {
    const positions = columns.map((name) => table.columns.findIndex((column) => column.name === name));
    for await (const page of matchingDocuments(this.#client, table.name, table.columns.map(fieldOf), conditions))
      yield encodeRows(page.map(({ row }) => positions.map((at) => row[at] ?? null)));
  }

  async begin(): Promise<boolean> {
    if (!(await this.#lease.take())) return false;
    await this.#clear();
    return true;
  }

  /** Removes the indexes that no alias leads to, which a run made and did not swap in. */
  async #clear(): Promise<void> {
    for (const { name, aliases } of await ownIndexes(this.#client)) {
      if (Object.keys(aliases).length === 0) await removeIndex(this.#client, name);
    }
  }

  prepare(requests: StageRequest[]): Promise<void> {
    for (const { table, merge } of requests) {
      const meta = this.#live.get(table.name)?.meta;
      const refuse = (problem: string): Promise<void> =>
        Promise.reject(new DataPortalError('mismatch', `The index "${table.name}" ${problem}.`));
      const nativeOf = (name: string): string | undefined => meta?.fields.find((field) => field.name === name)?.native;
      const retyped = merge?.alter.filter(({ name, native }) => nativeOf(name) !== native) ?? [];
      if (retyped.length > 0)
        return refuse(
          `cannot change the type of ${nameList(retyped.map(({ name }) => name))}. Load it afresh with a snapshot`,
        );
      if (merge?.key && !isDeepStrictEqual(merge.key, meta?.key))
        return refuse(`has ids that are not made of ${nameList(merge.key)}. Delete it, or upsert into a new one`);
    }
    return Promise.resolve();
  }

  async stage({ table, columns, merge, key: upsertKey }: StageRequest, batches: AsyncIterable<Batch>): Promise<Staged> {
    const client = this.#client;
    const live = merge && this.#live.get(table.name);
    const fields = columns.flatMap((name) => table.columns.find((column) => column.name === name) ?? []).map(fieldOf);
    const key = live?.meta.key ?? upsertKey ?? table.primaryKey?.columns ?? [];
    const meta: Meta = { table: table.name, fields, key, ledger: [] };
    const staging = newIndexName(table.name);
    await client.text('PUT', pathOf(staging), {
      body: {
        // A text field counts twice.
        settings: { refresh_interval: -1, 'mapping.total_fields.limit': Math.max(1000, 4 * fields.length) },
        mappings: { _meta: { dataportal: meta }, properties: propertiesOf(fields) },
      },
    });

    const [documentOf, idOf, run] = [documentWriter(fields), idWriter(fields, key), randomBytes(6).toString('hex')];
    let sent = 0;
    async function* actions(): AsyncGenerator<string[]> {
      for await (const batch of batches) {
        yield decodeRows(batch).map((row) => {
          const _id = idOf(row) ?? `${run}-${sent}`;
          sent++;
          return `{"index":${JSON.stringify({ _id })}}\n${documentOf(row)}\n`;
        });
      }
    }
    await bulk(client, staging, actions(), this.#settings);
    const rows = await countOf(client, staging);
    if (rows < sent && key.length > 0) {
      throw new DataPortalError(
        'constraint',
        `${counted(sent - rows, 'row')} would replace others with the same ${nameList(key)}.`,
      );
    }

    this.#next.set(table.name, { name: staging, meta });
    const changes: RowChanges = { inserted: rows, updated: 0, deleted: 0 };
    const buildKeys = async (): Promise<Note[]> => {
      if (!live) return [];
      if (merge.remove?.length === 0 && live.meta.fields.every(({ name }) => columns.includes(name))) {
        changes.deleted = await countOf(client, live.name);
        return [];
      }
      const clone = newIndexName(table.name);
      const all = [
        ...live.meta.fields.map((field) => fields.find(({ name }) => name === field.name) ?? field),
        ...merge.add.map(fieldOf),
      ];
      this.#blocked.add(live.name);
      Object.assign(changes, await mergeIntoClone(client, { live, staging, clone }, merge, this.#settings));
      this.#next.set(table.name, { name: clone, meta: { ...meta, fields: all } });
      return [];
    };
    async function* read(names: string[]): AsyncGenerator<Batch> {
      const wanted = names.flatMap((name) => fields.find((field) => field.name === name) ?? []);
      for await (const page of scroll(client, staging, wanted, { match_all: {} }))
        yield encodeRows(page.map(({ row }) => row));
    }
    return { rows, changes: live && changes, buildKeys, read };
  }

  async commit({ drop, ledger }: CommitRequest): Promise<Note[]> {
    const client = this.#client;
    const { group } = this.#settings;
    const entriesOf = (table: string): string[] =>
      ledger.filter((entry) => entry.table.name === table).map(encodeEntry);
    const record = ({ name, meta }: Omit<OwnIndex, 'aliases'>): Promise<unknown> =>
      client.text('PUT', `${pathOf(name)}/_mapping`, {
        body: { _meta: { dataportal: { ...meta, ledger: entriesOf(meta.table) } } },
        toTheEnd: true,
      });
    const actions: object[] = [];
    for (const [table, next] of this.#next) {
      await record(next);
      await client.text('PUT', `${pathOf(next.name)}/_settings`, { body: { refresh_interval: null } });
      await client.text('POST', `${pathOf(next.name)}/_refresh`);
      // Aliases that others gave the old index go on working.
      const aliases = { [table]: {}, ...(group && { [group]: {} }), ...this.#live.get(table)?.aliases };
      actions.push(
        ...Object.entries(aliases).map(([alias, options]) => ({ add: { ...options, index: next.name, alias } })),
      );
    }
    const gone = [...this.#next.keys(), ...drop.map(({ name }) => name)];
    actions.push(
      ...gone.flatMap((table) => this.#live.get(table) ?? []).map(({ name }) => ({ remove_index: { index: name } })),
    );
    await this.#lease.confirm();
    await client.text('POST', '/_aliases', { body: { actions }, toTheEnd: true });
    this.#blocked.clear();
    for (const [table, index] of this.#live) {
      if (!gone.includes(table) && !isDeepStrictEqual(entriesOf(table), index.meta.ledger)) await record(index);
    }
    return [];
  }

  async close(): Promise<void> {
    const tidy = async (): Promise<void> => {
      await this.#clear();
      for (const index of this.#blocked) await blockWrites(this.#client, index, false);
    };
    await this.#lease.release(tidy).catch(() => undefined);
    await this.#client.close();
  }
}

export async function openDestination(settings: Settings, signal: AbortSignal): Promise<Destination> {
  const client = new Client(settings, signal);
  try {
    type Root = { cluster_uuid?: string; version?: { number: string; distribution?: string } };
    // A login that may not monitor the cluster can still write to it.
    const { status, version, cluster_uuid = settings.url } = await client.json<Root>('GET', '/', { allow: [403, 404] });
    if (!version && status !== 403) throw client.noCluster();
    const product = version
      ? `${version.distribution === 'opensearch' ? 'OpenSearch' : 'Elasticsearch'} ${version.number}`
      : client.server;
    return new Cluster(client, settings, product, `elasticsearch:${cluster_uuid}`);
  } catch (error) {
    await client.close();
    throw error;
  }
}
