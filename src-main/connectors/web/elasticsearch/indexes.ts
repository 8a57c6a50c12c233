import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { logicalTypeSchema } from '../../../../src-shared/schema.ts';
import type { Value } from '../../../engine/rows/codec.ts';
import type { Client } from './client.ts';
import { type Field, fromJson, parseExactly } from './documents.ts';

const PREFIX = 'dataportal-';
const PAGE = 2000;

/** An index's `_meta.dataportal`. The ledger's entries go live with the index, and so commit with its rows. */
const metaSchema = z.object({
  table: z.string(),
  fields: z.array(z.object({ name: z.string(), native: z.string(), type: logicalTypeSchema })),
  /** The fields that make the ids. */
  key: z.array(z.string()),
  ledger: z.array(z.string()),
});
export type Meta = z.infer<typeof metaSchema>;

/** An index that a run has made. */
export interface OwnIndex {
  name: string;
  meta: Meta;
  /** By name, each with its filter and routing. */
  aliases: Record<string, object>;
}

export function newIndexName(table: string): string {
  return `${PREFIX}${table}-${randomBytes(5).toString('hex')}`;
}

export function pathOf(index: string): string {
  return `/${encodeURIComponent(index)}`;
}

export async function ownIndexes(client: Client): Promise<OwnIndex[]> {
  type Described = Record<string, { aliases?: OwnIndex['aliases']; mappings?: { _meta?: { dataportal?: unknown } } }>;
  const { text } = await client.text('GET', `/${PREFIX}*`, { toTheEnd: true });
  return Object.entries(JSON.parse(text) as Described).flatMap(([name, { aliases = {}, mappings }]) => {
    const meta = metaSchema.safeParse(mappings?._meta?.dataportal).data;
    return meta ? [{ name, meta, aliases }] : [];
  });
}

/** The names of all the indexes, aliases and data streams that the login can see. */
export async function allNames(client: Client): Promise<string[]> {
  type Named = { name: string }[] | undefined;
  const found = await client.json<Record<'indices' | 'aliases' | 'data_streams', Named>>(
    'GET',
    '/_resolve/index/*?expand_wildcards=open,closed',
  );
  return [found.indices, found.aliases, found.data_streams].flatMap((named) => named?.map(({ name }) => name) ?? []);
}

export async function countOf(client: Client, index: string): Promise<number> {
  await client.text('POST', `${pathOf(index)}/_refresh`);
  return (await client.json<{ count: number }>('GET', `${pathOf(index)}/_count`)).count;
}

export async function removeIndex(client: Client, index: string): Promise<void> {
  await client.text('DELETE', pathOf(index), { allow: [404], toTheEnd: true, timeoutMs: 15_000 });
}

interface Page {
  _scroll_id: string;
  _shards: { failed: string };
  hits: { hits: { _id: string; _source?: Record<string, string | boolean | null> }[] };
}

/** Some fields of the documents that match, page by page, spelt as in a row. */
export async function* scroll(
  client: Client,
  index: string,
  fields: Field[],
  query: object,
): AsyncGenerator<{ id: string; row: Value[] }[]> {
  const fetch = async (path: string, body: object): Promise<Page> =>
    parseExactly((await client.text('POST', path, { body })).text) as Page;
  // Asking for some fields only would have the cluster write their numbers anew, as doubles.
  let page = await fetch(`${pathOf(index)}/_search?scroll=5m`, {
    size: PAGE,
    sort: ['_doc'],
    query,
    _source: fields.length > 0,
  });
  try {
    for (; ; page = await fetch('/_search/scroll', { scroll: '5m', scroll_id: page._scroll_id })) {
      if (page._shards.failed !== '0') throw new DataPortalError('interrupted', `A shard of ${client.server} failed.`);
      if (page.hits.hits.length === 0) return;
      yield page.hits.hits.map(({ _id, _source = {} }) => ({
        id: _id,
        row: fields.map(({ name, type }) => fromJson(type, Object.hasOwn(_source, name) ? _source[name] : null)),
      }));
    }
  } finally {
    await client.text('DELETE', '/_search/scroll', { body: { scroll_id: page._scroll_id } }).catch(() => undefined);
  }
}
