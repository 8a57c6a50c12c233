/** Merges within a cluster, with calls that need no cluster privilege and that Elastic's Serverless has. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import type { RowChanges } from '../../../../src-shared/report.ts';
import { shown } from '../../../../src-shared/wording.ts';
import type { Merge } from '../../../engine/destination.ts';
import { encodeField } from '../../../engine/rows/codec.ts';
import type { Condition } from '../../../engine/source.ts';
import { matcher } from '../../kit/tabular/select.ts';
import { bulk } from './bulk.ts';
import { type Client, type Reason, describeReason } from './client.ts';
import { type Field, fieldWriter, propertiesOf } from './documents.ts';
import type { Settings } from './index.ts';
import { type OwnIndex, countOf, pathOf, scroll } from './indexes.ts';

/** Finds at least the documents that meet a condition. Dates are indexed to the millisecond, so it may find more. */
function roughly({ column, operator, value = '', orNull }: Condition, fields: Field[]): object {
  const field = fields.find(({ name }) => name === column);
  if (!field || !['date', 'long', 'double'].includes(field.native) || !/^[<>]=?$/.test(operator))
    return { match_all: {} };
  const bound = fieldWriter(field.type)(value).replaceAll('"', '');
  const range = { range: { [column]: { [operator.startsWith('<') ? 'lte' : 'gte']: bound } } };
  return orNull ? { bool: { should: [range, { bool: { must_not: { exists: { field: column } } } }] } } : range;
}

/** Pages of just the documents that meet all the conditions. */
export async function* matchingDocuments(
  client: Client,
  index: string,
  fields: Field[],
  conditions: Condition[],
): ReturnType<typeof scroll> {
  const matches = matcher(fields, conditions);
  const query = { bool: { filter: conditions.map((condition) => roughly(condition, fields)) } };
  for await (const page of scroll(client, index, fields, query))
    yield page.filter(({ row }) => matches(row.map(encodeField)));
}

/** How Serverless answers a call that it lacks. */
const NOT_AVAILABLE = 410;

interface Reindexed {
  created?: number;
  updated?: number;
  error?: Reason;
  failures?: { id?: string; status?: number; cause?: Reason }[];
}

/**
 * The cluster copies the documents itself, a page at a time, so that no request outlives the run or needs the tasks API.
 * Gives the number that replaced others.
 */
async function copyDocuments(client: Client, from: string, to: string, replace: boolean): Promise<number> {
  const rows = await countOf(client, from);
  let [copied, replaced] = [0, 0];
  for await (const page of scroll(client, from, [], { match_all: {} })) {
    const source = { index: from, size: page.length, query: { ids: { values: page.map(({ id }) => id) } } };
    const body = { source, dest: { index: to, op_type: replace ? 'index' : 'create' } };
    // A request that went on after its index was removed would create it again.
    const answer = await client.json<Reindexed>('POST', '/_reindex', { body, allow: [400, 409], toTheEnd: true });
    const { created = 0, updated = 0, failures: [failure] = [] } = answer;
    if (failure?.status === 409)
      throw new DataPortalError(
        'constraint',
        `The index already has the key ${shown(failure.id ?? '')}. Upsert instead.`,
      );
    if (failure ?? answer.error)
      throw new DataPortalError(
        'failed',
        `A document was not added: ${describeReason(failure?.cause ?? answer.error)}.`,
      );
    [copied, replaced] = [copied + created + updated, replaced + updated];
  }
  if (copied !== rows) throw new DataPortalError('failed', `${copied} of ${rows} documents were added.`);
  return replaced;
}

/** Makes a writable twin of an index that takes no writes. A clone shares its files, and is made at once. */
async function duplicateIndex(client: Client, from: string, to: string): Promise<void> {
  const { status } = await client.text('POST', `${pathOf(from)}/_clone${pathOf(to)}?timeout=5m`, {
    body: { settings: { 'index.blocks.write': null } },
    allow: [NOT_AVAILABLE],
  });
  if (status !== NOT_AVAILABLE) return;
  type Described = Record<string, { mappings: object; settings: { index: { mapping?: object; analysis?: object } } }>;
  const { mappings, settings } = (await client.json<Described>('GET', pathOf(from)))[from] as Described[string];
  const { mapping, analysis } = settings.index;
  await client.text('PUT', pathOf(to), { body: { mappings, settings: { mapping, analysis, refresh_interval: -1 } } });
  await copyDocuments(client, from, to, false);
  await client.text('POST', `${pathOf(to)}/_refresh`);
}

export function blockWrites(client: Client, index: string, blocked: boolean): Promise<unknown> {
  return client.text('PUT', `${pathOf(index)}/_settings`, {
    body: { 'index.blocks.write': blocked || null },
    toTheEnd: true,
  });
}

/**
 * A cluster has no transactions. So rows are merged into a clone of the live index, and readers see none of it
 * until the alias moves. The live index takes no writes meanwhile.
 */
export async function mergeIntoClone(
  client: Client,
  { live, staging, clone }: { live: OwnIndex; staging: string; clone: string },
  { remove, key, add }: Merge,
  settings: Settings,
): Promise<RowChanges> {
  await blockWrites(client, live.name, true);
  await duplicateIndex(client, live.name, clone);
  if (add.length > 0)
    await client.text('PUT', `${pathOf(clone)}/_mapping`, { body: { properties: propertiesOf(add) } });
  let deleted = 0;
  async function* deletions(conditions: Condition[]): AsyncGenerator<string[]> {
    for await (const page of matchingDocuments(client, clone, [...live.meta.fields, ...add], conditions)) {
      deleted += page.length;
      yield page.map(({ id }) => `${JSON.stringify({ delete: { _id: id } })}\n`);
    }
  }
  if (remove) await bulk(client, clone, deletions(remove), settings);
  const rows = await countOf(client, staging);
  const updated = await copyDocuments(client, staging, clone, key !== undefined);
  return { inserted: rows - updated, updated, deleted };
}
