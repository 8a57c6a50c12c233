/** Copies within a cluster, with calls that need no cluster privilege and that Elastic's Serverless has. */
import { DataPortalError } from '../../../../src-shared/errors.ts';
import { shown } from '../../../../src-shared/wording.ts';
import { type Client, describeReason, type Reason } from './client.ts';
import { countOf, pathOf, scroll } from './indexes.ts';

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
export async function copyDocuments(client: Client, from: string, to: string, replace: boolean): Promise<number> {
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
export async function duplicateIndex(client: Client, from: string, to: string): Promise<void> {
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
